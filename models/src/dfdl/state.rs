//! What parsing one body remembers beside its tree, and can go back in.

use trommel_message::ContentError;
use trommel_message::internal::Shrink;
use trommel_message::internal::model::Span;

use super::expression::Value;
use super::failure::Step;
use super::grammar::{Assignment, Computed};
use super::literal::{Pattern, Piece};
use super::parse::Parser;

/// A variable's value and, if that is text, what it means as a delimiter.
type Variable = Option<(Value, Option<Pattern>)>;

/// Its memory is kept from body to body.
#[derive(Default)]
pub(super) struct State {
    /// The last node of each element. What an earlier body left names no node with that tag.
    pub nodes: Vec<u32>,
    /// Of expressions' values.
    pub texts: Vec<u8>,
    /// Of the patterns that expressions gave.
    pub pieces: Vec<Piece>,
    variables: Vec<Variable>,
    /// What variables were before they were set.
    history: Vec<(usize, Variable)>,
}

/// How far the tree and the state have come.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub tree: [usize; 3],
    texts: usize,
    pieces: usize,
    history: usize,
}

impl State {
    pub fn start(&mut self, elements: usize, variables: usize) {
        if self.nodes.len() < elements {
            self.nodes.resize(elements, u32::MAX);
        }
        self.texts.clear_and_shrink();
        self.pieces.clear_and_shrink();
        self.history.clear_and_shrink();
        self.variables.clear();
        self.variables.resize(variables, None);
    }

    pub fn add_text(&mut self, text: &[u8]) -> Value {
        self.texts.extend_from_slice(text);
        Value::Text(Span::of(self.texts.len() - text.len()..self.texts.len()))
    }

    pub fn variable(&self, number: usize) -> Option<Value> {
        Some(self.variables[number]?.0)
    }

    fn pattern(&mut self, value: Value) -> Option<Pattern> {
        let Value::Text(span) = value else { return None };
        Pattern::of_value(&String::from_utf8_lossy(&self.texts[span.range()]), &mut self.pieces)
    }
}

impl Parser<'_, '_> {
    #[inline]
    pub fn mark(&self) -> Mark {
        let State { texts, pieces, history, .. } = &*self.state;
        let tree = self.out.checkpoint();
        Mark { tree, texts: texts.len(), pieces: pieces.len(), history: history.len() }
    }

    #[inline]
    pub fn rewind(&mut self, mark: Mark) {
        let State { texts, pieces, history, variables, .. } = &mut *self.state;
        self.out.rewind(mark.tree);
        texts.truncate(mark.texts);
        pieces.truncate(mark.pieces);
        while history.len() > mark.history
            && let Some((number, before)) = history.pop()
        {
            variables[number] = before;
        }
    }

    /// Counts the texts from `start` on as work, and holds the state in proportion to the body.
    pub fn charge_for_texts(&mut self, start: usize) -> Step {
        let State { texts, pieces, history, .. } = &*self.state;
        let most = (1 << 20) + 2 * self.bytes.len();
        if texts.len() + pieces.len() + history.len() > most {
            return Err(ContentError::broken_body(format!(
                "the schema's expressions hold more than {most} bytes"
            ))
            .into());
        }
        self.spend(texts.len().saturating_sub(start) as u64 / 16)
    }

    pub fn assign(&mut self, assignments: &[Assignment], tag: u32) -> Step {
        for Assignment { variable, value } in assignments {
            let (value, before) = (self.evaluate(value, tag)?, self.state.pieces.len());
            let new = Some((value, self.state.pattern(value)));
            let old = std::mem::replace(&mut self.state.variables[*variable], new);
            self.state.history.push((*variable, old));
            self.spend((self.state.pieces.len() - before) as u64)?;
        }
        Ok(())
    }

    /// `None` if it is empty.
    #[inline]
    pub fn pattern(&mut self, source: &Computed, tag: u32) -> Step<Option<Pattern>> {
        let expression = match source {
            Computed::Constant(pattern) => return Ok(Some(*pattern)),
            Computed::By(expression) => expression,
        };
        match expression.variable().and_then(|number| self.state.variables[number]) {
            Some((_, pattern)) => Ok(pattern),
            None => self.with_value(expression, tag, |parser, value| {
                let before = parser.state.pieces.len();
                let pattern = parser.state.pattern(value);
                parser.spend((parser.state.pieces.len() - before) as u64).map(|()| pattern)
            }),
        }
    }

    #[inline]
    pub fn pieces(&self, pattern: Pattern) -> &[Piece] {
        pattern.pieces(&self.grammar.pieces, &self.state.pieces)
    }
}
