//! Interning the paths and the costly expressions of a selector that has just been parsed.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use trommel_message::internal::hash_bytes;

use super::{PathStep, SharedPath};
use crate::Dialect;
use crate::expr::{Class, Expr, ExprNode, Special, with_stack};
use crate::interner::Interner;
use crate::path::{Path, Start};
use crate::syntax::print::Printer;

/// An expression whose value is the same wherever it stands, given the row.
#[derive(Debug)]
pub(crate) struct SharedExpr {
    pub id: u64,
    key: Box<str>,
    /// Whether anybody is likely to ask for its value twice.
    is_repeated: AtomicBool,
}

static EXPRESSIONS: Interner<SharedExpr> = Interner::new();

impl SharedExpr {
    fn of(key: &str, is_repeated: bool) -> Arc<SharedExpr> {
        let mut is_new = false;
        let shared = EXPRESSIONS.get(
            hash_bytes(key.as_bytes()),
            |known| *known.key == *key,
            || {
                is_new = true;
                SharedExpr { id: EXPRESSIONS.new_id(), key: key.into(), is_repeated: false.into() }
            },
        );
        if (is_repeated || !is_new) && !shared.is_repeated() {
            shared.is_repeated.store(true, Relaxed);
        }
        shared
    }

    #[inline]
    pub fn is_repeated(&self) -> bool {
        self.is_repeated.load(Relaxed)
    }
}

/// A loop over a shared list. The members of other loops have no rows.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    /// The list's id.
    pub list: u64,
    /// The depth of the loop in whose member the list lies.
    outer: Option<usize>,
}

impl Link {
    pub fn of(list: &ExprNode) -> Option<Link> {
        let path = list.path()?;
        Some(Link { list: path.shared_list()?.id, outer: path.alias_depth() })
    }
}

/// Which members of the loops around it an expression's value depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dependence {
    None,
    /// The member at this depth, and those that it lies in. Its row tells them all.
    Row(u8),
    /// Members that have no rows, or that lie in different lists.
    Mixed,
}

impl Dependence {
    /// `loops` has the outermost first. No node is deep.
    pub fn of<'n>(
        nodes: impl IntoIterator<Item = &'n ExprNode>,
        loops: &[Option<Link>],
    ) -> Dependence {
        if loops.is_empty() {
            return Dependence::None;
        }
        let mut depths = 0;
        nodes.into_iter().for_each(|node| add_outer_aliases(node, 0, &mut depths));
        if depths == 0 {
            return Dependence::None;
        }
        let nearest = depths.trailing_zeros() as u8;
        match Dependence::chain(nearest, loops) {
            Some(chain) if depths & !chain == 0 => Dependence::Row(nearest),
            _ => Dependence::Mixed,
        }
    }

    /// A bit for the loop at this depth, and for each that it lies in.
    pub fn chain(depth: u8, loops: &[Option<Link>]) -> Option<u64> {
        let (mut depth, mut chain) = (usize::from(depth), 0);
        while depth < FARTHEST {
            chain |= 1 << depth;
            let Some(further) = (*loops.iter().nth_back(depth)?)?.outer else { return Some(chain) };
            depth += 1 + further;
        }
        None
    }
}

/// This bit stands for every alias from there on.
const FARTHEST: usize = 63;

/// Sets a bit for the depth of each alias that `node` reads, but for the innermost `declared`.
fn add_outer_aliases(node: &ExprNode, declared: usize, depths: &mut u64) {
    if let Expr::Path(path) = &node.expr
        && let Some(depth) = path.alias_depth().and_then(|depth| depth.checked_sub(declared))
    {
        *depths |= 1 << depth.min(FARTHEST);
    }
    let (sources, mut number) = (node.expr.sources().len(), 0);
    node.expr.for_each_child(&mut |child| {
        add_outer_aliases(child, declared + sources.min(number), depths);
        number += 1;
    });
}

/// Calls `then` with a text that is equal only for expressions that read the same. `None` if it is
/// too long to keep. `loops` are those around an expression whose value one row tells.
pub(crate) fn with_key<'p, T>(
    nodes: impl IntoIterator<Item = &'p ExprNode>,
    dialect: Dialect,
    loops: Option<&[Option<Link>]>,
    then: impl FnOnce(&str) -> T,
) -> Option<T> {
    const LONGEST: usize = 2048;
    thread_local!(static KEY: RefCell<String> = const { RefCell::new(String::new()) });
    let mut key = KEY.try_with(RefCell::take).unwrap_or_default();
    key.clear();
    key.push(if dialect == Dialect::Esql { 'e' } else { 's' });
    let mut printer = Printer::for_key(&mut key, dialect, loops);
    nodes.into_iter().for_each(|node| _ = printer.node(node).put(";"));
    let result = (key.len() <= LONGEST).then(|| then(&key))?;
    _ = KEY.try_with(|kept| kept.replace(key));
    Some(result)
}

/// For a tree of ESQL. SQL92 has no paths, and nothing that costs more than looking it up.
pub(crate) fn share(tree: &mut ExprNode) {
    Sharing::default().visit(tree);
}

/// The loops around the node that is being visited.
#[derive(Default)]
struct Sharing {
    links: Vec<Option<Link>>,
    lists: Vec<Option<Arc<SharedPath>>>,
}

impl Sharing {
    fn visit(&mut self, node: &mut ExprNode) {
        let (outer, sources) = (self.links.len(), node.expr.sources().len());
        with_stack(node.is_deep(), || {
            node.expr.for_each_child_mut(&mut |child| {
                self.visit(child);
                if self.links.len() < outer + sources {
                    self.links.push(Link::of(child));
                    self.lists.push(child.path().and_then(Path::shared_list).cloned());
                }
            })
        });
        self.links.truncate(outer);
        self.lists.truncate(outer);
        if let Expr::Path(path) = &mut node.expr {
            path.shared = self.path(path);
        }
        if is_costly(node) && !node.is_deep() && reads_only_what_is_settled(node) {
            self.expression(node);
        }
    }

    fn path(&self, path: &Path) -> Option<Arc<SharedPath>> {
        let mut steps = Vec::with_capacity(1 + path.steps.len());
        steps.extend((path.start == Start::Body).then_some(PathStep::BODY));
        for step in &path.steps {
            steps.push(PathStep::of(step)?);
        }
        let base = match path.start {
            Start::Alias { depth, .. } => Some(self.lists.iter().nth_back(depth)?.as_ref()?),
            Start::Body => None,
            Start::Root => {
                steps.first().filter(|top| top.position == 1)?.filter.name?;
                None
            }
        };
        SharedPath::of(base, &steps)
    }

    fn expression(&self, node: &mut ExprNode) {
        let (depth, loops_read) = match Dependence::of([&*node], &self.links) {
            Dependence::None => (None, 0),
            Dependence::Row(depth) => {
                (Some(depth), Dependence::chain(depth, &self.links).map_or(0, u64::count_ones))
            }
            Dependence::Mixed => return,
        };
        // A loop that it does not depend on asks for it again and again.
        let is_repeated = (loops_read as usize) < self.links.len();
        let intern = |key: &str| SharedExpr::of(key, is_repeated);
        let shared = with_key([&*node], Dialect::Esql, Some(&self.links), intern);
        (node.shared, node.row_depth) = (shared, depth);
    }
}

/// Whether computing it takes longer than looking it up.
fn is_costly(node: &ExprNode) -> bool {
    match &node.expr {
        _ if node.is_list() => false,
        Expr::Path(path) => path.shared.is_none() && !path.steps.is_empty(),
        Expr::Call(function, _) => function.returns != Class::Boolean,
        // These only pick one of their arguments.
        Expr::Special(Special::Coalesce | Special::NullIf | Special::FieldValue, _) => false,
        Expr::Special(..) | Expr::Arithmetic { .. } | Expr::Difference(..) | Expr::Case(_) => true,
        Expr::Cast(_) | Expr::Select(_) | Expr::For(_) => true,
        _ => false,
    }
}

/// A constant is not worth keeping. The topic changes once an alias has been resolved.
fn reads_only_what_is_settled(node: &ExprNode) -> bool {
    let mut reads_topic = false;
    node.walk(&mut |it| {
        reads_topic |= matches!(it.expr, Expr::Jms(jms) if jms.name == "MQTopicString")
    });
    !reads_topic && node.has_reference()
}
