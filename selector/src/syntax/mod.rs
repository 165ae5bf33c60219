//! From text to the expression form, and back.

mod advice;
pub(crate) mod esql;
mod lexer;
pub(crate) mod mq_constants;
mod mq_forms;
mod parser;
pub(crate) mod print;
mod sql92;

use trommel_message::internal::Needs;

pub(crate) use self::advice::HYPHEN_HINT;
use self::advice::advise;
pub(crate) use self::lexer::is_plain_identifier;
use self::parser::Parser;
use crate::error::SyntaxError;
use crate::expr::{ExprNode, Span};
use crate::known::share;
use crate::{CompileOptions, Dialect};

pub(crate) struct Parsed {
    pub tree: ExprNode,
    pub dialect: Dialect,
    pub needs: Needs,
    /// The strings that start with a typographic quote.
    pub typographic: Vec<Span>,
}

/// Without a dialect it tries SQL92 and then ESQL, as IBM MQ does.
pub(crate) fn parse(
    text: &str,
    dialect: Option<Dialect>,
    options: &CompileOptions,
) -> Result<Parsed, (Dialect, Box<SyntaxError>)> {
    let attempt = |dialect| {
        let parsed = Parser::new(text, dialect, options).selector();
        let mut parsed = parsed.map_err(|error| (dialect, advise(text, error)))?;
        if dialect == Dialect::Esql {
            share(&mut parsed.tree);
        }
        Ok(parsed)
    };
    let rank = |error: &SyntaxError| (error.reached, error.hint.is_some());
    match dialect {
        Some(dialect) => attempt(dialect),
        None => attempt(Dialect::Sql92).or_else(|first: (_, Box<SyntaxError>)| {
            attempt(Dialect::Esql).map_err(|second| {
                if first.1.wants_esql || rank(&second.1) > rank(&first.1) { second } else { first }
            })
        }),
    }
}
