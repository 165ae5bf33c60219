//! DFDL's expressions, as far as the subset goes.

use super::grammar::{Named, Reference};

pub(super) enum Expression {
    /// Also a property that is no expression.
    Literal(String),
    /// The local name of one of DFDL's own.
    Variable(String),
    Path(Path),
    Equals(Path, String),
}

pub(super) struct Path {
    is_absolute: bool,
    /// Without their prefixes.
    steps: Vec<String>,
}

fn literal(text: &str) -> Option<String> {
    match text.chars().next()? {
        quote @ ('\'' | '"') => {
            let (inside, doubled) = (text[1..].strip_suffix(quote)?, format!("{quote}{quote}"));
            let is_one_literal = !inside.replace(&doubled, "").contains(quote);
            is_one_literal.then(|| inside.replace(&doubled, &text[..1]))
        }
        _ => match text.rsplit(':').next()? {
            truth @ ("true()" | "false()") if text.len() <= "fn:false()".len() => {
                Some(truth.replace("()", ""))
            }
            _ => crate::number::Number::parse(text.as_bytes()).map(|_| text.to_owned()),
        },
    }
}

fn path(text: &str) -> Option<Path> {
    let step = |step: &str| {
        let local = step.split_once(':').map_or(step, |(_, local)| local);
        let is_name = local.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && step.chars().all(|c| c.is_alphanumeric() || "_-.:".contains(c));
        (is_name || matches!(step, "." | "..")).then(|| local.to_owned())
    };
    let steps = text.strip_prefix('/').unwrap_or(text).split('/').map(str::trim).map(step);
    Some(Path { is_absolute: text.starts_with('/'), steps: steps.collect::<Option<_>>()? })
}

pub(super) fn parse(text: &str) -> Option<Expression> {
    if text.starts_with("{{") {
        return Some(Expression::Literal(text[1..].to_owned()));
    }
    let Some(inside) = text.trim().strip_prefix('{') else {
        return Some(Expression::Literal(text.to_owned()));
    };
    let inside = inside.strip_suffix('}')?.trim();
    if let Some(name) = inside.strip_prefix("$dfdl:") {
        return Some(Expression::Variable(name.to_owned()));
    }
    let equals = || {
        let (left, right) = inside.split_once(char::is_whitespace)?;
        let right = right.trim_start().strip_prefix("eq")?.trim_start();
        Some(Expression::Equals(path(left)?, literal(right)?))
    };
    literal(inside)
        .map(Expression::Literal)
        .or_else(equals)
        .or_else(|| path(inside).map(Expression::Path))
}

impl Path {
    /// `elements` are those so far, and `context` is one of them. The error goes on from the property.
    pub fn resolve(&self, elements: &[Named], context: u32) -> Result<Reference, &'static str> {
        let parent = |tag: u32| elements[tag as usize].parent;
        let encloses = |outer: u32| {
            std::iter::successors(Some(context), |&tag| parent(tag)).any(|tag| tag == outer)
        };
        let mut at = Some(context).filter(|_| !self.is_absolute);
        for step in &self.steps {
            at = match step.as_str() {
                "." => at,
                ".." => parent(at.ok_or("leads above the root")?),
                name => {
                    let is_it =
                        |(_, element): &(u32, &Named)| element.parent == at && element.name == name;
                    let mut found = (0..).zip(elements).filter(is_it);
                    let (tag, element) =
                        found.next().ok_or("does not lead to an earlier element")?;
                    if found.next().is_some() {
                        return Err("leads to several elements, which is not supported");
                    } else if element.repeats && !encloses(tag) {
                        return Err("leads through an array, which is not supported");
                    }
                    Some(tag)
                }
            };
        }
        let target = at.filter(|&tag| elements[tag as usize].is_number.is_some());
        let target = target.ok_or("does not lead to a simple element")?;
        let within =
            std::iter::successors(Some(target), |&tag| parent(tag)).find(|&tag| encloses(tag));
        Ok(Reference { target, within: within.unwrap_or(0) })
    }
}
