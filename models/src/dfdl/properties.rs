//! The properties of one term, and their values.

use std::borrow::Cow;
use std::rc::Rc;

use trommel_message::internal::{Charset, Quoted};

use super::documents::Part;
use super::expression;
use super::grammar::Encoding;
use super::layers::{Layer, READ_PROPERTIES};
use super::literal::{self, Literal};
use crate::ModelError;
use crate::error::Loaded;

/// A property's value, and where it is written.
#[derive(Clone, Copy)]
pub(super) struct Setting<'d> {
    pub name: &'d str,
    pub text: &'d str,
    pub part: Part<'d>,
    pub offset: usize,
}

impl<'d> Setting<'d> {
    pub fn at(part: Part<'d>, name: &'d str, text: &'d str) -> Setting<'d> {
        Setting { name, text, part, offset: part.node.range().start }
    }

    /// `cause` goes on from the property and its value.
    pub fn error(&self, cause: &str) -> ModelError {
        self.part
            .error_at(self.offset, format!("{} = {} {cause}", Quoted(self.name), Quoted(self.text)))
    }

    pub fn unsupported(&self) -> ModelError {
        self.error("is not supported")
    }

    /// Its text, or that of the literal which is its expression.
    pub fn constant(&self) -> Loaded<Cow<'d, str>> {
        if !self.text.trim_start().starts_with('{') {
            return Ok(self.text.into());
        }
        let expression = expression::parse(self.text, None).map_err(|cause| self.error(&cause))?;
        let refuse = || self.error("is not supported: this property must be constant");
        expression.constant().map(Cow::Owned).ok_or_else(refuse)
    }

    /// Whether it is an expression, and more than a literal.
    pub fn is_computed(&self) -> bool {
        self.text.trim_start().starts_with('{')
            && expression::parse(self.text, None).ok().and_then(|it| it.constant()).is_none()
    }

    /// Whether it is `{$dfdl:name}`, which stands for the message's own.
    pub fn is_left_to_message(&self) -> bool {
        let inside = self.text.trim().strip_prefix('{').and_then(|it| it.strip_suffix('}'));
        inside.and_then(|it| it.trim().strip_prefix("$dfdl:")) == Some(self.name)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Loaded<T> {
        let text = self.constant()?;
        let found = choices.iter().find(|(name, _)| *name == text.trim());
        found.map(|(_, choice)| *choice).ok_or_else(|| self.unsupported())
    }

    pub fn number<T: std::str::FromStr>(&self) -> Loaded<T> {
        self.constant()?.trim().parse().map_err(|_| self.error("is no whole number in range"))
    }

    pub fn literals(&self) -> Loaded<Vec<Literal>> {
        literal::literals(&self.constant()?).map_err(|cause| self.error(&cause))
    }

    /// `None` if it is empty.
    pub fn literal(&self) -> Loaded<Option<Literal>> {
        let read = literal::literal(&self.constant()?).map_err(|cause| self.error(&cause))?;
        Ok(Some(read).filter(|pieces| !pieces.is_empty()))
    }

    pub fn texts(&self) -> Loaded<Vec<String>> {
        let plain =
            |pieces: &Literal| literal::plain_text(pieces).map_err(|cause| self.error(&cause));
        self.literals()?.iter().map(plain).collect()
    }
}

/// All that applies to one term.
pub(super) struct Properties<'d> {
    pub term: Part<'d>,
    pub layers: Vec<Rc<Layer<'d>>>,
}

impl<'d> Properties<'d> {
    /// What no layer sets is as in `GeneralFormat`.
    pub fn find(&self, name: &str) -> Option<Setting<'d>> {
        self.layers.iter().find_map(|layer| layer.settings.get(name).copied()).or_else(|| {
            let (&name, &text) = READ_PROPERTIES.get_key_value(name)?;
            Some(Setting::at(self.term, name, text?))
        })
    }

    pub fn is_text(&self) -> Loaded<bool> {
        self.get("representation")?.choice(&[("text", true), ("binary", false)])
    }

    pub fn get(&self, name: &str) -> Loaded<Setting<'d>> {
        self.find(name)
            .ok_or_else(|| self.term.error(format!("the property `{name}` is needed here")))
    }

    pub fn is_yes(&self, name: &str) -> Loaded<bool> {
        self.get(name)?.choice(&[("yes", true), ("no", false)])
    }

    /// Refuses any other value.
    pub fn require(&self, name: &str, only: &str) -> Loaded<()> {
        self.find(name).map_or(Ok(()), |setting| setting.choice(&[(only, ())]))
    }

    pub fn forbid(&self, name: &str) -> Loaded<()> {
        self.find(name)
            .filter(|setting| !setting.text.is_empty())
            .map_or(Ok(()), |it| Err(it.unsupported()))
    }

    pub fn encoding(&self) -> Loaded<Encoding> {
        let setting = self.get("encoding")?;
        if setting.is_left_to_message() {
            return Ok(None);
        }
        let ccsid = Charset::ccsid_named(&setting.constant()?);
        let charset = ccsid.and_then(|ccsid| Charset::of(ccsid, 0)).filter(super::text::can_scan);
        charset.map(Some).ok_or_else(|| setting.unsupported())
    }
}
