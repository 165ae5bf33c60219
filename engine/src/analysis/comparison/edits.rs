//! What differs between the definitions of two configurations, and which of that the traffic reaches.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::inventory::Inventory;
use crate::{Engine, List};
use trommel_definitions::internal::{Kind, Taker};
use trommel_message::internal::{Escaped, Quoted};
use trommel_selector::Scratch;

use crate::analysis::Step;
use crate::analysis::reach::Reach;
use trommel_message::internal::counted;
use trommel_selector::Selector;

pub const OLD: usize = 0;
pub const NEW: usize = 1;

/// A side, and a position in its inventory.
pub type Definition = (usize, usize);

pub struct Side<'e> {
    pub engine: &'e Engine,
    pub inventory: Inventory,
    /// Only if a subscription is edited.
    reach: Option<Reach>,
}

pub struct Edits<'e> {
    pub sides: [Side<'e>; 2],
    /// How each list that differs has changed, by its name.
    pub lists: BTreeMap<String, String>,
    /// The same for each definition that differs, under both its sides.
    edits: HashMap<Definition, String>,
    /// Those that no message has reached yet: by the new side, unless they are removed.
    unreached: BTreeSet<Definition>,
    awaited: usize,
    scratch: Scratch,
}

impl<'e> Edits<'e> {
    /// If messages are `read_otherwise` and no definition differs, any selector may be affected.
    pub fn between(engines: [&'e Engine; 2], read_otherwise: bool) -> Edits<'e> {
        let sides =
            engines.map(|engine| Side { engine, inventory: Inventory::of(engine), reach: None });
        let lists = changed_lists(engines.map(|engine| engine.lists().all()));
        let (edits, unreached, awaited, scratch) = Default::default();
        let mut this = Edits { sides, lists, edits, unreached, awaited, scratch };
        let moved = this.moved();
        for side in [NEW, OLD] {
            for definition in (0..this.sides[side].inventory.takers.len()).map(|at| (side, at)) {
                let edit = match (this.twin(definition), side) {
                    (None, OLD) => Some("it is removed".into()),
                    (None, _) => Some("it is new".into()),
                    (Some(_), OLD) => None,
                    (Some(twin), _) => {
                        this.edit_between(twin, definition, moved.contains(&definition))
                    }
                };
                if let Some(edit) = edit {
                    this.edits.extend(this.twin(definition).map(|twin| (twin, edit.clone())));
                    this.edits.insert(definition, edit);
                    this.unreached.insert(definition);
                }
            }
        }
        if read_otherwise && this.unreached.is_empty() {
            let takers = this.sides[NEW].inventory.takers.iter().enumerate();
            this.unreached =
                takers.filter(|it| it.1.selector.is_some()).map(|it| (NEW, it.0)).collect();
        }
        this.awaited = this.unreached.len();
        if this.awaits(|kind| kind == Kind::Subscription) {
            for side in &mut this.sides {
                side.reach = Some(Reach::new(side.engine, &side.inventory));
            }
        }
        this
    }

    pub fn taker(&self, (side, at): Definition) -> &Taker {
        &self.sides[side].inventory.takers[at]
    }

    pub fn twin(&self, definition: Definition) -> Option<Definition> {
        let (taker, other) = (self.taker(definition), 1 - definition.0);
        Some((other, self.sides[other].inventory.named(taker.key.0, &taker.id)?))
    }

    /// `None` for one that is the same on both sides.
    pub fn of(&self, definition: Definition) -> Option<&str> {
        self.edits.get(&definition).map(String::as_str)
    }

    /// The routes and filters of the new side that follow another one than before.
    fn moved(&self) -> BTreeSet<Definition> {
        let [old, new] = [OLD, NEW].map(|side| {
            let all = (0..self.sides[side].inventory.takers.len()).map(|at| (side, at));
            let ranked =
                all.filter(|&it| matches!(self.taker(it).key.0, Kind::Route | Kind::Filter));
            let kept = ranked.filter_map(|it| Some(it.max(self.twin(it)?)));
            kept.collect::<Vec<_>>()
        });
        old.into_iter().zip(new).filter(|(old, new)| old != new).map(|(_, new)| new).collect()
    }

    fn edit_between(&self, old: Definition, new: Definition, has_moved: bool) -> Option<String> {
        let (old, new) = (self.taker(old), self.taker(new));
        let scope = match old.key.0 {
            Kind::Subscription => "topic",
            Kind::Rule => "source",
            _ => "scope",
        };
        let [old_selector, new_selector] = [old, new].map(|it| it.selector.as_ref());
        let spelling =
            [old_selector, new_selector].map(|it| it.map(|it| (it.text(), it.options())));
        let differs = spelling[0] != spelling[1]
            && old_selector.map(Selector::normal_form) != new_selector.map(Selector::normal_form);
        let keys = [
            (scope, old.scope != new.scope, [old, new].map(|it| it.scope.clone())),
            ("selector", differs, spelling.map(|it| it.map_or("", |it| it.0).to_owned())),
            (
                "destination",
                old.destinations != new.destinations,
                [old, new].map(|it| it.destinations.join(", ")),
            ),
        ];
        let mut edits: Vec<_> = (keys.iter().filter(|key| key.1))
            .map(|(name, _, texts)| {
                let [old, new] = texts.each_ref().map(|it| shown(it));
                format!("its {name} was {old}, and is {new}")
            })
            .collect();
        let used = new_selector.filter(|_| !self.lists.is_empty()).map(|it| it.lists());
        let used: BTreeSet<_> = used.into_iter().flatten().collect();
        edits.extend(used.iter().filter_map(|name| self.lists.get(name)).cloned());
        edits.extend(has_moved.then(|| "its place in the order has changed".into()));
        edits.extend((old.other_keys != new.other_keys).then(|| OTHER_KEY.into()));
        (!edits.is_empty()).then(|| edits.join("; "))
    }

    /// Subscriptions lie before all others in an inventory.
    fn awaits(&self, is_wanted: fn(Kind) -> bool) -> bool {
        let ends = [OLD, NEW].into_iter().flat_map(|side| {
            let mut of_side = self.unreached.range((side, 0)..(side + 1, 0));
            [of_side.next(), of_side.next_back()]
        });
        ends.flatten().any(|&it| is_wanted(self.taker(it).key.0))
    }

    pub fn follow(&mut self, steps: [Step<'_>; 2]) {
        for (side, step) in steps.into_iter().enumerate() {
            let awaits_others = self.awaits(|kind| kind != Kind::Subscription);
            let Side { engine, inventory, reach } = &mut self.sides[side];
            step.new_subscription().inspect(|&id| inventory.add_subscription(engine, id));
            let Step::Decided(message, outcome) = step else { continue };
            let reach = reach.as_mut().filter(|_| !self.unreached.is_empty());
            let mut reached = reach.map(|it| it.follow(message, outcome)).unwrap_or_default();
            if awaits_others {
                reached.extend(inventory.asked(engine, message, &mut self.scratch));
            }
            for definition in reached.into_iter().map(|at| (side, at)) {
                let newest = self.twin(definition).map_or(definition, |twin| twin.max(definition));
                self.unreached.remove(&newest);
            }
        }
    }

    /// Whether something has changed, and the traffic can tell nothing of it.
    pub fn is_all_unreached(&self) -> bool {
        self.awaited > 0 && self.unreached.len() == self.awaited
    }

    /// The changed definitions that no message has reached, each with its change.
    pub fn unreached(&self) -> Vec<String> {
        let told = |&it: &Definition| Some(format!("{}: {}", self.taker(it).heading, self.of(it)?));
        self.unreached.iter().filter_map(told).collect()
    }
}

pub const OTHER_KEY: &str = "a key other than its scope, selector and destination differs";

/// A selector with a long list written out would fill the screen.
fn shown(text: &str) -> String {
    const LONGEST: usize = 500;
    match text.len() {
        0 => "none".into(),
        1..=LONGEST => format!("`{}`", Escaped(text)),
        _ => format!("`{}...`", Escaped(&text[..text.floor_char_boundary(LONGEST)])),
    }
}

/// It counts entries, and shows none.
fn changed_lists([old, new]: [BTreeMap<String, List>; 2]) -> BTreeMap<String, String> {
    let change = |name: &String| {
        let change = match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) if old.fingerprint() == new.fingerprint() => return None,
            (Some(old), Some(new)) => match (new.count_not_in(old), old.count_not_in(new)) {
                (0, 0) => return None,
                _ if old.list_type() != new.list_type() => "has another type".into(),
                (added, 0) => format!("gains {}", counted(added, "value")),
                (0, removed) => format!("loses {}", counted(removed, "value")),
                (added, removed) => {
                    format!("gains {} and loses {removed}", counted(added, "value"))
                }
            },
            (None, Some(new)) => format!("is new, with {}", counted(new.count(), "value")),
            _ => "is removed".into(),
        };
        Some((name.clone(), format!("list {} {change}", Quoted(name))))
    };
    old.keys()
        .chain(new.keys().filter(|name| !old.contains_key(*name)))
        .filter_map(change)
        .collect()
}
