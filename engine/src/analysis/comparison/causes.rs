//! The definition behind a difference.

use std::collections::HashMap;

use crate::Put;
use crate::inventory::survey;
use trommel_definitions::internal::{Kind, Standing, Taker};
use trommel_message::Reason;

use super::edits::{Definition, Edits, NEW, OLD, OTHER_KEY};
use super::{Change, copy_parts, unlike_parts};
use crate::analysis::Step;

const NAMES: [&str; 2] = ["old", "new"];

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
    pub edits: Edits<'e>,
    /// For those that are the same: what kept the first message away on the other side.
    obstacles: HashMap<Definition, Option<String>>,
}

/// Those of one family compete for a message, or pass it on.
fn family(kind: Kind) -> Kind {
    if kind.is_fallback() { Kind::Route } else { kind }
}

impl<'e> Causes<'e> {
    pub fn new(edits: Edits<'e>) -> Causes<'e> {
        Causes { edits, obstacles: HashMap::new() }
    }

    fn taker(&self, definition: Definition) -> &Taker {
        self.edits.taker(definition)
    }

    fn is_edited(&self, definition: Definition) -> bool {
        self.edits.of(definition).is_some()
    }

    pub fn refusal(&self, side: usize, step: Step<'_>) -> Option<Cause> {
        let culprit = step.outcome().and_then(|outcome| {
            let fatal = outcome.errors().find(|problem| problem.is_fatal())?;
            self.edits.sides[side].inventory.culprit(outcome, &fatal)
        });
        (step.reason() != Reason::NONE).then(|| Cause::Refusal(side, step.reason(), culprit))
    }

    pub fn of(&mut self, change: Change, put: &Put<'_>, steps: [Step<'_>; 2]) -> Cause {
        let side = if change == Change::Lost { OLD } else { NEW };
        if let Some(refusal) = self.refusal(1 - side, steps[1 - side]) {
            return refusal;
        }
        let inventory = |side: usize| &self.edits.sides[side].inventory;
        let own = steps[side].outcome().and_then(|outcome| inventory(side).owner(outcome, put));
        let own = own.map(|at| (side, at));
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
        let hits = [OLD, NEW].map(|side| {
            steps[side].outcome().map_or(Vec::new(), |it| inventory(side).hits(it).collect())
        });
        for side in [NEW, OLD] {
            for rival in hits[side].iter().map(|&at| (side, at)) {
                let takes_on_both =
                    || self.edits.twin(rival).is_some_and(|(other, at)| hits[other].contains(&at));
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
        let (twin, Step::Decided(message, _)) = (self.edits.twin(definition)?, step) else {
            return None;
        };
        let key = self.taker(twin).key;
        let heard = survey(
            self.edits.sides[twin.0].engine,
            message,
            &mut Default::default(),
            |survey, _| survey.heard.into_iter().find(|heard| heard.0 == key),
        );
        Some(match heard.ok()? {
            Some((_, Standing::Asked, _)) => {
                "a message setting, a namespace or a model makes it read the message otherwise"
                    .into()
            }
            Some((.., why)) => why.into_owned(),
            None => key.0.why_elsewhere().into(),
        })
    }

    pub fn describe(&self, cause: Cause) -> String {
        match cause {
            Cause::Setting => "a setting, a topic object or a proxy differs".into(),
            Cause::Definition(definition) => {
                let obstacle = self.obstacles.get(&definition).and_then(Option::as_ref);
                let why = match (self.edits.of(definition), obstacle) {
                    (Some(edit), _) => edit.to_owned(),
                    (_, Some(why)) => {
                        format!("in the {} configuration, {why}", NAMES[1 - definition.0])
                    }
                    _ => OTHER_KEY.into(),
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
                    let edit = self.edits.of((side, at)).map(|edit| format!(": {edit}"));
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
