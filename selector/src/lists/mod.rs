//! Named lists, which `x IN $name` looks a value up in.
//!
//! A selector holds only a list's name. The entries belong to the [`Settings`](crate::Settings), so
//! they are stored once, and can be replaced without compiling anything.

mod list;
mod search;

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use arc_swap::{ArcSwap, Guard};
use trommel_message::internal::{Quoted, StableHasher, did_you_mean};

pub use self::list::{List, ListBuilder, ListType};
use crate::diagnose::Note;
use crate::expr::{Expr, ExprNode};
use crate::syntax::is_plain_identifier;
use crate::{CompileError, Selector, SettingError};

type ByName = BTreeMap<String, List>;

/// All lists as they were at one moment.
pub(crate) type Pinned = Guard<Arc<ByName>>;

/// The lists that selectors can name. A clone shares them, and so sees every
/// [replacement](Lists::replace).
///
/// ```
/// use trommel_selector::{List, ListType, Lists, Message, Scratch, Selector, Settings};
///
/// let mut settings = Settings::default();
/// settings.lists = Lists::new([("watched", List::new(ListType::Character, ["DE02", "FR76"])?)])?;
/// let (selector, mut message) = (Selector::compile("account IN $watched")?, Message::new());
/// message.set_property("account", "FR76");
/// assert!(selector.evaluate_with(&message, &settings, &mut Scratch::new())?.is_true());
///
/// settings.lists.replace("watched", List::new(ListType::Character, ["DE02"])?)?;
/// assert!(!selector.evaluate_with(&message, &settings, &mut Scratch::new())?.is_true());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Lists(Option<Arc<ArcSwap<ByName>>>);

impl Lists {
    pub(crate) const NONE: Lists = Lists(None);

    /// Fails for a name that is given twice, or that a selector could not write.
    pub fn new(
        lists: impl IntoIterator<Item = (impl Into<String>, List)>,
    ) -> Result<Lists, SettingError> {
        let mut by_name = ByName::new();
        for (name, list) in lists {
            let name = name.into();
            Lists::check_name(&name)?;
            if by_name.insert(name.clone(), list).is_some() {
                return Err(SettingError(format!("list {}: it is defined twice", Quoted(&name))));
            }
        }
        Ok(Lists((!by_name.is_empty()).then(|| Arc::new(ArcSwap::from_pointee(by_name)))))
    }

    #[doc(hidden)]
    pub fn check_name(name: &str) -> Result<(), SettingError> {
        let rule = "a name has letters, digits and `_`, and starts with no digit";
        let refusal = || SettingError(format!("list {}: {rule}", Quoted(name)));
        is_plain_identifier(name).then_some(()).ok_or_else(refusal)
    }

    /// The list of this name as it is now.
    pub fn get(&self, name: &str) -> Result<List, SettingError> {
        self.pin().and_then(|all| all.get(name).cloned()).ok_or_else(|| {
            let hint = did_you_mean(name, self.all().keys());
            SettingError(format!("there is no list {}{hint}", Quoted(name)))
        })
    }

    /// Each list as it is now, by its name.
    pub fn all(&self) -> BTreeMap<String, List> {
        self.pin().map(|all| ByName::clone(&all)).unwrap_or_default()
    }

    /// Puts `list` in the place of the one with this name. A message is judged wholly by the old
    /// or wholly by the new, and does not wait.
    pub fn replace(&self, name: &str, list: List) -> Result<(), SettingError> {
        self.get(name)?;
        self.change(|all| _ = all.insert(name.to_owned(), list.clone()));
        Ok(())
    }

    /// Takes the entries of `other`, which has the same names, in one step.
    #[doc(hidden)]
    pub fn replace_all(&self, other: &Lists) {
        self.change(|all| all.extend(other.all()));
    }

    fn change(&self, edit: impl Fn(&mut ByName)) {
        let Some(shared) = &self.0 else { return };
        let former = shared.rcu(|all| {
            let mut all = ByName::clone(all);
            edit(&mut all);
            all
        });
        // Freeing a large list takes milliseconds, which the last message to use it should not pay.
        for _ in (0..50).take_while(|_| Arc::strong_count(&former) > 1) {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Of the names, types and entries. `None` if there is no list.
    #[doc(hidden)]
    pub fn fingerprint(&self) -> Option<u64> {
        let mut hasher = StableHasher::default();
        self.pin()?.iter().for_each(|(name, list)| (name, list.fingerprint()).hash(&mut hasher));
        Some(hasher.finish())
    }

    #[inline]
    pub(crate) fn pin(&self) -> Option<Pinned> {
        self.0.as_ref().map(|shared| shared.load())
    }
}

impl Selector {
    /// The names of the lists that it uses, in the order of the text.
    pub fn lists(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.visit_lists(|name, _| names.push(name.to_owned()));
        names
    }

    /// Fails if it names a list that is not among `lists`.
    pub fn check_lists(&self, lists: &Lists) -> Result<(), CompileError> {
        let mut first = None;
        self.visit_lists(|name, test| {
            if let (None, Err(cause)) = (&first, lists.get(name)) {
                let end = test.span.range().end;
                let start = self.text()[..end].rfind('$').unwrap_or(0);
                first = Some(Note::new(self.text(), start..end, cause.to_string(), None));
            }
        });
        first.map_or(Ok(()), |note| Err(CompileError::unknown_name(self.dialect(), note)))
    }

    fn visit_lists(&self, mut visit: impl FnMut(&str, &ExprNode)) {
        if self.text().contains('$') {
            self.with_tree(|tree| {
                tree.walk(&mut |node| {
                    if let Expr::Listed { name, .. } = &node.expr {
                        visit(name, node);
                    }
                })
            });
        }
    }
}
