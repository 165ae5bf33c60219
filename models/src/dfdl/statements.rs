//! Compiling what a schema computes: variables, asserts, discriminators, and properties that are
//! expressions.

use trommel_message::internal::Quoted;

use super::compile::Compiler;
use super::documents::{Part, XSD};
use super::expression::{self, Expression, Surroundings, Type};
use super::grammar::{Assignment, Computed, Count, Discriminator, Statements};
use super::literal::Pattern;
use super::properties::{Properties, Setting};
use super::simple::SimpleType;
use crate::error::Loaded;

/// `None` if expressions have no such type.
fn type_of(variable: Part<'_>) -> Option<Type> {
    match variable.attribute("type").map(|name| variable.resolve(name)) {
        None => Some(Type::Text),
        Some(Ok((XSD, name))) => SimpleType::named(name)?.in_expressions(),
        Some(_) => None,
    }
}

/// What a statement has in this attribute, or else between its tags.
fn content<'d>(statement: Part<'d>, attribute: &str) -> Option<Setting<'d>> {
    // A comment may stand before it.
    let texts = statement.node.children().filter(|it| it.is_text()).filter_map(|it| it.text());
    let inside = || texts.map(str::trim).find(|text| !text.is_empty());
    Some(Setting::at(statement, statement.kind(), statement.attribute(attribute).or_else(inside)?))
}

impl<'d> Compiler<'_, 'd> {
    fn variable(&self, name: &str, user: Part<'d>) -> Result<(usize, Type), String> {
        let refuse =
            |cause: &str| format!("is not supported: the variable {} {cause}", Quoted(name));
        let number = self
            .documents
            .variable(name, user)
            .ok_or_else(|| refuse("is not defined by the schema"))?;
        let found = type_of(self.documents.variables[number]);
        Ok((number, found.ok_or_else(|| refuse("is no string, hexBinary, number or boolean"))?))
    }

    fn expression(
        &mut self,
        setting: Setting<'d>,
        context: u32,
        may_read_context: bool,
    ) -> Loaded<Expression> {
        self.count_text(setting)?;
        let variable = &|name: &str| self.variable(name, setting.part);
        let around = Surroundings { elements: &self.elements, context, may_read_context, variable };
        expression::parse(setting.text, Some(&around)).map_err(|cause| setting.error(&cause))
    }

    /// One that is needed before `context` is read.
    fn early(
        &mut self,
        setting: Setting<'d>,
        context: u32,
        wanted: Type,
    ) -> Loaded<Box<Expression>> {
        let expression = self.expression(setting, context, false)?.of_type(wanted);
        expression.map(Box::new).map_err(|cause| setting.error(&cause))
    }

    pub fn count(&mut self, setting: Setting<'d>, context: u32) -> Loaded<Count> {
        match setting.is_computed() {
            true => self.early(setting, context, Type::Number).map(Count::ValueOf),
            false => setting.number().map(Count::Constant),
        }
    }

    /// `None` if it is blank.
    pub fn computed(&mut self, setting: Setting<'d>, context: u32) -> Loaded<Option<Computed>> {
        if setting.is_computed() {
            return self.early(setting, context, Type::Text).map(|it| Some(Computed::By(it)));
        }
        let pattern = match self.patterns.get(setting.text) {
            Some(known) => *known,
            None => {
                let pattern = Pattern::new(&setting.constant()?, &mut self.pieces);
                *self
                    .patterns
                    .entry(setting.text)
                    .or_insert(pattern.map_err(|it| setting.error(&it))?)
            }
        };
        Ok(pattern.map(Computed::Constant))
    }

    pub fn defaults(&self) -> Loaded<Vec<Assignment>> {
        let mut defaults = Vec::new();
        for (variable, &part) in self.documents.variables.iter().enumerate() {
            if let Some((setting, wanted)) = content(part, "defaultValue").zip(type_of(part)) {
                let value =
                    expression::parse(setting.text, None).and_then(|it| it.cast(wanted, None));
                defaults
                    .push(Assignment { variable, value: value.map_err(|it| setting.error(&it))? });
            }
        }
        Ok(defaults)
    }

    /// `first_inside` is the tag of the first element that the term holds or is.
    pub fn statements(
        &mut self,
        properties: &Properties<'d>,
        context: u32,
        first_inside: u32,
    ) -> Loaded<Option<Box<Statements>>> {
        let mut all = None::<Box<Statements>>;
        for &part in properties.layers.iter().flat_map(|layer| &layer.statements) {
            let (kind, all) = (part.kind(), all.get_or_insert_default());
            if part.attribute("testKind").is_some_and(|kind| kind != "expression") {
                return Err(
                    part.error(format!("the `testKind` of {} must be `expression`", Quoted(kind)))
                );
            }
            let setting = content(part, if kind == "setVariable" { "value" } else { "test" });
            let setting =
                setting.ok_or_else(|| part.error(format!("{} is empty", Quoted(kind))))?;
            let (value, refuse) =
                (self.expression(setting, context, true)?, |it: String| setting.error(&it));
            if kind == "setVariable" {
                let name = part.attribute("ref").unwrap_or("").trim();
                let (variable, wanted) = self.variable(name, part).map_err(refuse)?;
                all.assignments.push(Assignment {
                    variable,
                    value: value.cast(wanted, None).map_err(refuse)?,
                });
                continue;
            }
            let test = value.of_type(Type::Boolean).map_err(refuse)?;
            if kind == "discriminator" {
                let is_constant = test.constant().is_some();
                let is_known_before = !is_constant && test.reads_only_before(first_inside);
                if all
                    .discriminator
                    .replace(Discriminator { test, is_known_before, is_constant })
                    .is_some()
                {
                    return Err(part.error("a term has at most one discriminator"));
                }
            } else if part.attribute("failureType") != Some("recoverableError") {
                let message =
                    part.attribute("message").filter(|it| !it.starts_with('{')).unwrap_or("");
                all.asserts.push((test, message[..message.floor_char_boundary(200)].to_owned()));
            }
        }
        Ok(all)
    }
}
