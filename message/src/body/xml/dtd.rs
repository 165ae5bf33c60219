//! The entities and attribute defaults of an inline DTD. Nothing external is ever read.

use std::collections::HashMap;

use super::names::{is_name, is_name_char, is_xml_char, predefined_reference};
use super::{Step, malformed};
use crate::Limits;

#[derive(Default)]
pub(super) struct Dtd {
    /// `None` for an external entity.
    entities: HashMap<String, Option<String>>,
    attributes: HashMap<Vec<u8>, Attributes>,
}

/// What is declared for the attributes of one element.
#[derive(Default)]
pub(super) struct Attributes {
    /// Whether each has a type other than CDATA, and so loses surplus spaces.
    tokenised: HashMap<Vec<u8>, bool>,
    pub defaults: Vec<(String, String)>,
}

impl Attributes {
    pub fn is_tokenised(&self, name: &[u8]) -> bool {
        self.tokenised.get(name) == Some(&true)
    }
}

/// How much of its limits a document's DTD has used.
#[derive(Default)]
pub(super) struct Expansions {
    pub depth: usize,
    count: usize,
    bytes: usize,
}

impl Expansions {
    /// Expansion recurses, so no setting may raise this.
    const DEEPEST: usize = 64;

    /// The entity's text. The caller lowers `depth` when done with it.
    pub fn enter<'d>(
        &mut self,
        name: &str,
        dtd: Option<&'d Dtd>,
        limits: &Limits,
    ) -> Step<&'d str> {
        let text = match dtd.and_then(|dtd| dtd.entities.get(name)) {
            Some(Some(text)) => text,
            Some(None) => {
                return malformed("it refers to an external entity, and those are never read");
            }
            None if name.starts_with('#') => return malformed("a character reference is invalid"),
            None => return malformed("it refers to an entity that is not declared"),
        };
        self.depth += 1;
        let deepest = limits.entity_depth.min(Self::DEEPEST);
        if self.depth > deepest {
            return malformed(format!(
                "its entities nest deeper than {deepest} (limit `entity_depth`)"
            ));
        }
        self.charge(text.len(), limits)?;
        Ok(text)
    }

    pub fn charge(&mut self, bytes: usize, limits: &Limits) -> Step {
        self.count += 1;
        self.bytes += bytes;
        if self.count > limits.entity_expansions {
            let most = limits.entity_expansions;
            return malformed(format!(
                "its DTD is expanded more than {most} times (limit `entity_expansions`)"
            ));
        }
        if self.bytes > limits.entity_bytes {
            return malformed(format!(
                "its DTD adds more than {} bytes (limit `entity_bytes`)",
                limits.entity_bytes
            ));
        }
        Ok(())
    }
}

const SPACES: [char; 4] = [' ', '\t', '\n', '\r'];

fn invalid<T>() -> Step<T> {
    malformed("its DOCTYPE is invalid")
}

struct Cursor<'t>(&'t str);

impl<'t> Cursor<'t> {
    fn skip(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start_matches(SPACES);
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Step {
        if self.skip(token) { Ok(()) } else { invalid() }
    }

    fn until(&mut self, end: &str) -> Step<&'t str> {
        let Some((before, after)) = self.0.split_once(end) else { return invalid() };
        self.0 = after;
        Ok(before)
    }

    /// Steps over the white space that must come next.
    fn space(&mut self) -> Step<&mut Self> {
        if !self.0.starts_with(SPACES) {
            return invalid();
        }
        self.skip("");
        Ok(self)
    }

    /// Name characters, in any order.
    fn token(&mut self) -> Step<&'t str> {
        self.skip("");
        let end = self.0.find(|c| !is_name_char(c) && c != ':').unwrap_or(self.0.len());
        let token;
        (token, self.0) = self.0.split_at(end);
        if token.is_empty() { invalid() } else { Ok(token) }
    }

    fn name(&mut self) -> Step<&'t str> {
        let name = self.token()?;
        if name.splitn(2, ':').all(is_name) { Ok(name) } else { invalid() }
    }

    fn quoted(&mut self) -> Step<&'t str> {
        match ["\"", "'"].into_iter().find(|quote| self.skip(quote)) {
            Some(quote) => self.until(quote),
            None => invalid(),
        }
    }

    /// Steps over a SYSTEM or PUBLIC identifier, if one is next.
    fn external_id(&mut self) -> Step<bool> {
        let literals = if self.skip("PUBLIC") { 2 } else { usize::from(self.skip("SYSTEM")) };
        (0..literals).try_for_each(|_| self.space()?.quoted().map(drop))?;
        Ok(literals > 0)
    }

    /// Steps over `a|b)`.
    fn choices(&mut self) -> Step {
        self.token()?;
        while self.skip("|") {
            self.token()?;
        }
        self.expect(")")
    }

    /// Checks the syntax of what an element may hold. Nothing is validated against it.
    fn content_model(&mut self) -> Step {
        if self.skip("EMPTY") || self.skip("ANY") {
            return Ok(());
        }
        self.expect("(")?;
        if self.skip("#PCDATA") {
            if self.skip("|") { self.choices() } else { self.expect(")") }?;
            self.skip("*");
            return Ok(());
        }
        let mut depth = 1usize;
        loop {
            while self.skip("(") {
                depth += 1;
            }
            self.name()?;
            loop {
                self.0 = self.0.strip_prefix(['?', '*', '+']).unwrap_or(self.0);
                if depth == 0 {
                    return Ok(());
                }
                if !self.skip(")") {
                    break;
                }
                depth -= 1;
            }
            if !self.skip(",") {
                self.expect("|")?;
            }
        }
    }
}

impl Dtd {
    /// `token` is the whole `<!DOCTYPE ...>`.
    pub fn read(token: &[u8]) -> Step<Dtd> {
        let text = String::from_utf8_lossy(token).replace("\r\n", "\n").replace('\r', "\n");
        let (mut cursor, mut dtd) = (Cursor(&text), Dtd::default());
        cursor.expect("<!DOCTYPE")?;
        cursor.space()?.name()?;
        cursor.external_id()?;
        if cursor.skip("[") {
            // What follows a parameter entity that is not read may depend on it, so XML has
            // those declarations checked but not used.
            let mut unused = None;
            while !cursor.skip("]") {
                if cursor.skip("%") {
                    cursor.name()?;
                    cursor.expect(";")?;
                    unused.get_or_insert_with(Dtd::default);
                } else {
                    unused.as_mut().unwrap_or(&mut dtd).declaration(&mut cursor)?;
                }
            }
        }
        cursor.expect(">")?;
        Ok(dtd)
    }

    pub fn attributes_of(&self, element: &[u8]) -> Option<&Attributes> {
        self.attributes.get(element)
    }

    fn declaration(&mut self, cursor: &mut Cursor<'_>) -> Step {
        if cursor.skip("<!--") {
            cursor.until("--")?;
            cursor.expect(">")
        } else if cursor.skip("<?") {
            let target = cursor.until("?>")?.split(SPACES).next();
            if target.is_some_and(is_name) { Ok(()) } else { invalid() }
        } else if cursor.skip("<!ENTITY") {
            self.entity(cursor.space()?)
        } else if cursor.skip("<!ATTLIST") {
            self.attribute_list(cursor.space()?)
        } else if cursor.skip("<!ELEMENT") {
            cursor.space()?.name()?;
            cursor.space()?.content_model()?;
            cursor.expect(">")
        } else {
            cursor.expect("<!NOTATION")?;
            cursor.space()?.name()?;
            if !cursor.skip("PUBLIC") {
                cursor.expect("SYSTEM")?;
            }
            cursor.space()?.quoted()?;
            while !cursor.skip(">") {
                cursor.quoted()?;
            }
            Ok(())
        }
    }

    fn entity(&mut self, cursor: &mut Cursor<'_>) -> Step {
        let is_parameter = cursor.skip("%");
        let name = cursor.name()?;
        cursor.space()?;
        let text =
            if cursor.external_id()? { None } else { Some(replacement_text(cursor.quoted()?)?) };
        if text.is_none() && cursor.skip("NDATA") {
            cursor.name()?;
        }
        if !is_parameter {
            self.entities.entry(name.to_owned()).or_insert(text);
        }
        cursor.expect(">")
    }

    fn attribute_list(&mut self, cursor: &mut Cursor<'_>) -> Step {
        let attributes = self.attributes.entry(cursor.name()?.into()).or_default();
        while !cursor.0.trim_start_matches(SPACES).starts_with('>') {
            let name = cursor.space()?.name()?;
            let is_tokenised = if cursor.space()?.skip("NOTATION") | cursor.skip("(") {
                cursor.choices().map(|()| true)?
            } else {
                match cursor.name()? {
                    "CDATA" => false,
                    "ID" | "IDREF" | "IDREFS" | "ENTITY" | "ENTITIES" | "NMTOKEN" | "NMTOKENS" => {
                        true
                    }
                    _ => return invalid(),
                }
            };
            cursor.space()?;
            let has_default = !(cursor.skip("#REQUIRED") || cursor.skip("#IMPLIED"));
            if has_default && cursor.skip("#FIXED") {
                cursor.space()?;
            }
            let default = has_default.then(|| cursor.quoted()).transpose()?;
            if default.is_some_and(|default| default.contains('<')) {
                return invalid();
            }
            if !attributes.tokenised.contains_key(name.as_bytes()) {
                attributes.tokenised.insert(name.into(), is_tokenised);
                attributes
                    .defaults
                    .extend(default.map(|default| (name.to_owned(), default.to_owned())));
            }
        }
        cursor.expect(">")
    }
}

/// Character references are expanded where an entity is declared, other entities where it is used.
fn replacement_text(literal: &str) -> Step<String> {
    if literal.contains('%') {
        return invalid();
    }
    let (mut cursor, mut text) = (Cursor(literal), String::new());
    while cursor.0.contains('&') {
        text.push_str(cursor.until("&")?);
        let name = cursor.until(";")?;
        match predefined_reference(name.as_bytes()) {
            Some(c) if name.starts_with('#') && is_xml_char(c) => text.push(c),
            _ if is_name(name) => text.extend(["&", name, ";"]),
            _ => return invalid(),
        }
    }
    Ok(text + cursor.0)
}
