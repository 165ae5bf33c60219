//! The definition behind a difference, and how it has changed.

use std::collections::HashMap;

use trommel_definitions::internal::{Key, Kind, Standing, Taker};
use trommel_engine::internal::{Inventory, survey};
use trommel_engine::{Engine, Put, PutKind};
use trommel_message::Reason;
use trommel_message::internal::Escaped;
use trommel_selector::internal::essence;

use super::{Change, copy_parts, unlike_parts};
use crate::outcomes::Step;

const OLD: usize = 0;
const NEW: usize = 1;
const NAMES: [&str; 2] = ["old", "new"];

pub struct Side<'e> {
    engine: &'e Engine,
    inventory: Inventory,
}

impl<'e> Side<'e> {
    pub fn new(engine: &'e Engine) -> Side<'e> {
        Side { engine, inventory: Inventory::of(engine) }
    }

    pub fn follow(&mut self, step: Step<'_>) {
        step.new_subscription().inspect(|&id| self.inventory.add_subscription(self.engine, id));
    }

    fn hits(&self, step: Step<'_>) -> Vec<usize> {
        step.outcome().map(|outcome| self.inventory.hits(outcome).collect()).unwrap_or_default()
    }

    fn owner(&self, step: Step<'_>, put: &Put<'_>) -> Option<usize> {
        let inventory = &self.inventory;
        match put.kind() {
            PutKind::Subscriber => {
                inventory.position(Key(Kind::Subscription, put.subscriber()?.id().get()))
            }
            PutKind::Priority => inventory.named(Kind::Filter, put.name()),
            PutKind::Replica => inventory.named(Kind::Rule, put.name()),
            _ => self.hits(step).into_iter().find(|&at| {
                let taker = &inventory.takers[at];
                matches!(taker.key.0, Kind::Binding | Kind::Route | Kind::Otherwise)
                    && taker.leads_to(put.queue())
            }),
        }
    }
}

/// A side, and a position in its inventory.
type Definition = (usize, usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    Definition(Definition),
    /// One side refuses the message, perhaps because of a definition.
    Refusal(usize, Reason, Option<usize>),
    /// With a bit for each of [`copy_parts`] that differs.
    Copy(Option<Definition>, u64),
    Setting,
}

pub struct Causes<'e> {
    pub sides: [Side<'e>; 2],
    /// `None` for one that is the same on both sides.
    edits: HashMap<Definition, Option<String>>,
    /// For those that are the same: what kept the first message away on the other side.
    obstacles: HashMap<Definition, Option<String>>,
}

/// Those of one family compete for a message, or pass it on.
fn family(kind: Kind) -> Kind {
    if kind == Kind::Otherwise { Kind::Route } else { kind }
}

impl<'e> Causes<'e> {
    pub fn new(sides: [Side<'e>; 2]) -> Causes<'e> {
        Causes { sides, edits: HashMap::new(), obstacles: HashMap::new() }
    }

    fn taker(&self, (side, at): Definition) -> &Taker {
        &self.sides[side].inventory.takers[at]
    }

    fn twin(&self, definition: Definition) -> Option<Definition> {
        let (taker, other) = (self.taker(definition), 1 - definition.0);
        Some((other, self.sides[other].inventory.named(taker.key.0, &taker.id)?))
    }

    fn is_edited(&mut self, definition: Definition) -> bool {
        if !self.edits.contains_key(&definition) {
            let edit = match (self.twin(definition), definition.0) {
                (None, OLD) => Some("it is removed".into()),
                (None, _) => Some("it is new".into()),
                (Some(twin), OLD) => edit_between(self.taker(definition), self.taker(twin)),
                (Some(twin), _) => edit_between(self.taker(twin), self.taker(definition)),
            };
            self.edits.insert(definition, edit);
        }
        self.edits[&definition].is_some()
    }

    pub fn refusal(&self, side: usize, step: Step<'_>) -> Option<Cause> {
        let culprit = step.outcome().and_then(|outcome| {
            let fatal = outcome.errors().find(|problem| problem.is_fatal())?;
            self.sides[side].inventory.culprit(outcome, &fatal)
        });
        (step.reason() != Reason::NONE).then(|| Cause::Refusal(side, step.reason(), culprit))
    }

    pub fn of(&mut self, change: Change, put: &Put<'_>, steps: [Step<'_>; 2]) -> Cause {
        let side = if change == Change::Lost { OLD } else { NEW };
        if let Some(refusal) = self.refusal(1 - side, steps[1 - side]) {
            return refusal;
        }
        let own = self.sides[side].owner(steps[side], put).map(|at| (side, at));
        if let Change::Changed = change {
            let is_rival = |old: &&Put<'_>| {
                (old.queue(), old.queue_manager()) == (put.queue(), put.queue_manager())
            };
            let olds = steps[OLD].puts();
            let old = olds.iter().filter(is_rival).max_by_key(|old| old.name() == put.name());
            return Cause::Copy(own, old.map_or(0, |old| unlike_parts(old, put)));
        }
        if let Some(own) = own.filter(|&own| self.is_edited(own)) {
            return Cause::Definition(own);
        }
        let wanted = own.map_or(Kind::Filter, |own| family(self.taker(own).key.0));
        let hits = [OLD, NEW].map(|side| self.sides[side].hits(steps[side]));
        for side in [NEW, OLD] {
            for rival in hits[side].iter().map(|&at| (side, at)) {
                let takes_on_both =
                    || self.twin(rival).is_some_and(|(other, at)| hits[other].contains(&at));
                if family(self.taker(rival).key.0) == wanted
                    && !takes_on_both()
                    && self.is_edited(rival)
                {
                    return Cause::Definition(rival);
                }
            }
        }
        let Some(own) = own else { return Cause::Setting };
        if !self.obstacles.contains_key(&own) {
            self.obstacles.insert(own, self.obstacle(own, steps[1 - side]));
        }
        Cause::Definition(own)
    }

    /// What keeps a message from the twin of a definition that is the same on both sides.
    fn obstacle(&self, definition: Definition, step: Step<'_>) -> Option<String> {
        let (twin, Step::Decided(message, _)) = (self.twin(definition)?, step) else { return None };
        let key = self.taker(twin).key;
        let heard =
            survey(self.sides[twin.0].engine, message, &mut Default::default(), |survey, _| {
                survey.heard.into_iter().find(|heard| heard.0 == key)
            });
        Some(match heard.ok()? {
            Some((_, Standing::Asked, _)) => {
                "a message setting, a namespace or a model makes it read the message otherwise"
                    .into()
            }
            Some((.., why)) => why.into_owned(),
            None => key.0.why_elsewhere().into(),
        })
    }

    pub fn describe(&mut self, cause: Cause) -> String {
        match cause {
            Cause::Setting => "a setting, a topic object or a proxy differs".into(),
            Cause::Definition(definition) => {
                self.is_edited(definition);
                let obstacle = self.obstacles.get(&definition).and_then(Option::as_ref);
                let why = match (&self.edits[&definition], obstacle) {
                    (Some(edit), _) => edit.clone(),
                    (_, Some(why)) => {
                        format!("in the {} configuration, {why}", NAMES[1 - definition.0])
                    }
                    _ => "a key other than its scope, selector and destination differs".into(),
                };
                format!("{}: {why}", self.taker(definition).heading)
            }
            Cause::Copy(owner, parts) => {
                let names = copy_parts().zip(0..).filter(|(_, bit)| parts >> bit & 1 == 1);
                let names: Vec<_> = names.map(|(name, _)| name).collect();
                let owner = owner.map_or("a default", |owner| &self.taker(owner).heading);
                format!("{owner}: the copy differs in {}", names.join(", "))
            }
            Cause::Refusal(side, reason, culprit) => {
                let name = NAMES[side];
                let culprit = culprit.map(|at| {
                    self.is_edited((side, at));
                    let edit = self.edits[&(side, at)].as_ref().map(|edit| format!(": {edit}"));
                    format!(", at {}{}", self.taker((side, at)).heading, edit.unwrap_or_default())
                });
                format!(
                    "the {name} configuration refuses with {reason}{}",
                    culprit.unwrap_or_default()
                )
            }
        }
    }
}

fn edit_between(old: &Taker, new: &Taker) -> Option<String> {
    let scope = match old.key.0 {
        Kind::Subscription => "topic",
        Kind::Rule => "source",
        _ => "scope",
    };
    let selector =
        |it: &Taker| it.selector.as_ref().map_or("", |selector| selector.text()).to_owned();
    let differs = old.selector.as_ref().map(essence) != new.selector.as_ref().map(essence);
    let edits = [
        (scope, old.scope != new.scope, [old, new].map(|it| it.scope.clone())),
        ("selector", differs, [old, new].map(selector)),
        (
            "destination",
            old.destinations != new.destinations,
            [old, new].map(|it| it.destinations.join(", ")),
        ),
    ];
    let described = edits.iter().filter(|edit| edit.1).map(|(name, _, texts)| {
        let [old, new] = texts
            .each_ref()
            .map(|it| if it.is_empty() { "none".into() } else { format!("`{}`", Escaped(it)) });
        format!("its {name} was {old}, and is {new}")
    });
    Some(Vec::from_iter(described).join("; ")).filter(|text| !text.is_empty())
}
