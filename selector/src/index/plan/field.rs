//! What the index reads from a message. Selectors that read the same thing share one [`Field`].

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use trommel_message::internal::hash_bytes;

use super::linear::Form;
use crate::Dialect;
use crate::expr::{Expr, ExprNode, LoopSource, Span};
use crate::interner::{Interner, hash_id};
use crate::known::{Dependence, Link, SharedPath, with_key};
use crate::value::Value;

pub(crate) struct Field {
    /// Canonical text: equal for fields that read the same. Empty for a path.
    key: Box<str>,
    pub origin: Origin,
    /// It has a value for each combination of their members. A path needs none.
    pub loops: Box<[LoopSource]>,
    /// On those loops.
    pub dependence: Dependence,
}

pub(crate) enum Origin {
    Property(Box<[u8]>),
    /// It has no value for a member that lacks the path.
    Path(Arc<SharedPath>),
    /// Left to the evaluator.
    Evaluated(ExprNode),
    /// Likewise, for a sum of terms with factors. It is known only within its rounding, and so has
    /// every code that it might have.
    Sum {
        terms: Box<[(ExprNode, f64)]>,
        form: Form,
    },
}

/// A field as one test sees it.
#[derive(Clone)]
pub(crate) struct Subject {
    pub field: Arc<Field>,
    /// On the loops around that test.
    pub dependence: Dependence,
}

/// The sources of the FORs and SELECTs around a test, the outermost first.
#[derive(Clone, Default)]
pub(crate) struct Loops<'t> {
    pub sources: Vec<&'t LoopSource>,
    pub links: Vec<Option<Link>>,
}

impl<'t> Loops<'t> {
    pub fn push(&mut self, source: &'t LoopSource) {
        self.sources.push(source);
        self.links.push(Link::of(&source.list));
    }

    pub fn truncate(&mut self, count: usize) {
        self.sources.truncate(count);
        self.links.truncate(count);
    }

    pub fn len(&self) -> usize {
        self.sources.len()
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// Whether all members have rows. Finding those cannot fail.
    pub fn have_rows(&self) -> bool {
        self.links.iter().all(Option::is_some)
    }

    /// `None` if something is too deep to copy. A source that might fail makes a field depend on
    /// it, so that the field fails too.
    pub fn dependence<'n>(
        &self,
        values: impl IntoIterator<Item = &'n ExprNode> + Clone,
    ) -> Option<Dependence> {
        let is_deep = values.clone().into_iter().any(ExprNode::is_deep)
            || self.sources.iter().any(|source| source.list.is_deep());
        (!is_deep).then(|| match self.have_rows() {
            true => Dependence::of(values, &self.links),
            false => Dependence::Mixed,
        })
    }

    /// Whether the loop at this depth has a say in the value.
    pub fn counts(&self, depth: usize, dependence: Dependence) -> bool {
        match dependence {
            Dependence::None => false,
            Dependence::Row(nearest) => Dependence::chain(nearest, &self.links)
                .is_some_and(|chain| chain.checked_shr(depth as u32).unwrap_or(0) & 1 == 1),
            Dependence::Mixed => true,
        }
    }

    /// A loop without a say goes round once, which keeps the aliases' depths.
    fn copied(&self, dependence: Dependence) -> Box<[LoopSource]> {
        let once = || ExprNode::new(Expr::Literal(Value::Null), Span::default());
        let copy = |(at, source): (usize, &&LoopSource)| match self
            .counts(self.len() - 1 - at, dependence)
        {
            true => LoopSource::clone(source),
            false => LoopSource { list: once(), alias: "".into() },
        };
        let sources = self.sources.iter().filter(|_| dependence != Dependence::None);
        sources.enumerate().map(copy).collect()
    }

    /// `None` if the key is too long.
    pub fn with_key<T>(
        &self,
        (value, dependence): (&ExprNode, Dependence),
        dialect: Dialect,
        then: impl FnOnce(&str) -> T,
    ) -> Option<T> {
        let is_mixed = dependence == Dependence::Mixed;
        let sources = self.sources.iter().filter(|_| is_mixed);
        let nodes = sources.map(|source| &source.list).chain([value]);
        with_key(nodes, dialect, (!is_mixed).then_some(&self.links), then)
    }
}

static FIELDS: Interner<Field> = Interner::new();

impl Subject {
    /// `None` if it is too large to copy. With `minds_absence` it has a value for every member.
    pub fn of(
        loops: &Loops<'_>,
        value: &ExprNode,
        dialect: Dialect,
        minds_absence: bool,
    ) -> Option<Subject> {
        let dependence = loops.dependence([value])?;
        let path = value.path().filter(|path| !path.is_list()).and_then(|it| it.shared.as_ref());
        let field = match (path, dependence) {
            (Some(path), Dependence::None) => Field::of_path(path, dependence),
            (Some(path), Dependence::Row(_)) if !minds_absence => Field::of_path(path, dependence),
            _ => loops.with_key((value, dependence), dialect, |key| {
                Field::of_key(key, loops, dependence, || match &value.expr {
                    Expr::Property(name) if dependence == Dependence::None => {
                        Origin::Property(name.as_bytes().into())
                    }
                    _ => Origin::Evaluated(value.clone()),
                })
            })?,
        };
        Some(Subject { field, dependence })
    }

    /// Each term comes with its key and its factor.
    pub fn sum<'t>(
        (loops, dependence): (&Loops<'_>, Dependence),
        terms: impl Iterator<Item = (&'t str, &'t ExprNode, f64)> + Clone,
        form: Form,
    ) -> Subject {
        let spelt = |(key, _, factor): (&str, _, f64)| format!("+{factor}*{}:{key}", key.len());
        let mut key: String = terms.clone().map(spelt).collect();
        key += &format!("{form:?}");
        let origin = || Origin::Sum {
            terms: terms.map(|(_, term, factor)| (term.clone(), factor)).collect(),
            form,
        };
        Subject { field: Field::of_key(&key, loops, dependence, origin), dependence }
    }
}

impl Field {
    fn of_path(path: &Arc<SharedPath>, dependence: Dependence) -> Arc<Field> {
        let is_it = |known: &Field| matches!(&known.origin, Origin::Path(it) if it == path);
        FIELDS.get(hash_id(path.id), is_it, || Field {
            key: Box::default(),
            origin: Origin::Path(path.clone()),
            loops: Box::default(),
            dependence,
        })
    }

    fn of_key(
        key: &str,
        loops: &Loops<'_>,
        dependence: Dependence,
        origin: impl FnOnce() -> Origin,
    ) -> Arc<Field> {
        let make = || Field {
            key: key.into(),
            origin: origin(),
            loops: loops.copied(dependence),
            dependence,
        };
        FIELDS.get(hash_bytes(key.as_bytes()), |known| *known.key == *key, make)
    }

    pub fn is_evaluated(&self) -> bool {
        matches!(self.origin, Origin::Evaluated(_) | Origin::Sum { .. })
    }

    pub fn has_many_values(&self) -> bool {
        self.dependence != Dependence::None || matches!(self.origin, Origin::Sum { .. })
    }

    /// Grows with the work that reading it is likely to take.
    pub fn rank_by_cost(&self) -> (usize, u32) {
        let (mut loops, mut height) = (self.loops.len(), 0);
        if let Origin::Evaluated(value) = &self.origin {
            value.walk(&mut |node| loops += node.expr.sources().len());
            height = value.height;
        }
        (loops, height)
    }
}

/// There is one of each.
impl PartialEq for Field {
    #[inline]
    fn eq(&self, other: &Field) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Field {}

impl Hash for Field {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self, hasher);
    }
}
