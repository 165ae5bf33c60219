//! Delimited text with an escape character, or within an escape block.

use super::failure::{Cause, Step};
use super::grammar::{Computed, Escape, Padding};
use super::literal::{Pattern, Starts};
use super::parse::Parser;
use super::text::{Scoped, Text};

impl Parser<'_, '_> {
    fn escape_pattern(&mut self, source: Option<&Computed>, tag: u32) -> Step<Option<Pattern>> {
        let pattern = source.map(|source| self.pattern(source, tag)).transpose()?.flatten();
        Ok(pattern.filter(|pattern| !pattern.is_given_blank(&self.state.pieces)))
    }

    /// As [`scan`](Self::scan). False if nothing is escaped. Otherwise it leaves the value, without
    /// padding and escapes, in `work.copy`.
    pub fn scan_escaped(
        &mut self,
        text: Text<'_>,
        escape: &Escape,
        padding: Option<&Padding>,
        scope: Scoped<'_>,
        tag: u32,
    ) -> Step<bool> {
        let (first, start) = (self.at, self.escape_pattern(Some(&escape.start), tag)?);
        let of_escape = self.escape_pattern(escape.of_escape.as_ref(), tag)?;
        let starts = |it: Pattern| if text.charset.is_ebcdic() { Starts::ANY } else { it.starts };
        let stops = start.into_iter().chain(of_escape).map(starts).reduce(Starts::or);
        // An escape may itself start as a delimiter does.
        let is_plain = self.scan(Some(text), scope, stops)?
            && start.is_none_or(|start| text.after(self.pieces(start), self.at, &mut 0).is_none());
        if is_plain {
            return Ok(false);
        }
        let (mut steps, mut kept) = (0, 0);
        self.at = first;
        self.work.copy.clear();
        if let Some(padding) = padding.filter(|padding| padding.on_left) {
            self.at = text.after_all(&padding.character, self.at, &mut steps);
        }
        let after_start = start.and_then(|it| text.after(self.pieces(it), self.at, &mut steps));
        let opening = self.escape_pattern(escape.end.as_ref(), tag)?.zip(after_start);
        self.at = opening.map_or(self.at, |(_, start)| start);
        // What the escape-escape character turns into text.
        let special = opening.map(|(end, _)| end).or(start.filter(|_| escape.end.is_none()));
        loop {
            self.spend(std::mem::take(&mut steps) + 1)?;
            let mut after = |it: Option<Pattern>, at| text.after(self.pieces(it?), at, &mut steps);
            let literally =
                after(of_escape, self.at).and_then(|from| Some(from..after(special, from)?));
            let char_from = |from: usize| text.char_at(from).map(|(_, end)| from..end);
            let (taken, may_be_padding) = match (literally, after(special, self.at)) {
                (Some(literally), _) => (Some(literally), false),
                (None, Some(end)) if opening.is_some() => {
                    self.at = padding
                        .map_or(end, |padding| text.after_all(&padding.character, end, &mut steps));
                    return if self.is_at_end(scope)? {
                        Ok(true)
                    } else {
                        Err(self.fail(tag, Cause::TextAfterEscape))
                    };
                }
                (None, Some(from)) => (char_from(from), false),
                (None, None) if opening.is_none() && self.is_at_end(scope)? => break,
                (None, None) => (char_from(self.at), opening.is_none()),
            };
            let taken = taken.ok_or_else(|| self.fail(tag, Cause::OpenEscape))?;
            self.work.copy.extend_from_slice(&text.bytes[taken.clone()]);
            let pads = |padding: &Padding| {
                padding.on_right && text.after(&padding.character, taken.start, &mut 0).is_some()
            };
            if !(may_be_padding && padding.is_some_and(pads)) {
                kept = self.work.copy.len();
            }
            self.at = taken.end;
        }
        self.work.copy.truncate(kept);
        Ok(true)
    }
}
