//! The entities and attribute defaults of an inline DTD. Nothing external is ever read.

use std::collections::HashMap;
use std::rc::Rc;

use super::dtd_syntax::{Cursor, SPACES, demand, invalid};
use super::names::{is_name, is_xml_char, predefined_reference};
use super::{Step, malformed};
use crate::Limits;

#[derive(Default)]
pub(super) struct Dtd {
    /// `None` for an external entity.
    entities: HashMap<String, Option<String>>,
    attributes: HashMap<Vec<u8>, Attributes>,
    /// After a reference to a parameter entity, an undeclared entity is invalid, but well formed.
    allows_undeclared: bool,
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
            Some(Some(text)) => text.as_str(),
            Some(None) => {
                return malformed("it refers to an external entity, and those are never read");
            }
            None if name.starts_with('#') => return malformed("a character reference is invalid"),
            None if is_name(name) && dtd.is_some_and(|dtd| dtd.allows_undeclared) => "",
            None => return malformed("it refers to an entity that is not declared"),
        };
        self.descend(text.len(), limits).map(|()| text)
    }

    fn descend(&mut self, bytes: usize, limits: &Limits) -> Step {
        self.depth += 1;
        let deepest = limits.entity_depth.min(Self::DEEPEST);
        if self.depth > deepest {
            return malformed(format!(
                "its entities nest deeper than {deepest} (limit `entity_depth`)"
            ));
        }
        self.charge(bytes, limits)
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

impl Dtd {
    /// `token` is the whole `<!DOCTYPE ...>`.
    pub fn read(
        token: &[u8],
        is_standalone: bool,
        expansions: &mut Expansions,
        limits: &Limits,
    ) -> Step<Dtd> {
        let text = String::from_utf8_lossy(token).replace("\r\n", "\n").replace('\r', "\n");
        let (dtd, parameters) = Default::default();
        let mut reader = DtdReader {
            dtd,
            parameters,
            is_standalone,
            has_gap: false,
            is_whole: true,
            expansions,
            limits,
        };
        let mut cursor = Cursor(&text);
        cursor.expect("<!DOCTYPE")?;
        cursor.space()?.name()?;
        reader.is_whole = !(cursor.gap() && cursor.external_id(false)?);
        if cursor.after_gap().skip("[") {
            reader.declarations(&mut cursor)?;
            cursor.expect("]")?;
        }
        cursor.after_gap().expect(">")?;
        // What was not read may give the entity a text, and then a filter must not miss it.
        reader.dtd.allows_undeclared &= reader.is_whole && !is_standalone;
        Ok(reader.dtd)
    }

    pub fn attributes_of(&self, element: &[u8]) -> Option<&Attributes> {
        self.attributes.get(element)
    }
}

struct DtdReader<'r> {
    dtd: Dtd,
    /// Parameter entities. `None` for an external one.
    parameters: HashMap<String, Option<Rc<str>>>,
    is_standalone: bool,
    /// A parameter entity was not read. What follows may depend on it, so XML has those
    /// declarations checked but not used.
    has_gap: bool,
    /// Whether there is nothing external to the DTD.
    is_whole: bool,
    expansions: &'r mut Expansions,
    limits: &'r Limits,
}

impl DtdReader<'_> {
    /// Up to a `]`, or the end.
    fn declarations(&mut self, cursor: &mut Cursor<'_>) -> Step {
        while !(cursor.after_gap().0.is_empty() || cursor.0.starts_with(']')) {
            if cursor.skip("%") {
                self.parameter_reference(cursor)
            } else {
                self.declaration(cursor)
            }?;
        }
        Ok(())
    }

    fn parameter_reference(&mut self, cursor: &mut Cursor<'_>) -> Step {
        let name = cursor.plain_name()?;
        cursor.expect(";")?;
        self.dtd.allows_undeclared = true;
        let declared = self.parameters.get(name).cloned();
        demand(declared.is_some() || !self.is_standalone)?;
        let Some(text) = declared.flatten() else {
            (self.has_gap, self.is_whole) = (!self.is_standalone, false);
            return Ok(());
        };
        self.expansions.descend(text.len(), self.limits)?;
        let mut inner = Cursor(&text);
        self.declarations(&mut inner)?;
        self.expansions.depth -= 1;
        demand(inner.0.is_empty())
    }

    fn declaration(&mut self, cursor: &mut Cursor<'_>) -> Step {
        if cursor.skip("<!--") {
            return cursor.until("--").and_then(|_| cursor.expect(">"));
        } else if cursor.skip("<?") {
            return cursor.instruction();
        } else if cursor.skip("<!ENTITY") {
            self.entity(cursor.space()?)?;
        } else if cursor.skip("<!ATTLIST") {
            self.attribute_list(cursor.space()?)?;
        } else if cursor.skip("<!ELEMENT") {
            cursor.space()?.name()?;
            cursor.space()?.content_model()?;
        } else {
            cursor.expect("<!NOTATION")?;
            cursor.space()?.plain_name()?;
            demand(cursor.space()?.external_id(true)?)?;
        }
        cursor.after_gap().expect(">")
    }

    fn entity(&mut self, cursor: &mut Cursor<'_>) -> Step {
        let is_parameter = cursor.skip("%");
        demand(!is_parameter || cursor.gap())?;
        let name = cursor.plain_name()?.to_owned();
        let is_external = cursor.space()?.external_id(false)?;
        let text = if is_external { None } else { Some(replacement_text(cursor.quoted()?)?) };
        if is_external && !is_parameter && cursor.gap() && cursor.skip("NDATA") {
            cursor.space()?.plain_name()?;
        }
        match (self.has_gap, is_parameter) {
            (true, _) => {}
            (_, true) => _ = self.parameters.entry(name).or_insert(text.map(Rc::from)),
            (_, false) => _ = self.dtd.entities.entry(name).or_insert(text),
        }
        Ok(())
    }

    fn attribute_list(&mut self, cursor: &mut Cursor<'_>) -> Step {
        let element = cursor.name()?;
        while !cursor.0.trim_start_matches(SPACES).starts_with('>') {
            let name = cursor.space()?.name()?;
            let is_tokenised = attribute_type(cursor.space()?)?;
            cursor.space()?;
            let has_default = !(cursor.skip("#REQUIRED") || cursor.skip("#IMPLIED"));
            if has_default && cursor.skip("#FIXED") {
                cursor.space()?;
            }
            let default = has_default.then(|| cursor.quoted()).transpose()?;
            let may_lack = !self.is_standalone && (self.dtd.allows_undeclared || !self.is_whole);
            check_default(
                default.unwrap_or(""),
                &self.dtd,
                may_lack,
                self.expansions,
                self.limits,
            )?;
            let attributes = self.dtd.attributes.entry(element.into()).or_default();
            if !self.has_gap && !attributes.tokenised.contains_key(name.as_bytes()) {
                attributes.tokenised.insert(name.into(), is_tokenised);
                attributes.defaults.extend(default.map(|text| (name.to_owned(), text.to_owned())));
            }
        }
        Ok(())
    }
}

/// Whether it is other than CDATA.
fn attribute_type(cursor: &mut Cursor<'_>) -> Step<bool> {
    if cursor.skip("(") {
        return cursor.choices(Cursor::token).map(|()| true);
    }
    match cursor.token()? {
        "CDATA" => Ok(false),
        "ID" | "IDREF" | "IDREFS" | "ENTITY" | "ENTITIES" | "NMTOKEN" | "NMTOKENS" => Ok(true),
        "NOTATION" => {
            cursor.space()?.expect("(")?;
            cursor.choices(Cursor::plain_name).map(|()| true)
        }
        _ => invalid(),
    }
}

/// A default must be well formed where it is declared, whether or not any element takes it.
fn check_default(
    text: &str,
    dtd: &Dtd,
    may_lack: bool,
    expansions: &mut Expansions,
    limits: &Limits,
) -> Step {
    demand(!text.contains('<'))?;
    let mut cursor = Cursor(text);
    while cursor.0.contains('&') {
        cursor.until("&")?;
        let name = cursor.until(";")?;
        let is_excused = may_lack && is_name(name) && !dtd.entities.contains_key(name);
        if !(is_excused || predefined_reference(name.as_bytes()).is_some_and(is_xml_char)) {
            let replacement = expansions.enter(name, Some(dtd), limits)?;
            check_default(replacement, dtd, may_lack, expansions, limits)?;
            expansions.depth -= 1;
        }
    }
    Ok(())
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
