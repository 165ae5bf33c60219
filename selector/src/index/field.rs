//! What the index reads from a message. Selectors that read the same thing share one [`Field`].

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use trommel_message::internal::{hash_bytes, is_body_name};

use crate::Dialect;
use crate::expr::{Expr, ExprNode, Source};
use crate::path::{Filter, Index, Name, Path, Space, Start, Step, TypeName};
use crate::syntax::print::Printer;
use crate::value::Value;

pub(super) struct Field {
    /// Canonical text: equal for fields that read the same.
    key: Box<str>,
    hash: u64,
    pub origin: Origin,
}

pub(super) enum Origin {
    Property(Box<[u8]>),
    Body(PlainPath),
    /// Left to the evaluator. With `loops` it has a value for each combination of their members.
    Evaluated {
        loops: Box<[Source]>,
        value: ExprNode,
    },
    /// Likewise, for a sum of terms with factors. It is known only within its rounding, and so has
    /// every code that it might have.
    Sum {
        loops: Box<[Source]>,
        terms: Box<[(ExprNode, f64)]>,
        has_sharp_bounds: bool,
    },
}

/// A path of plain names into the body, if the body answers to `domain`.
#[derive(Clone)]
pub(super) struct PlainPath {
    pub domain: Option<Box<[u8]>>,
    pub steps: Vec<PlainStep>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct PlainStep {
    pub name: Box<[u8]>,
    /// `None` for any.
    space: Option<Box<[u8]>>,
    field_type: Option<&'static TypeName>,
    /// Which of the children that it selects, from 1, or [`PlainStep::EVERY`].
    pub position: u32,
}

impl PlainStep {
    pub const EVERY: u32 = 0;

    /// The steps of a path, or of a list, whose last step takes every member.
    fn all_of(path: &Path, is_list: bool) -> Option<Vec<PlainStep>> {
        let steps: Vec<_> = path.steps.iter().map(PlainStep::of).collect::<Option<_>>()?;
        let first_list = steps.iter().position(|step| step.position == PlainStep::EVERY);
        let wanted = if is_list { Some(steps.len().checked_sub(1)?) } else { None };
        (first_list == wanted).then_some(steps)
    }

    fn of(step: &Step) -> Option<PlainStep> {
        let space = match &step.space {
            Space::Unstated => Some(Box::default()),
            Space::Stated(Name::Any) => None,
            Space::Stated(space) => Some(space.fixed()?.as_bytes().into()),
        };
        let position = match &step.index {
            Index::Unstated => 1,
            Index::All => PlainStep::EVERY,
            Index::Nth { from_end: false, position }
                if let Some(&Value::Integer(position @ 1..)) = position.literal() =>
            {
                position.try_into().ok()?
            }
            _ => return None,
        };
        Some(PlainStep {
            name: step.name.fixed()?.as_bytes().into(),
            space,
            field_type: step.field_type,
            position,
        })
    }

    #[inline]
    pub fn filter(&self) -> Filter<'_> {
        Filter { field_type: self.field_type, space: self.space.as_deref(), name: Some(&self.name) }
    }
}

impl PlainPath {
    /// Reading one recurses once a step.
    const LONGEST: usize = 24;

    /// If each loop but the first, and then the value, starts from the member of the loop before.
    pub fn of(loops: &[Source], value: &ExprNode) -> Option<PlainPath> {
        let mut plain = PlainPath { domain: None, steps: Vec::new() };
        for (number, node) in loops.iter().map(|source| &source.list).chain([value]).enumerate() {
            let Expr::Path(path) = &node.expr else { return None };
            let mut steps = PlainStep::all_of(path, number < loops.len())?.into_iter();
            match (number, &path.start) {
                (0, Start::Body) | (1.., Start::Alias { depth: 0, .. }) => {}
                (0, Start::Root) => {
                    let top = steps.next()?;
                    let is_plain = top.position == 1
                        && top.field_type.is_none()
                        && top.space.as_ref().is_none_or(|space| space.is_empty());
                    plain.domain = Some(Some(top.name).filter(|it| is_plain && is_body_name(it))?);
                }
                _ => return None,
            }
            plain.steps.extend(steps);
        }
        (plain.steps.len() <= PlainPath::LONGEST).then_some(plain)
    }
}

/// The fields that this thread made last, so that a million selectors do not each hold a copy.
struct Recent {
    fields: Vec<Option<Arc<Field>>>,
    key: String,
}

thread_local! {
    static RECENT: RefCell<Recent> = const { RefCell::new(Recent { fields: Vec::new(), key: String::new() }) };
}

impl Field {
    const RECENT_SLOTS: usize = 1024;
    const LONGEST_KEY: usize = 2048;

    /// `None` if it is too large to copy.
    pub fn of(loops: &[&Source], value: &ExprNode, dialect: Dialect) -> Option<Arc<Field>> {
        if value.is_deep() || loops.iter().any(|source| source.list.is_deep()) {
            return None;
        }
        let shared = RECENT.try_with(|recent| {
            let Recent { fields, key } = &mut *recent.borrow_mut();
            key.clear();
            key.shrink_to(Field::LONGEST_KEY);
            let mut printer = Printer::new(key, dialect);
            printer.writes_key = true;
            printer.put(if dialect == Dialect::Esql { "e" } else { "s" });
            loops.iter().for_each(|source| _ = printer.node(&source.list).put(";"));
            printer.node(value);
            (key.len() <= Field::LONGEST_KEY)
                .then(|| Field::shared(fields, key, || Field::origin(loops, value)))
        });
        shared.ok()?
    }

    fn origin(loops: &[&Source], value: &ExprNode) -> Origin {
        let plain = match &value.expr {
            Expr::Property(name) if loops.is_empty() => {
                Some(Origin::Property(name.as_bytes().into()))
            }
            Expr::Path(_) if loops.is_empty() => PlainPath::of(&[], value).map(Origin::Body),
            _ => None,
        };
        plain.unwrap_or_else(|| Origin::Evaluated {
            loops: loops.iter().copied().cloned().collect(),
            value: value.clone(),
        })
    }

    /// Each term comes with its own field and its factor.
    pub fn sum<'t>(
        loops: &[&Source],
        terms: impl Iterator<Item = (&'t Field, &'t ExprNode, f64)> + Clone,
        has_sharp_bounds: bool,
    ) -> Arc<Field> {
        let spelt = |(field, _, factor): (&Field, _, f64)| {
            format!("+{factor}*{}:{}", field.key.len(), field.key)
        };
        let mut key: String = terms.clone().map(spelt).collect();
        key.extend(has_sharp_bounds.then_some('='));
        let origin = || Origin::Sum {
            loops: loops.iter().copied().cloned().collect(),
            terms: terms.clone().map(|(_, term, factor)| (term.clone(), factor)).collect(),
            has_sharp_bounds,
        };
        let shared =
            RECENT.try_with(|recent| Field::shared(&mut recent.borrow_mut().fields, &key, origin));
        shared.unwrap_or_else(|_| Field::shared(&mut Vec::new(), &key, origin))
    }

    fn shared(
        recent: &mut Vec<Option<Arc<Field>>>,
        key: &str,
        origin: impl FnOnce() -> Origin,
    ) -> Arc<Field> {
        recent.resize(Field::RECENT_SLOTS, None);
        // Two slots to choose from, so that two busy fields do not keep evicting each other.
        let hash = hash_bytes(key.as_bytes());
        let slots = &mut recent[hash as usize % (Field::RECENT_SLOTS - 1)..][..2];
        if let Some(known) = slots.iter().flatten().find(|known| *known.key == *key) {
            return known.clone();
        }
        let field = Arc::new(Field { key: key.into(), hash, origin: origin() });
        slots[usize::from(slots[0].is_some() && (slots[1].is_none() || hash >> 63 == 1))] =
            Some(field.clone());
        field
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn is_evaluated(&self) -> bool {
        matches!(self.origin, Origin::Evaluated { .. } | Origin::Sum { .. })
    }

    pub fn has_many_values(&self) -> bool {
        match &self.origin {
            Origin::Evaluated { loops, .. } => !loops.is_empty(),
            origin => matches!(origin, Origin::Sum { .. }),
        }
    }
}

impl PartialEq for Field {
    #[inline]
    fn eq(&self, other: &Field) -> bool {
        std::ptr::eq(self, other) || self.key == other.key
    }
}

impl Eq for Field {}

impl Hash for Field {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.hash);
    }
}
