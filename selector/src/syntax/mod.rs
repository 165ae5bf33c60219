//! From text to the expression form, and back.

pub(crate) mod esql;
mod lexer;
mod parser;
pub(crate) mod print;
mod sql92;

use trommel_message::internal::Needs;

pub(crate) use self::lexer::is_plain_identifier;
use self::parser::Parser;
use crate::error::SyntaxError;
use crate::expr::{Node, Span};
use crate::{CompileOptions, Dialect};

pub(crate) struct Parsed {
    pub tree: Node,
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
    let attempt =
        |dialect| Parser::new(text, dialect, options).selector().map_err(|error| (dialect, error));
    let rank = |error: &SyntaxError| (error.reached, error.hint.is_some());
    match dialect {
        Some(dialect) => attempt(dialect),
        None => attempt(Dialect::Sql92).or_else(|first| {
            attempt(Dialect::Esql)
                .map_err(|second| if rank(&second.1) > rank(&first.1) { second } else { first })
        }),
    }
}
