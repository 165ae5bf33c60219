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
use crate::expr::{ExprNode, Span};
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
        Parser::new(text, dialect, options)
            .selector()
            .map_err(|error| (dialect, blame_hyphen(text, error)))
    };
    let rank = |error: &SyntaxError| (error.reached, error.hint.is_some());
    match dialect {
        Some(dialect) => attempt(dialect),
        None => attempt(Dialect::Sql92).or_else(|first| {
            attempt(Dialect::Esql)
                .map_err(|second| if rank(&second.1) > rank(&first.1) { second } else { first })
        }),
    }
}

pub(crate) const HYPHEN_HINT: &str = "a name with a hyphen needs double quotes, as in \
    Body.Order.\"ship-to\"; for a subtraction, put spaces around the minus";

/// What follows the hyphen of a name can fail in many ways, none of which points to the cause.
fn blame_hyphen(text: &str, error: Box<SyntaxError>) -> Box<SyntaxError> {
    let is_in_path = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '-');
    let (before, after) = text.split_at(text.floor_char_boundary(error.span.range().start));
    let start = before.trim_end_matches(is_in_path).len();
    let path = &text[start..text.len() - after.trim_start_matches(is_in_path).len()];
    let is_joined = |(left, right): (&str, &str)| {
        left.ends_with(char::is_alphanumeric) && right.starts_with(char::is_alphabetic)
    };
    let is_cause = after.starts_with(is_in_path)
        && path.starts_with(char::is_alphabetic)
        && path.split_once('-').is_some_and(is_joined);
    if is_cause { error.hint(HYPHEN_HINT) } else { error }
}
