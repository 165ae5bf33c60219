//! A `usr` folder of plain properties, as runs of markup and values.

use super::types::{DATA_TYPES, number_of};
use super::{is_reserved, unescape};
use crate::layout::{Effect, Grammar, Learner, Stops};
use crate::tape::{Span, Stored, Writer};
use crate::vector::{Block, Padded, Vectors, find};

/// A value's kind is its place in [`DATA_TYPES`].
pub(super) struct UserFolder<'f> {
    pub properties: &'f mut Vec<(Span, Stored)>,
}

impl UserFolder<'_> {
    pub const START_TAG: &'static [u8] = b"<usr>";
}

impl Grammar for UserFolder<'_> {
    const START: u16 = 0;

    fn outline(&self, learner: &mut Learner<'_>) -> Option<()> {
        let (text, mut at) = (learner.text, learner.start + Self::START_TAG.len());
        let next = |byte: u8, from: usize| Some(from + memchr::memchr(byte, &text[from..])?);
        learner.open(learner.start)?;
        learner.head(at)?;
        loop {
            let start = next(b'<', at)?;
            if text[start + 1] == b'/' {
                return learner.close();
            }
            learner.open(start)?;
            let (name, content) = (learner.innermost().name.range(), next(b'>', start)? + 1);
            let dt = match &text[name.end..content - 1] {
                [] => &[][..],
                [b' ', b'd', b't', b'=', quote, dt @ .., last] if quote == last => dt,
                _ => return None,
            };
            let end = next(b'<', content)?;
            let is_property = !text[name.clone()].contains(&b'.') && !is_reserved(&text[name]);
            let is_plain = dt.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'.');
            (is_property && is_plain && text[end + 1] == b'/').then_some(())?;
            learner.head(content)?;
            learner.value(content..end, number_of(dt) as u8)?;
            learner.close()?;
            at = next(b'>', end)?;
        }
    }

    #[inline(always)]
    fn value<V: Vectors>(
        &mut self,
        (text, _): (&Padded<'_, V>, Stops<'_>),
        at: usize,
        kind: u8,
        out: &mut Writer<'_>,
    ) -> Option<(Stored, Effect, usize)> {
        let mut end =
            find!(text, at, |block| block.equals(b'<') | block.equals(b'&') | block.equals(0));
        let mut value = Span::of(at..end);
        if text.byte(end) != b'<' {
            std::hint::cold_path();
            end = at + memchr::memchr(b'<', text.bytes.get(at..)?)?;
            value = unescape(&text.bytes[at..end], out).ok()?;
        }
        let typed = DATA_TYPES.get(usize::from(kind))?.1.convert(value, out).ok()??;
        self.properties.try_reserve(1).ok()?;
        self.properties.push((out.tape.entries.last()?.name, typed));
        Some((Stored::text(value), Effect::NameValue, end))
    }
}
