//! Bindings, as explanations and reports see them.

use trommel_definitions::internal::{Key, Kind, Standing, Survey, Taker};
use trommel_message::internal::Quoted;
use trommel_selector::internal::{Segment, Session};

use super::table::Bound;
use super::{DeclaredExchange, ExchangeType, Exchanges};
use crate::Routes;
use crate::routes::RoutingWork;

impl Bound {
    pub fn key(&self) -> Key {
        Key(Kind::Binding, self.id)
    }

    fn taker(&self) -> Taker {
        let (binding, to) = (&self.definition, self.definition.destination());
        let mut scope = vec![binding.exchange.clone(), binding.key.clone()];
        scope.extend(binding.arguments.iter().map(|(name, value)| format!("{name}={value:?}")));
        Taker {
            key: self.key(),
            id: format!("{}>{to}", binding.exchange),
            heading: format!("exchange {}, binding to {}", Quoted(&binding.exchange), Quoted(to)),
            scope: scope.join(" ").trim_end().to_owned(),
            destinations: vec![to.to_owned()],
            other_keys: 0,
            selector: self.selector.clone(),
            place: binding.place.clone(),
        }
    }
}

impl Exchanges {
    #[doc(hidden)]
    pub fn takers(&self) -> Vec<Taker> {
        Taker::tell_apart(self.all_bound().map(|bound| bound.taker()).collect())
    }

    #[doc(hidden)]
    pub fn survey(&self, session: &Session<'_>, survey: &mut Survey) {
        if self.is_empty() {
            return;
        }
        if session.view().message().exchange().is_none() {
            return survey
                .notes
                .push("bindings are passed over, as the message names no exchange".into());
        }
        let mut work = RoutingWork::default();
        // The outcome has the error, and the bindings say whose it is.
        _ = self.route_in(session, &mut work, &mut Routes::default());
        for &(position, is_alternate) in &work.search.reached {
            let node = &self.nodes[position];
            let name = Quoted(&node.definition.name);
            survey
                .notes
                .extend(is_alternate.then(|| format!("it reaches the alternate exchange {name}")));
            survey.notes.extend(
                node.bindings.is_empty().then(|| format!("exchange {name} has no bindings")),
            );
            survey_bindings(node, session, survey);
        }
    }
}

fn survey_bindings(node: &DeclaredExchange, session: &Session<'_>, survey: &mut Survey) {
    let key = session.view().message().routing_key().unwrap_or_default();
    for part in node.bindings.parts() {
        let Ok(candidates) = part.segment().candidates(session, key) else { return };
        let live = (0..).zip(part.segment().items()).filter(|(at, _)| part.is_live(*at));
        for (position, bound) in live {
            let (standing, why) = match candidates.binary_search(&position) {
                Ok(_) if bound.selector.is_some() => (Standing::Asked, String::new()),
                Ok(_) => (Standing::Asked, "the message fits it".into()),
                _ if bound.exchange_type == ExchangeType::Headers => {
                    (Standing::Elsewhere, "the properties do not fit its arguments".into())
                }
                _ => {
                    let [key, wanted] = [key, &bound.definition.key].map(Quoted);
                    (Standing::Elsewhere, format!("the routing key {key} does not fit {wanted}"))
                }
            };
            survey.hear(bound.key(), standing, why);
        }
    }
}
