//! DFDL's expressions: the part of XPath that schemas use to test and to compute.
//!
//! `syntax` reads one and checks its types, `path` finds the elements that it names, `functions`
//! lists what can be called, and `evaluate` computes it for a body.

mod evaluate;
mod functions;
mod path;
mod syntax;

pub(super) use self::evaluate::Value;
use self::functions::Function;
use self::path::Reference;
pub(super) use self::syntax::{Surroundings, parse};
use super::numbers::NumberType;
use crate::number::Number;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    Text,
    Bytes,
    Number,
    Boolean,
}

impl Type {
    pub fn noun(self) -> &'static str {
        ["a string", "a hexBinary", "a number", "a boolean"][self as usize]
    }
}

pub(super) struct Expression {
    pub result: Type,
    operation: Operation,
    /// How many calls lie within each other in it.
    depth: usize,
}

enum Operation {
    Text(String),
    Number(Number),
    Boolean(bool),
    /// Whichever of these namesakes is there.
    Element(Vec<Reference>),
    /// How often they are there.
    Count(Vec<Reference>),
    Variable(usize),
    Call(Function, Vec<Expression>),
}

/// What is wrong with an expression. It goes on from the property and its value.
pub(super) type Checked<T> = Result<T, String>;

impl Expression {
    /// Evaluating and dropping it recurse.
    const DEEPEST: usize = 64;

    fn leaf(result: Type, operation: Operation) -> Expression {
        Expression { result, operation, depth: 0 }
    }

    pub fn text(text: &str) -> Expression {
        Expression::leaf(Type::Text, Operation::Text(text.to_owned()))
    }

    fn call(result: Type, function: Function, arguments: Vec<Expression>) -> Checked<Expression> {
        let depth = arguments.iter().map(|it| it.depth + 1).max().unwrap_or(0);
        let call = Expression { result, operation: Operation::Call(function, arguments), depth };
        (depth <= Expression::DEEPEST).then_some(call).ok_or_else(too_deep)
    }

    /// Its text, if it is a literal.
    pub fn constant(&self) -> Option<String> {
        match &self.operation {
            Operation::Text(text) => Some(text.clone()),
            Operation::Number(number) => Some(number.plain().to_string()),
            Operation::Boolean(truth) => Some(truth.to_string()),
            _ => None,
        }
    }

    pub fn variable(&self) -> Option<usize> {
        if let Operation::Variable(number) = self.operation { Some(number) } else { None }
    }

    /// As XPath's constructor of that type converts it. A literal is converted at once.
    pub fn cast(self, to: Type, range: Option<NumberType>) -> Checked<Expression> {
        let refuse = || format!("has {}, which is not {}", self.result.noun(), to.noun());
        let operation = match (&self.operation, self.result, to) {
            _ if self.result == to && range.is_none() => return Ok(self),
            (Operation::Text(text), _, Type::Number) if range.is_none() => {
                Operation::Number(Number::parse(text.trim().as_bytes()).ok_or_else(refuse)?)
            }
            (Operation::Text(text), _, Type::Boolean) => {
                Operation::Boolean(evaluate::truth_of(text.as_bytes()).ok_or_else(refuse)?)
            }
            (_, Type::Bytes, Type::Number | Type::Boolean)
            | (_, Type::Number | Type::Boolean, Type::Bytes) => return Err(refuse()),
            _ => return Expression::call(to, Function::Cast(to, range), vec![self]),
        };
        Ok(Expression::leaf(to, operation))
    }

    /// Only a literal may be of another type.
    pub fn of_type(self, wanted: Type) -> Checked<Expression> {
        match self.result == wanted || self.constant().is_some() {
            true => self.cast(wanted, None),
            false => Err(format!("has {} where {} is needed", self.result.noun(), wanted.noun())),
        }
    }

    /// Whether it reads only elements with lower tags, and no variable.
    pub fn reads_only_before(&self, tag: u32) -> bool {
        match &self.operation {
            Operation::Element(all) | Operation::Count(all) => all.iter().all(|it| it.target < tag),
            Operation::Call(_, arguments) => arguments.iter().all(|it| it.reads_only_before(tag)),
            other => !matches!(other, Operation::Variable(_)),
        }
    }
}

fn too_deep() -> String {
    format!("nests more than {} deep", Expression::DEEPEST)
}
