//! One compiled selector.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use trommel_message::Message;
use trommel_message::internal::{Needs, View};

use crate::eval::evaluate_constant;
use crate::expr::{Expr, ExprNode, Span};
use crate::index::Plan;
use crate::session::Session;
use crate::settings::DEFAULT_SETTINGS;
use crate::syntax::{parse, print};
use crate::value::Value;
use crate::{CompileError, CompileOptions, Dialect, MatchError, Scratch, Settings, Truth};

/// A compiled SQL92 selector or ESQL filter. Cloning is cheap, and threads can share it.
///
/// It displays as canonical text that compiles, with the same options, to the same selector.
#[derive(Clone)]
pub struct Selector(Arc<Compiled>);

struct Compiled {
    text: Box<str>,
    /// With the dialect that was chosen.
    options: CompileOptions,
    needs: Needs,
    plan: Plan,
    /// The largest part by far. [`compact`] drops it, and it is parsed again when needed.
    tree: OnceLock<Box<ExprNode>>,
}

impl Selector {
    /// Compiles `text` as SQL92 if it is valid as that, and else as ESQL. Blank text selects
    /// every message.
    pub fn compile(text: &str) -> Result<Selector, CompileError> {
        Selector::compile_with(text, &CompileOptions::new())
    }

    /// Compiles `text` with a chosen dialect, namespaces or limits.
    pub fn compile_with(text: &str, options: &CompileOptions) -> Result<Selector, CompileError> {
        let dialect = options.chosen_dialect();
        if text.len() > options.length_limit() {
            return Err(CompileError::too_long(
                text,
                dialect.unwrap_or(Dialect::Sql92),
                options.length_limit(),
            ));
        }
        let parsed = parse(text, dialect, options)
            .map_err(|(dialect, error)| CompileError::syntax(text, dialect, *error))?;
        Ok(Selector(Arc::new(Compiled {
            text: text.into(),
            options: options.clone().dialect(parsed.dialect),
            needs: parsed.needs,
            plan: Plan::of(&parsed.tree, parsed.dialect),
            tree: Box::new(parsed.tree).into(),
        })))
    }

    /// The text as it was given.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The dialect it was compiled as.
    pub fn dialect(&self) -> Dialect {
        self.0.options.chosen_dialect().unwrap_or(Dialect::Sql92)
    }

    /// The options it was compiled with, and the dialect that was chosen.
    pub fn options(&self) -> &CompileOptions {
        &self.0.options
    }

    /// Whether it mentions the body, which must then be well formed.
    pub fn reads_body(&self) -> bool {
        self.0.needs.body()
    }

    /// Its answer, if it reads neither the message nor the clock and its evaluation succeeds.
    pub fn constant(&self) -> Option<Truth> {
        if self.0.plan.reads_message() {
            return None;
        }
        match evaluate_constant(self.tree())? {
            Value::Boolean(value) => Some(value.into()),
            _ => Some(Truth::Unknown),
        }
    }

    /// False for one that an index must evaluate for every message.
    pub(crate) fn is_indexed(&self) -> bool {
        !self.plan().is_unfiled() || self.constant().is_some()
    }

    /// Evaluates it on a message, with the default [`Settings`].
    pub fn evaluate(
        &self,
        message: &Message<'_>,
        scratch: &mut Scratch,
    ) -> Result<Truth, MatchError> {
        self.evaluate_with(message, &DEFAULT_SETTINGS, scratch)
    }

    /// Evaluates it on a message.
    pub fn evaluate_with(
        &self,
        message: &Message<'_>,
        settings: &Settings,
        scratch: &mut Scratch,
    ) -> Result<Truth, MatchError> {
        View::admit(message, &settings.read)?;
        Session::new(message, settings, scratch).evaluate(self)
    }

    pub(crate) fn tree(&self) -> &ExprNode {
        self.0.tree.get_or_init(|| Box::new(self.parsed_again()))
    }

    /// For a rare use, after which a dropped tree stays dropped.
    pub(crate) fn with_tree<T>(&self, read: impl FnOnce(&ExprNode) -> T) -> T {
        match self.0.tree.get() {
            Some(tree) => read(tree),
            None => read(&self.parsed_again()),
        }
    }

    fn parsed_again(&self) -> ExprNode {
        // The same text and options parsed before, so the fallback is never taken.
        parse(self.text(), Some(self.dialect()), self.options()).map_or_else(
            |_| ExprNode::new(Expr::Literal(Value::Null), Span::default()),
            |parsed| parsed.tree,
        )
    }

    #[inline]
    pub(crate) fn needs(&self) -> &Needs {
        &self.0.needs
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.0.plan
    }

    /// Drops the expression tree of a selector that the index can decide without it.
    #[doc(hidden)]
    pub fn compact(mut self) -> Selector {
        if let Some(compiled) =
            Arc::get_mut(&mut self.0).filter(|compiled| !compiled.plan.needs_evaluator())
        {
            compiled.tree.take();
        }
        self
    }
}

impl FromStr for Selector {
    type Err = CompileError;

    fn from_str(text: &str) -> Result<Selector, CompileError> {
        Selector::compile(text)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&print::to_text(self.tree(), self.dialect()))
    }
}

impl fmt::Debug for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Selector({}: {:?})", self.dialect(), self.text())
    }
}

/// Two selectors are equal if they compiled to the same expression, however they were spelt.
impl PartialEq for Selector {
    fn eq(&self, other: &Selector) -> bool {
        self.dialect() == other.dialect() && self.tree() == other.tree()
    }
}
