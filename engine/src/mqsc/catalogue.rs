//! The objects of one kind, as `DEFINE`, `ALTER` and `DELETE` leave them.

use ahash::AHashMap;
use trommel_definitions::internal::{Place, warning};
use trommel_message::internal::{Quoted, did_you_mean};

use super::attributes::ObjectKind;
use super::syntax::{Mistake, Parameter};
use super::unknown::Unknown;
use crate::Warning;

/// MQSC folds these to upper case unless they are quoted, though case matters in them.
const TEXTS: [&str; 4] = ["TOPICSTR", "SELECTOR", "USERDATA", "PUBAPPID"];

/// A `DEFINE` or `ALTER`.
pub(super) struct Order {
    pub alters: bool,
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub place: Place,
    /// The queue manager whose dump it is from, if the script says.
    pub manager: Option<String>,
}

impl Order {
    pub fn find(&self, keyword: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|given| given.keyword == keyword)
    }
}

/// In the order of their first definition.
#[derive(Clone, Default)]
pub(super) struct Catalogue<K> {
    objects: Vec<Option<(String, K, Place)>>,
    positions: AHashMap<String, usize>,
}

impl<K: ObjectKind> Catalogue<K> {
    fn entry(&self, name: &str) -> Option<&(String, K, Place)> {
        self.objects[*self.positions.get(name)?].as_ref()
    }

    pub fn get(&self, name: &str) -> Option<&K> {
        self.entry(name).map(|(_, object, _)| object)
    }

    pub fn live(&self) -> impl Iterator<Item = &(String, K, Place)> {
        self.objects.iter().flatten().filter(|(name, ..)| name != K::TEMPLATE)
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut K> {
        self.objects.iter_mut().flatten().map(|(_, object, _)| object)
    }

    pub fn delete(&mut self, name: &str) -> Option<K> {
        self.objects[self.positions.remove(name)?].take().map(|(_, object, _)| object)
    }

    /// What the order's parameters are applied to.
    fn starting_point(&self, order: &Order) -> Result<K, Mistake> {
        let line = order.place.line.unwrap_or(1);
        let known = |name: &str| {
            let template = || (name == K::TEMPLATE).then(K::default);
            self.get(name).cloned().or_else(template).or_else(|| K::supplied(name)).ok_or_else(
                || {
                    let hint = did_you_mean(name, self.live().map(|object| &object.0));
                    (line, format!("no {} {} is defined{hint}", K::KEYWORD, Quoted(name)))
                },
            )
        };
        if order.alters {
            return known(&order.name);
        }
        if self.get(&order.name).is_some() && order.find("REPLACE").is_none() {
            let name = Quoted(&order.name);
            return Err((line, format!("{} {name} is defined already; add REPLACE", K::KEYWORD)));
        }
        known(order.find("LIKE").map_or(Ok(K::TEMPLATE), Parameter::text)?.trim_end())
    }

    /// Leaves the catalogue as it was if it fails.
    pub fn obey(&mut self, order: &Order, warnings: &mut Vec<Warning>) -> Result<(), Mistake> {
        let mut object = self.starting_point(order)?;
        let note = |code, (line, text): Mistake| warning(code, text, &order.place.on_line(line));
        let mut seen = Vec::new();
        for given in &order.parameters {
            let keyword = given.keyword.as_str();
            if K::USED.contains(&keyword) {
                if seen.contains(&keyword) {
                    return Err(given.mistake("is given twice"));
                }
                seen.push(keyword);
                let is_fixed =
                    order.alters && order.name != K::TEMPLATE && K::FIXED.contains(&keyword);
                let before = is_fixed.then(|| object.clone());
                object.set(given)?;
                if before.is_some_and(|before| before != object) {
                    return Err(given.mistake("cannot be altered"));
                }
                if given.is_folded && !given.has_false_quotes && TEXTS.contains(&keyword) {
                    let cause = format!("has no quotes, and so means {}", Quoted(given.text()?));
                    warnings.push(note("unquoted", given.mistake(&cause)));
                }
            } else if !K::HARMLESS.contains(&keyword)
                && !matches!(keyword, "REPLACE" | "NOREPLACE" | "LIKE")
            {
                let (role, known) =
                    (&format!("a keyword of {}", K::KEYWORD), [K::USED, K::HARMLESS]);
                let unknown = Unknown { code: "unknown-keyword", word: given, role, known };
                warnings.push(unknown.finding(order.manager.is_some(), &order.place));
            }
        }
        let old = self.entry(&order.name);
        let is_from_another_script = old.is_some_and(|old| old.2.file != order.place.file);
        let line = order.place.line.unwrap_or(1);
        object.follow(old.map(|old| &old.1), order).map_err(|text| (line, text))?;
        if is_from_another_script && !order.alters && old.is_some_and(|old| !old.1.agrees(&object))
        {
            let name = Quoted(&order.name);
            let text =
                format!("{} {name} replaces a different one from another script", K::KEYWORD);
            warnings.push(note("redefined", (line, text)));
        }
        let place = old.filter(|_| order.alters).map_or(&order.place, |old| &old.2).clone();
        let at = *self.positions.entry(order.name.clone()).or_insert(self.objects.len());
        self.objects.resize(self.objects.len().max(at + 1), None);
        self.objects[at] = Some((order.name.clone(), object, place));
        Ok(())
    }
}
