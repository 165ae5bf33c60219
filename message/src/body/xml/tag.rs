//! The inside of a start tag: its name, attributes and namespaces.

use super::dtd::Dtd;
use super::names::{is_space, is_xml_char, name_length, predefined_reference};
use super::namespaces::{XML, XMLNS, XSI};
use super::{Marks, Open, Parser, Step, Text, malformed};
use crate::tape::{FieldType, Span, Stored};
use crate::text::same_bytes;

/// A name as written; the prefix is empty if it has none.
#[derive(Clone, Copy)]
pub(super) struct QualifiedName<'t> {
    pub prefix: &'t [u8],
    pub local: &'t [u8],
    end: usize,
}

#[inline(always)]
fn qualified_name(text: &str, start: usize) -> Step<QualifiedName<'_>> {
    let bytes = text.as_bytes();
    let first = start + name_length(text, start);
    let (prefix, local, end) = match bytes.get(first) {
        Some(b':') if first > start => {
            let end = first + 1 + name_length(text, first + 1);
            (&bytes[start..first], &bytes[first + 1..end], end)
        }
        _ => (&bytes[..0], &bytes[start..first], first),
    };
    if local.is_empty() {
        return malformed("a tag holds an invalid name");
    }
    Ok(QualifiedName { prefix, local, end })
}

pub(super) struct Attribute<'t> {
    pub name: QualifiedName<'t>,
    written_name: &'t [u8],
    pub value: &'t [u8],
    /// Whether the value holds nothing to expand, normalise or refuse.
    pub is_plain: bool,
    pub single_quoted: bool,
}

/// The place of the first `>` from `at` on that is outside quotes.
pub(super) fn tag_end(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr3(b'>', b'"', b'\'', &text[at..])?;
        if text[at] == b'>' {
            return Some(at);
        }
        at += 2 + memchr::memchr(text[at], &text[at + 1..])?;
    }
}

#[inline(always)]
fn skip_spaces(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| is_space(byte)) {
        at += 1;
    }
    at
}

#[inline(always)]
pub(super) fn next_attribute<'t>(tag: &'t str, at: &mut usize) -> Step<Option<Attribute<'t>>> {
    let bytes = tag.as_bytes();
    let start = skip_spaces(bytes, *at);
    if start == bytes.len() {
        return Ok(None);
    }
    if start == *at {
        return malformed("a tag holds an invalid name, or no space before an attribute");
    }
    let name = qualified_name(tag, start)?;
    let equals = skip_spaces(bytes, name.end);
    if bytes.get(equals) != Some(&b'=') {
        return malformed("an attribute has no value");
    }
    let opening = skip_spaces(bytes, equals + 1);
    let [quote @ (b'"' | b'\''), rest @ ..] = &bytes[opening..] else {
        return malformed("an attribute's value is not quoted");
    };
    let mut is_plain = true;
    let Some(length) = rest.iter().position(|&byte| {
        is_plain &= (byte >= b' ') & (byte != b'&') & (byte != b'<');
        byte == *quote
    }) else {
        return malformed("an attribute's value is not closed");
    };
    *at = opening + length + 2;
    let (written_name, value) = (&bytes[start..name.end], &rest[..length]);
    Ok(Some(Attribute { name, written_name, value, is_plain, single_quoted: *quote == b'\'' }))
}

impl Parser<'_, '_> {
    /// `tag` is what stands between the angle brackets.
    #[inline(always)]
    pub(super) fn start(&mut self, tag: &str, dtd: Option<&Dtd>) -> Step {
        let depth = self.storage.open.len();
        if depth == 0 && std::mem::replace(&mut self.seen_root, true) {
            return malformed("a second element follows the document element");
        }
        if depth >= self.limits.depth {
            return malformed(format!(
                "it nests deeper than {} (limit `depth`)",
                self.limits.depth
            ));
        }
        let name = qualified_name(tag, 0)?;
        let (written, length) =
            (self.out.span(&tag.as_bytes()[..name.end])?, name.local.len() as u32);
        let local = Span { start: written.start + written.length - length, length };
        let node = self.out.push(FieldType::Name, local, Stored::NULL)?;
        let bindings = self.storage.namespaces.bindings();
        let marks = match name.end < tag.len() || dtd.is_some() {
            true => self.attributes(tag, name.end, dtd)?,
            false => Marks::default(),
        };
        let namespace = match name.prefix {
            [] => self.storage.namespaces.default,
            prefix => self.namespace_of(prefix)?,
        };
        if namespace != 0 {
            self.out.tape.entries[node as usize].namespace = namespace;
        }
        self.storage.open.push(Open { node, name: written, bindings, marks });
        (self.text, self.text_has_cdata) = (Text::Empty, false);
        Ok(())
    }

    fn namespace_of(&mut self, prefix: &[u8]) -> Step<u32> {
        match self.storage.namespaces.lookup(prefix, self.out) {
            Some(namespace) => Ok(namespace),
            None if prefix == b"xml" => Ok(self.storage.namespaces.well_known(XML, self.out)?),
            None => malformed("a namespace prefix is not declared"),
        }
    }

    #[inline(never)]
    fn attributes(&mut self, tag: &str, name_end: usize, dtd: Option<&Dtd>) -> Step<Marks> {
        let (first, marks) = (self.out.tape.entries.len(), &mut Marks::default());
        self.storage.prefixes.clear();
        match dtd {
            Some(dtd) => self.declared_attributes(tag, name_end, marks, dtd)?,
            None => {
                let mut at = name_end;
                while let Some(attribute) = next_attribute(tag, &mut at)? {
                    let value = self.attribute_value(&attribute, None)?;
                    self.add_attribute(&attribute, value, marks)?;
                }
            }
        }
        // A prefix may be declared after the attribute that uses it.
        for index in 0..self.storage.prefixes.len() {
            let (node, prefix) = self.storage.prefixes[index];
            let namespace = match self.storage.namespaces.lookup(self.out.resolve(prefix), self.out)
            {
                Some(namespace) => namespace,
                None if self.out.resolve(prefix) == b"xml" => self.namespace_of(b"xml")?,
                None if self.storage.knows_xsi && self.out.resolve(prefix) == b"xsi" => {
                    self.storage.namespaces.well_known(XSI, self.out)?
                }
                None => return malformed("a namespace prefix is not declared"),
            };
            self.out.tape.entries[node as usize].namespace = namespace;
            let entry = self.out.tape.entries[node as usize];
            marks.is_nil |= self.out.resolve(entry.name) == b"nil"
                && self.out.resolve(self.out.tape.namespaces[namespace as usize - 1]) == XSI
                && matches!(self.out.resolve(entry.value).trim_ascii(), b"true" | b"1");
        }
        if self.out.tape.entries.len() > first + 1 && self.has_duplicates(first) {
            return malformed("an attribute is repeated");
        }
        Ok(*marks)
    }

    /// As written, and then those for which the DTD has a default.
    #[cold]
    fn declared_attributes(
        &mut self,
        tag: &str,
        name_end: usize,
        marks: &mut Marks,
        dtd: &Dtd,
    ) -> Step {
        let declared = dtd.attributes_of(&tag.as_bytes()[..name_end]);
        let (mut at, mut written) = (name_end, std::collections::HashSet::new());
        let add = |parser: &mut Self, attribute: &Attribute<'_>, marks: &mut Marks| {
            let mut value = parser.attribute_value(attribute, Some(dtd))?;
            if declared.is_some_and(|declared| declared.is_tokenised(attribute.written_name)) {
                let tokens: Vec<_> = parser
                    .out
                    .resolve(value)
                    .split(|&byte| byte == b' ')
                    .filter(|token| !token.is_empty())
                    .collect();
                value = parser.out.span(&tokens.join(&b' '))?;
            }
            parser.add_attribute(attribute, value, marks)
        };
        while let Some(attribute) = next_attribute(tag, &mut at)? {
            add(self, &attribute, marks)?;
            written.insert(attribute.written_name);
        }
        for (name, default) in declared.iter().flat_map(|declared| &declared.defaults) {
            let written_name = name.as_bytes();
            if !written.contains(written_name) {
                self.expansions.charge(name.len() + default.len(), self.limits)?;
                let (name, value) = (qualified_name(name, 0)?, default.as_bytes());
                add(
                    self,
                    &Attribute { name, written_name, value, is_plain: false, single_quoted: false },
                    marks,
                )?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn attribute_value(&mut self, attribute: &Attribute<'_>, dtd: Option<&Dtd>) -> Step<Span> {
        if attribute.is_plain {
            return Ok(self.out.span(attribute.value)?);
        }
        let mark = self.out.mark();
        self.append_normalised(attribute.value, dtd)?;
        Ok(self.out.since(mark))
    }

    fn append_normalised(&mut self, mut value: &[u8], dtd: Option<&Dtd>) -> Step {
        while let Some(at) = value.iter().position(|&byte| matches!(byte, b'&' | b'<' | 0..b' ')) {
            self.out.append(&value[..at])?;
            value = match &value[at..] {
                [b'<', ..] => return malformed("`<` stands in an attribute's value"),
                [b'&', rest @ ..] => {
                    let Some(end) = memchr::memchr(b';', rest) else {
                        return malformed("`&` starts no reference");
                    };
                    match predefined_reference(&rest[..end]).filter(|&c| is_xml_char(c)) {
                        Some(c) => self.out.append_char(c)?,
                        None => {
                            let name = String::from_utf8_lossy(&rest[..end]);
                            let replacement = self.expansions.enter(&name, dtd, self.limits)?;
                            self.append_normalised(replacement.as_bytes(), dtd)?;
                            self.expansions.depth -= 1;
                        }
                    }
                    &rest[end + 1..]
                }
                [b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest @ [] => {
                    self.out.append(b" ")?;
                    rest
                }
            };
        }
        Ok(self.out.append(value)?)
    }

    #[inline(always)]
    fn add_attribute(&mut self, attribute: &Attribute<'_>, value: Span, marks: &mut Marks) -> Step {
        let QualifiedName { prefix, local, .. } = attribute.name;
        if matches!((prefix, local), ([], b"xmlns") | (b"xmlns", _)) {
            return self.declare_namespace(attribute, value);
        }
        let field_type =
            if attribute.single_quoted { FieldType::SingleAttribute } else { FieldType::Attribute };
        let name = self.out.span(local)?;
        let node = self.out.push(field_type, name, Stored::text(value))?;
        if !prefix.is_empty() {
            self.storage.prefixes.push((node, self.out.span(prefix)?));
        }
        marks.has_attributes = true;
        Ok(())
    }

    fn declare_namespace(&mut self, attribute: &Attribute<'_>, uri: Span) -> Step {
        let is_default = attribute.name.prefix.is_empty();
        let (prefix, text) =
            (if is_default { b"" } else { attribute.name.local }, self.out.resolve(uri));
        if (prefix == b"xml") != (text == XML)
            || prefix == b"xmlns"
            || text == XMLNS
            || (!is_default && text.is_empty())
        {
            return malformed("a namespace declaration is not allowed");
        }
        let field_type = if attribute.single_quoted {
            FieldType::SingleNamespaceDecl
        } else {
            FieldType::NamespaceDecl
        };
        let name = self.out.span(attribute.name.local)?;
        let node = self.out.push(field_type, name, Stored::text(uri))?;
        let namespaces = &mut self.storage.namespaces;
        let namespace = namespaces.number(uri, self.out);
        if is_default {
            namespaces.bind_default(namespace);
        } else {
            namespaces.bind(name, namespace, self.out);
            self.out.tape.entries[node as usize].namespace =
                namespaces.well_known(XMLNS, self.out)?;
        }
        Ok(())
    }

    /// Whether two of the entries from `first` on have one name and namespace.
    pub(super) fn has_duplicates(&mut self, first: usize) -> bool {
        let attributes = &self.out.tape.entries[first..];
        let key =
            |index: usize| (attributes[index].namespace, self.out.resolve(attributes[index].name));
        let same = |a: usize, b: usize| {
            attributes[a].name.length == attributes[b].name.length
                && key(a).0 == key(b).0
                && same_bytes(key(a).1, key(b).1)
        };
        if attributes.len() <= 12 {
            return (1..attributes.len())
                .any(|later| (0..later).any(|earlier| same(earlier, later)));
        }
        let order = &mut self.storage.order;
        order.clear();
        order.extend(0..attributes.len() as u32);
        order.sort_unstable_by_key(|&index| key(index as usize));
        order.windows(2).any(|pair| same(pair[0] as usize, pair[1] as usize))
    }

    /// `content` is what stands between `<?xml` and `?>`.
    pub(super) fn declaration(&mut self, content: &str) -> Step {
        let name = self.out.span(b"XmlDeclaration")?;
        let node = self.out.push(FieldType::XmlDeclaration, name, Stored::NULL)?;
        let (mut at, mut seen) = (0, 0);
        while let Some(Attribute { written_name, value, .. }) = next_attribute(content, &mut at)? {
            let in_encoding_name =
                |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-');
            let (stage, name): (u8, &[u8]) = match (seen, written_name, value) {
                (0, b"version", [b'1', b'.', minor @ ..])
                    if !minor.is_empty() && minor.iter().all(u8::is_ascii_digit) =>
                {
                    (1, b"Version")
                }
                (1, b"encoding", [b'A'..=b'Z' | b'a'..=b'z', ..])
                    if value.iter().all(in_encoding_name) =>
                {
                    (2, b"Encoding")
                }
                (1 | 2, b"standalone", b"yes" | b"no") => (3, b"Standalone"),
                _ => return malformed("the XML declaration is invalid"),
            };
            seen = stage;
            let (name, value) = (self.out.span(name)?, self.out.span(value)?);
            self.out.push(FieldType::Attribute, name, Stored::text(value))?;
        }
        self.out.close(node);
        if seen == 0 { malformed("the XML declaration has no version") } else { Ok(()) }
    }
}
