//! The `[[model]]` tables of a configuration.

use std::sync::OnceLock;

use trommel_definitions::internal::{Defined, Place, error, warning};
use trommel_message::Reason;
use trommel_message::internal::Quoted;
use trommel_models::{Kind, Model, Models, Parser};

use super::text::place_of_file;
use crate::{Error, Warning};

#[derive(Clone, Default)]
pub(super) struct DefinedModels {
    all: Vec<Defined<Model>>,
    /// Their files are read once, so that all parts of an engine have the same.
    compiled: OnceLock<Result<Models, Error>>,
}

impl DefinedModels {
    pub fn add(&mut self, model: Defined<Model>) {
        self.all.push(model);
        self.compiled.take();
    }

    pub fn set_parser(&mut self, name: &str, parser: Parser) {
        if !self.all.iter().any(|model| model.value.name == name) {
            self.add(Defined::new(Model::new(name, Kind::Host), Place::default()));
        }
        for model in self.all.iter_mut().filter(|model| model.value.name == name) {
            model.value.parser = Some(parser.clone());
        }
        self.compiled.take();
    }

    pub fn has_parsers(&self) -> bool {
        self.all.iter().any(|model| model.value.parser.is_some())
    }

    pub fn compiled(&self) -> Result<Models, Error> {
        let compile = || {
            trommel_models::compile(self.all.iter().map(|model| &model.value)).map_err(|cause| {
                let in_schema = cause.file().map(|file| place_of_file(file).on_line(cause.line()));
                let place = in_schema.as_ref().unwrap_or(&self.all[cause.position()].place);
                place.mark(error(Reason::OPTIONS_ERROR, cause.text()))
            })
        };
        self.compiled.get_or_init(compile).clone()
    }

    /// A command can check and try the rest of a configuration that is meant for such a host.
    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        let lacks_parser = |model: &&Defined<Model>| {
            model.value.kind == Kind::Host && model.value.parser.is_none()
        };
        self.all.iter().filter(lacks_parser).map(|Defined { value, place, .. }| {
            let name = Quoted(&value.name);
            let text = format!(
                "this program has no parser for model {name}, so its bodies are content errors"
            );
            warning("no-parser", text, place)
        })
    }
}
