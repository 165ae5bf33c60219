//! XML as runs of markup and values.

use memchr::memmem;

use super::names::{Scan, is_space, is_xml_char, predefined_reference};
use super::tag::{next_attribute, tag_end};
use crate::layout::{Effect, Grammar, Learner, Stops};
use crate::tape::{Span, Stored, ValueKind, Writer};
use crate::vector::{ByteSet, Padded, Vectors};

const TEXT: u8 = 0;
/// An element with attributes has no value if its text is empty.
const TEXT_AFTER_ATTRIBUTES: u8 = 1;
/// An attribute's kind is its quote.
const QUOTED: u8 = b'"';
const SINGLE_QUOTED: u8 = b'\'';
const CDATA: u8 = 2;
/// A child element must still come, or the comment would be part of a value.
const COMMENT_BEFORE_CHILDREN: u8 = 3;
const COMMENT: u8 = 4;

pub(super) struct Xml;

impl Grammar for Xml {
    const START: u16 = 0;
    const OWN_NAMES: &'static [u8] = b"XmlDeclarationVersionEncodingStandalone";
    const STOPS: Option<ByteSet> = Some(ByteSet::of(b"<\"'&]"));

    /// Of the characters beyond ASCII, only U+FFFE and U+FFFF are forbidden.
    fn allows(text: &[u8]) -> bool {
        memchr::memchr_iter(0xEF, text).all(|at| !matches!(text[at + 1..], [0xBF, 0xBE | 0xBF, ..]))
    }

    fn outline(&self, learner: &mut Learner<'_>) -> Option<()> {
        let (text, mut at, mut has_root) = (learner.text, 0, false);
        // Whether the innermost element has had no child element yet.
        let mut is_childless = true;
        loop {
            at += text[at..].iter().take_while(|&&byte| is_space(byte)).count();
            at = match text[at..] {
                [] => return Some(()),
                [b'<', b'/', ..] if !is_childless => {
                    learner.close()?;
                    at + memchr::memchr(b'>', &text[at..])? + 1
                }
                [b'<', b'!', b'-', b'-', ..] => {
                    let end = at + 4 + memmem::find(&text[at + 4..], b"--")?;
                    let kind = if is_childless { COMMENT_BEFORE_CHILDREN } else { COMMENT };
                    learner.ignored(at + 4..end, kind)?;
                    end + 3
                }
                [b'<', b'?', b'x', b'm', b'l', space, ..] if is_space(space) && !has_root => {
                    let end = memmem::find(text, b"?>")?;
                    learner.open(at)?;
                    memchr::memchr_iter(b'=', &text[..end]).try_for_each(|_| learner.node())?;
                    learner.close()?;
                    end + 2
                }
                [b'<', first, ..] if !matches!(first, b'/' | b'!' | b'?') => {
                    let (end, is_whole) = outline_element(learner, at)?;
                    (has_root, is_childless) = (true, !is_whole);
                    end
                }
                _ => return None,
            };
        }
    }

    #[inline(always)]
    fn value<V: Vectors>(
        &mut self,
        (text, stops): (&Padded<'_, V>, Stops<'_>),
        at: usize,
        kind: u8,
        out: &mut Writer<'_>,
    ) -> Option<(Stored, Effect, usize)> {
        if (CDATA..QUOTED).contains(&kind) {
            return section(text.bytes, at, kind);
        }
        let (last, effect) =
            if kind < CDATA { (b'<', Effect::NameValue) } else { (kind, Effect::KeepsType) };
        let end = stops.next(at)?;
        let (value, end) = match text.byte(end) == last {
            true => (Span::of(at..end), end),
            false => unusual_characters((text.bytes, stops), at, last, out)?,
        };
        if end == at && kind == TEXT_AFTER_ATTRIBUTES {
            std::hint::cold_path();
            return Some((Stored::NULL, Effect::None, end));
        }
        Some((Stored::text(value), effect, end))
    }
}

/// Outlines a start tag, and the rest too of an element without child elements. Returns where that
/// ends, and whether it was the whole element.
fn outline_element(learner: &mut Learner<'_>, start: usize) -> Option<(usize, bool)> {
    let text = learner.text;
    let content = tag_end(text, start)? + 1;
    let is_empty = text[content - 2] == b'/';
    let tag = str::from_utf8(&text[start..content - 1 - usize::from(is_empty)]).ok()?;
    let mut at = tag.bytes().position(is_space).unwrap_or(tag.len());
    let (mut has_attributes, mut may_be_nil) = (false, false);
    learner.open(start)?;
    while let Some(attribute) = next_attribute(tag, &mut at).ok()? {
        learner.node()?;
        let end = start + at - 1;
        match (attribute.name.prefix, attribute.name.local, attribute.value) {
            ([], b"xmlns", _) | (b"xmlns", ..) => attribute.is_plain.then_some(())?,
            // It decides whether there is a value, and so counts as markup.
            ([_, ..], b"nil", b"true" | b"false" | b"1" | b"0") => {
                (has_attributes, may_be_nil) = (true, true);
            }
            ([_, ..], b"nil", _) => return None,
            _ => {
                let kind = if attribute.single_quoted { SINGLE_QUOTED } else { QUOTED };
                learner.value_in_head(end - attribute.value.len()..end, kind)?;
                has_attributes = true;
            }
        }
    }
    learner.head(content)?;
    if is_empty {
        return learner.close().map(|()| (content, true));
    }
    let next_tag = content + memchr::memchr(b'<', &text[content..])?;
    let (value, end_tag, kind) = match &text[next_tag..] {
        [b'<', b'/', ..] => {
            (content..next_tag, next_tag, if has_attributes { TEXT_AFTER_ATTRIBUTES } else { TEXT })
        }
        rest if rest.starts_with(b"<![CDATA[") && next_tag == content => {
            let end = content + memmem::find(rest, b"]]>")?;
            text[end + 3..].starts_with(b"</").then_some((content + 9..end, end + 3, CDATA))?
        }
        _ => return Some((content, false)),
    };
    if !(may_be_nil && learner.innermost().value_kind == ValueKind::Null) {
        learner.value(value, kind)?;
    } else if end_tag > content {
        return None;
    }
    learner.close()?;
    Some((end_tag + memchr::memchr(b'>', &text[end_tag..])? + 1, true))
}

/// The value from `start` up to the byte `last`, and where that byte is.
#[cold]
#[inline(never)]
fn unusual_characters(
    (text, stops): (&[u8], Stops<'_>),
    start: usize,
    last: u8,
    out: &mut Writer<'_>,
) -> Option<(Span, usize)> {
    let (mark, mut copied, mut at) = (out.mark(), start, stops.next(start)?);
    while *text.get(at)? != last {
        let (replacement, length) = closer_look(&text[at..], last == b'<')?;
        if let Some(c) = replacement {
            out.append(&text[copied..at]).and_then(|()| out.append_char(c)).ok()?;
            copied = at + length;
        }
        at = stops.next(at + length)?;
    }
    if copied == start {
        return Some((Span::of(start..at), at));
    }
    out.append(&text[copied..at]).ok()?;
    Some((out.since(mark), at))
}

/// What takes the place of the first bytes, if anything, and how many they are.
fn closer_look(rest: &[u8], is_text: bool) -> Option<(Option<char>, usize)> {
    let line_end = Some(if is_text { '\n' } else { ' ' });
    Some(match rest {
        [b'&', name @ ..] => {
            let length = name.iter().take(12).position(|&byte| byte == b';')?;
            (Some(predefined_reference(&name[..length]).filter(|&c| is_xml_char(c))?), length + 2)
        }
        [b'\r', b'\n', ..] => (line_end, 2),
        [b'\r', ..] => (line_end, 1),
        [b'\n' | b'\t', ..] => ((!is_text).then_some(' '), 1),
        [b']', b']', b'>', ..] if is_text => return None,
        [b']' | b'"' | b'\'', ..] => (None, 1),
        _ => return None,
    })
}

/// The inside of a comment or a CDATA section.
#[inline(never)]
fn section(text: &[u8], at: usize, kind: u8) -> Option<(Stored, Effect, usize)> {
    let rest = text.get(at..)?;
    let length =
        if kind == CDATA { super::cdata_length(rest) } else { super::comment_length(rest) }?;
    let scan = Scan::of(&rest[..length]).ok()?;
    if kind != CDATA {
        return Some((Stored::NULL, Effect::None, at + length));
    }
    let value = Stored::text(Span::of(at..at + length));
    (length > 0 && !scan.has_carriage_return).then_some((value, Effect::CData, at + length))
}
