//! Finds the tokens of ordinary XML with vectors, in place of quick-xml.
//!
//! Plain tags are written here, and all other tokens go to the same checks as quick-xml's. It
//! declines a DOCTYPE and every fault, and the general reader then starts afresh.

use super::names::{is_ascii_name_start, is_name, is_space};
use super::tag::tag_end;
use super::{Marks, Open, Parser, Text, cdata_length, comment_length};
use crate::tape::{FieldType, Span, Stored};
use crate::text::same_bytes;
use crate::vector::{Block, Job, Padded, Vectors, WIDTH, find};

pub(super) struct Lean<'l, 'p, 'w> {
    pub parser: &'l mut Parser<'p, 'w>,
    /// The source without white space at its end. It has only characters that XML allows.
    pub source: &'w str,
}

impl Job for Lean<'_, '_, '_> {
    type Output = Option<()>;

    #[inline(always)]
    fn run(self, vectors: impl Vectors) -> Option<()> {
        let Lean { parser, source } = self;
        let (text, mut at) = (Padded::new(vectors, source.as_bytes()), 0);
        while at < source.len() {
            let stop =
                find!(text, at, |block| block.equals(b'<') | block.equals(b'&') | block.equals(0));
            if stop > at {
                parser.character_data(text.bytes.get(at..stop)?).ok()?;
            }
            at = match (text.byte(stop), text.byte(stop + 1)) {
                (b'<', b'/') => parser.lean_end_tag(&text, stop + 2)?,
                (b'<', first) if is_ascii_name_start(first) => {
                    parser.lean_start_tag(&text, source, stop + 1)?
                }
                _ => parser.rare_token(source, stop)?,
            };
        }
        (parser.seen_root && parser.storage.open.is_empty()).then_some(())
    }
}

/// The end of a run of the ASCII characters that a name without a colon may have.
#[inline(always)]
fn name_end(text: &Padded<'_, impl Vectors>, mut at: usize) -> usize {
    loop {
        let block = text.block(at);
        let letters = block.within(b'a', b'z') | block.within(b'A', b'Z') | block.equals(b'_');
        let length = (letters | block.within(b'0', b'9') | block.within(b'-', b'.')).bits();
        let length = length.trailing_ones() as usize;
        at += length;
        if length < WIDTH {
            return at;
        }
    }
}

impl Parser<'_, '_> {
    /// These take the place of a token's first byte or name, and return where the token ends.
    #[inline(always)]
    fn lean_end_tag(&mut self, text: &Padded<'_, impl Vectors>, name: usize) -> Option<usize> {
        let open = self.storage.open.last()?.name.range();
        let mut end = name + open.len();
        same_bytes(text.bytes.get(name..end)?, text.bytes.get(open)?).then_some(())?;
        while text.byte(end) != b'>' {
            is_space(text.byte(end)).then_some(())?;
            end += 1;
        }
        self.end();
        Some(end + 1)
    }

    #[inline(always)]
    fn lean_start_tag(
        &mut self,
        text: &Padded<'_, impl Vectors>,
        source: &str,
        name: usize,
    ) -> Option<usize> {
        let (mut local, mut at) = (name, name_end(text, name));
        let mut namespace = Some(self.storage.namespaces.default);
        if text.byte(at) == b':' && is_ascii_name_start(text.byte(at + 1)) {
            namespace = self.storage.namespaces.lookup(&text.bytes[name..at], self.out);
            (local, at) = (at + 1, name_end(text, at + 1));
        }
        let (depth, written) = (self.storage.open.len(), Span::of(name..at));
        let Some(namespace) = namespace.filter(|_| depth > 0 && depth < self.limits.depth) else {
            return self.any_start_tag(source, name);
        };
        let node = self.out.push(FieldType::Name, Span::of(local..at), Stored::NULL).ok()?;
        if namespace != 0 {
            self.out.tape.entries[node as usize].namespace = namespace;
        }
        let (mut marks, mut is_empty) = (Marks::default(), false);
        if text.byte(at) != b'>' {
            let Some(end) = self.plain_attributes(text, at) else {
                self.out.tape.entries.truncate(node as usize);
                return self.any_start_tag(source, name);
            };
            marks.has_attributes = self.out.tape.entries.len() > node as usize + 1;
            is_empty = text.byte(end) == b'/';
            at = end + usize::from(is_empty);
        }
        let bindings = self.storage.namespaces.bindings();
        self.storage.open.push(Open { node, name: written, bindings, marks });
        (self.text, self.text_has_cdata) = (Text::Empty, false);
        if is_empty {
            self.end();
        }
        Some(at + 1)
    }

    /// Writes attributes that have no prefix and nothing to expand. Returns where `>` or `/>` is.
    #[inline(always)]
    fn plain_attributes(
        &mut self,
        text: &Padded<'_, impl Vectors>,
        mut at: usize,
    ) -> Option<usize> {
        let first = self.out.tape.entries.len();
        loop {
            let after_last = at;
            while is_space(text.byte(at)) {
                at += 1;
            }
            match text.byte(at) {
                b'>' => break,
                b'/' if text.byte(at + 1) == b'>' => break,
                byte if is_ascii_name_start(byte) && at > after_last => {}
                _ => return None,
            }
            let equals = name_end(text, at);
            let (field_type, quote) = match (text.byte(equals), text.byte(equals + 1)) {
                (b'=', b'"') => (FieldType::Attribute, b'"'),
                (b'=', b'\'') => (FieldType::SingleAttribute, b'\''),
                _ => return None,
            };
            let end = find!(text, equals + 2, |block| block.equals(quote)
                | block.equals(b'<')
                | block.equals(b'&')
                | block.within(0, 0x1F));
            (text.byte(end) == quote && text.bytes[at..equals] != *b"xmlns").then_some(())?;
            let value = Stored::text(Span::of(equals + 2..end));
            self.out.push(field_type, Span::of(at..equals), value).ok()?;
            at = end + 1;
        }
        (self.out.tape.entries.len() <= first + 1 || !self.has_duplicates(first)).then_some(at)
    }

    #[inline(never)]
    fn any_start_tag(&mut self, source: &str, name: usize) -> Option<usize> {
        let end = tag_end(source.as_bytes(), name)?;
        let tag = &source[name..end];
        self.start(tag.strip_suffix('/').unwrap_or(tag), None).ok()?;
        if tag.ends_with('/') {
            self.end();
        }
        Some(end + 1)
    }

    #[inline(never)]
    fn rare_token(&mut self, source: &str, at: usize) -> Option<usize> {
        let (rest, is_inside) = (source.get(at..)?, !self.storage.open.is_empty());
        if let Some(reference) = rest.strip_prefix('&') {
            let name = &reference[..reference.bytes().take(12).position(|byte| byte == b';')?];
            // Without a DTD, any other name fails.
            is_inside.then(|| self.reference(name, None))?.ok()?;
            Some(at + name.len() + 2)
        } else if let Some(comment) = rest.strip_prefix("<!--") {
            Some(at + comment_length(comment.as_bytes())? + "<!---->".len())
        } else if let Some(section) = rest.strip_prefix("<![CDATA[") {
            let length = cdata_length(section.as_bytes()).filter(|_| is_inside)?;
            self.text_has_cdata = true;
            self.add_text(&section.as_bytes()[..length]).ok()?;
            Some(at + length + "<![CDATA[]]>".len())
        } else if let Some(instruction) = rest.strip_prefix("<?") {
            let content = &instruction[..instruction.find("?>")?];
            let target = &content[..content.bytes().position(is_space).unwrap_or(content.len())];
            match target {
                "xml" if at == 0 => self.declaration(&content[target.len()..]).ok()?,
                _ => (is_name(target) && !target.eq_ignore_ascii_case("xml")).then_some(())?,
            }
            Some(at + content.len() + "<??>".len())
        } else if rest.starts_with('<') && !rest.starts_with("<!") {
            self.any_start_tag(source, at + 1)
        } else {
            None
        }
    }
}
