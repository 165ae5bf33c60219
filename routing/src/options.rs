//! How selectors are compiled and messages read, and the checks that all definitions share.

use std::fmt;

use trommel_definitions::internal::{Allowed, Way, compile_selector, error};
use trommel_message::Reason;
use trommel_message::internal::Quoted;
use trommel_selector::{CompileOptions, Dialect, Selector, Settings};

use crate::Error;

/// The settings that selectors on filters, bindings and routes need.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// How selectors are compiled.
    pub compile: CompileOptions,
    /// How messages are read and selectors evaluated.
    pub settings: Settings,
    /// The codes of the [faults](trommel_selector::Warning::is_fault) that any selector may have.
    pub allow: Vec<String>,
}

impl Options {
    /// Options with these parts.
    pub fn new(compile: CompileOptions, settings: Settings) -> Options {
        Options { compile, settings, allow: Vec::new() }
    }

    /// `allow` has the lists of the definition and of what it stands in.
    pub(crate) fn selector(
        &self,
        text: &str,
        dialect: Option<Dialect>,
        allow: [&[String]; 2],
    ) -> Result<Selector, Error> {
        let selector = compile_selector(text, dialect, &self.compile)?;
        Allowed(&[allow[0], allow[1], &self.allow]).vet(&selector, &self.settings)?;
        Ok(selector)
    }

    /// A blank selector is none.
    pub(crate) fn optional_selector(
        &self,
        text: Option<&str>,
        dialect: Option<Dialect>,
        allow: &[String],
    ) -> Result<Option<Selector>, Error> {
        Allowed::check(allow)?;
        let text = text.filter(|text| !text.trim().is_empty());
        text.map(|text| self.selector(text, dialect, [allow, &[]])).transpose()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("compile", &self.compile).finish_non_exhaustive()
    }
}

pub(crate) fn invalid(text: impl Into<String>) -> Error {
    error(Reason::OPTIONS_ERROR, text)
}

/// AMQP's limit on names and keys.
pub(crate) const LONGEST_NAME: usize = 255;

/// Names reach C strings, logs and brokers, so they must fit all three.
pub(crate) fn check_name(key: &str, name: &str) -> Result<(), Error> {
    let fault = if name.is_empty() {
        "is empty"
    } else if name.len() > LONGEST_NAME {
        "is longer than 255 bytes"
    } else if name.contains(char::is_control) {
        "holds a control character"
    } else {
        return Ok(());
    };
    Err(invalid(format!("`{key}` {fault}")))
}

pub(crate) fn check_queue(key: &str, name: &str) -> Result<(), Error> {
    check_name(key, name).and_then(|()| Way::check_is_queue(name))
}

pub(crate) fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let hint = trommel_message::internal::did_you_mean(name, known);
    error(Reason::UNKNOWN_OBJECT_NAME, format!("there is no {kind} {}{hint}", Quoted(name)))
}

/// Gives a definition the hidden `at`, and builders for its optional fields.
macro_rules! builders {
    ($($field:ident: $type:ty),*) => {
        $(
            #[doc = concat!("Sets `", stringify!($field), "`.")]
            #[must_use]
            pub fn $field(mut self, $field: impl Into<$type>) -> Self {
                self.$field = Some($field.into());
                self
            }
        )*

        #[doc(hidden)]
        #[must_use]
        pub fn at(mut self, place: trommel_definitions::internal::Place) -> Self {
            self.place = place;
            self
        }
    };
}
pub(crate) use builders;

/// Gives a definition that has a selector the builder for its `allow`.
macro_rules! allow_builder {
    () => {
        /// Adds to `allow`.
        #[must_use]
        pub fn allow(mut self, code: impl Into<String>) -> Self {
            self.allow.push(code.into());
            self
        }
    };
}
pub(crate) use allow_builder;

/// How many earlier selectors each is compared with, in search of one that shadows it.
pub(crate) const MOST_RIVALS: usize = 256;
