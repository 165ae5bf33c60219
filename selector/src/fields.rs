//! The fields that a selector reads, and the value of one.

use trommel_message::internal::View;
use trommel_message::{Message, Property};

use crate::expr::{Expr, ExprNode, LoopSource, with_stack};
use crate::path::{Path, Start};
use crate::session::Session;
use crate::syntax::print::Printer;
use crate::value::{StringKind, Value};
use crate::{CompileOptions, Dialect, MatchError, Scratch, Selector, Settings};

impl Selector {
    /// The properties and paths that it reads, each once, in the order of the text. A path that
    /// starts at an alias is written from the alias's list.
    ///
    /// ```
    /// let text = "usr.region = 'EU' AND FOR ANY Body.Order.Line[] AS L (L.Qty > 5)";
    /// let fields = trommel_selector::Selector::compile(text)?.fields();
    /// assert_eq!(fields, ["region", "Body.Order.Line[]", "Body.Order.Line[].Qty"]);
    /// # Ok::<(), trommel_selector::CompileError>(())
    /// ```
    pub fn fields(&self) -> Vec<String> {
        self.with_tree(|tree| fields_of(tree, self.dialect(), Some(self.options())))
    }
}

pub(crate) fn fields_of(
    node: &ExprNode,
    dialect: Dialect,
    prefixes: Option<&CompileOptions>,
) -> Vec<String> {
    let (mut fields, mut seen) = (Vec::new(), ahash::AHashSet::new());
    walk_in_scope(node, &mut Vec::new(), &mut |node, sources| {
        let mut text = String::new();
        let printer = Printer::new(&mut text, dialect);
        let mut printer = if let Some(it) = prefixes { printer.with_prefixes(it) } else { printer };
        match &node.expr {
            Expr::Path(path) => {
                let Some(chain) = from_the_root(path, sources) else { return };
                printer.path(chain[0], chain[0].steps.len());
                chain[1..]
                    .iter()
                    .flat_map(|path| &path.steps)
                    .for_each(|step| _ = printer.put(".").step(step));
            }
            _ if node.is_reference() => _ = printer.node(node),
            _ => return,
        }
        fields.extend(seen.insert(text.clone()).then_some(text));
    });
    fields
}

/// Visits every node, parents first, with the sources whose aliases it can see.
pub(crate) fn walk_in_scope<'n>(
    node: &'n ExprNode,
    sources: &mut Vec<&'n LoopSource>,
    visit: &mut impl FnMut(&'n ExprNode, &[&'n LoopSource]),
) {
    visit(node, sources);
    let mut own = match &node.expr {
        Expr::For(quantified) => quantified.sources.iter(),
        Expr::Select(select) => select.sources.iter(),
        _ => [].iter(),
    };
    let outer = sources.len();
    with_stack(node.is_deep(), || {
        // The lists of its sources are its first children.
        node.expr.for_each_child(&mut |child| {
            walk_in_scope(child, sources, visit);
            sources.extend(own.next());
        });
    });
    sources.truncate(outer);
}

/// The paths that lead through its aliases to `path`, the outermost first. `None` if one of the
/// aliases stands for a computed list.
pub(crate) fn from_the_root<'n>(
    path: &'n Path,
    mut sources: &[&'n LoopSource],
) -> Option<Vec<&'n Path>> {
    let mut chain = vec![path];
    while let Start::Alias { depth, .. } = chain.last()?.start {
        let at = sources.len().checked_sub(depth + 1)?;
        let Expr::Path(list) = &sources[at].list.expr else { return None };
        chain.push(list);
        sources = &sources[..at];
    }
    chain.reverse();
    Some(chain)
}

impl Selector {
    /// Shows the value of a selector that is one field, or else the selector's truth. A decimal, a
    /// datetime or an interval is its text.
    #[doc(hidden)]
    pub fn read_value<T>(
        &self,
        message: &Message<'_>,
        settings: &Settings,
        scratch: &mut Scratch,
        take: impl FnOnce(Property<'_>) -> T,
    ) -> Result<T, MatchError> {
        View::admit(message, &settings.read)?;
        let session = Session::new(message, settings, scratch);
        session.view().check(self.needs()).map_err(Clone::clone)?;
        let (evaluator, tree) = (session.evaluator(self.needs()), self.tree());
        let field = if let Expr::Condition(_, operand) = &tree.expr { operand } else { tree };
        let failure = |fault: Box<_>| MatchError::evaluation(*fault, Some(self), true);
        Ok(match evaluator.value(field, None).map_err(failure)? {
            Value::Null | Value::Mismatch => take(Property::Null),
            Value::Boolean(value) => take(Property::Boolean(value)),
            Value::Integer(value) => take(Property::Integer(value)),
            Value::Float(value) => take(Property::Float(value)),
            Value::String(StringKind::Blob, bytes) => take(Property::Bytes(&bytes)),
            Value::String(_, text) => take(Property::Text(&text)),
            // These are written as a keyword, and their text in quotes.
            other => {
                take(Property::Text(other.to_string().split('\'').nth(1).unwrap_or("").as_bytes()))
            }
        })
    }
}
