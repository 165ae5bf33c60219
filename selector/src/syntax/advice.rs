//! What to write instead, where the grammar's own error would mislead.

use crate::error::SyntaxError;
use crate::expr::Span;

pub(crate) const HYPHEN_HINT: &str = "a name with a hyphen needs double quotes, as in \
    Body.Order.\"ship-to\"; for a subtraction, put spaces around the minus";

/// App Connect's functions that need a message flow, or would run text as code.
pub(super) fn instead_of_function(name: &str) -> Option<&'static str> {
    Some(match name.to_ascii_uppercase().as_str() {
        "LASTMOVE" => "to test that a field is there, write EXISTS(path[])",
        "ASBITSTREAM" | "BITSTREAM" => {
            "test the fields themselves; with the domain `blob`, Root.BLOB.BLOB is the body's bytes"
        }
        "SAMEFIELD" => "compare the fields' values, or their FIELDNAME",
        "EVAL" => "write the expression itself; a computed name goes in braces, as in Body.{name}",
        "PASSTHRU" => "a filter reads no database; put the values in a list, and write IN $name",
        "SLEEP" => "remove it",
        _ => return None,
    })
}

pub(super) fn advise(text: &str, error: Box<SyntaxError>) -> Box<SyntaxError> {
    blame_statement(text).unwrap_or_else(|| blame_flow_name(text, blame_hyphen(text, error)))
}

/// For a text that has failed to parse, and is a statement or a clause around a condition.
fn blame_statement(text: &str) -> Option<Box<SyntaxError>> {
    const STARTS: [&str; 10] =
        ["RETURN", "IF", "ELSEIF", "WHILE", "WHERE", "SET", "DECLARE", "CREATE", "BEGIN", "CALL"];
    let trimmed = text.trim_start();
    let length = trimmed.find(|c: char| c.is_whitespace() || c == '(')?;
    let (word, rest) = (&trimmed[..length], trimmed[length..].trim_start());
    // A property may have such a name, and then an operator follows.
    let next = rest.split_whitespace().next().unwrap_or("");
    let is_operator = rest.starts_with(['=', '<', '>', '+', '-', '*', '/', '|'])
        || ["IS", "IN", "LIKE", "BETWEEN", "AND", "OR"]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(next));
    if is_operator || !STARTS.iter().any(|start| start.eq_ignore_ascii_case(word)) {
        return None;
    }
    let start = (text.len() - trimmed.len()) as u32;
    let span = Span { start, end: start + length as u32 };
    let text = format!("a filter is one condition, and has no {word}");
    Some(
        Box::new(SyntaxError { span, reached: start, text, hint: None, wants_esql: false })
            .hint("give only the condition"),
    )
}

fn blame_flow_name(text: &str, error: Box<SyntaxError>) -> Box<SyntaxError> {
    let place = text.get(error.span.range()).unwrap_or("");
    let meant = [("InputRoot", "Root"), ("InputBody", "Body"), ("OutputRoot", "Root")];
    match meant.iter().find(|(name, _)| place.contains(name)) {
        Some((name, meant))
            if !error.hint.as_ref().is_some_and(|hint| hint.contains("did you mean")) =>
        {
            error.hint(format!("write {meant} for {name}"))
        }
        _ if error.hint.is_none() && place.starts_with(';') => {
            error.hint("give only the condition, without `;`")
        }
        _ => error,
    }
}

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
