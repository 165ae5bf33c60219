//! Each part's index against a plain walk over its rules, through adds, removes and reloads. The
//! fuzz target `parts` uses this too.

use trommel_engine::replication::{Flag, Replicator, Rule};
use trommel_engine::routing::{AddressPattern, Filter, PriorityFilters, Router, Routers, Size};
use trommel_engine::{Config, Engine, ErrorPolicy, Message, Scheme, Scratch, Subscription};
use trommel_selector::{Selector, Truth};

use crate::drawn::{CONTEXTS, Dice};

/// Draws the selectors of one set of rules. They have few forms, as real ones do. Some can never be
/// true, so each rule allows that.
struct Rules<'d, 'b> {
    dice: &'d mut Dice<'b>,
    forms: Vec<String>,
    numbers: usize,
    drawn: usize,
}

impl Rules<'_, '_> {
    fn name(&mut self) -> String {
        self.drawn += 1;
        format!("r{}", self.drawn)
    }

    fn selector(&mut self) -> String {
        let form = self.dice.below(self.forms.len());
        self.forms[form].replace('#', &self.dice.below(self.numbers).to_string())
    }

    fn messages(&mut self) -> Vec<Message<'static>> {
        (0..12).map(|_| self.dice.message(self.numbers)).collect()
    }
}

/// `Ok` if it is true, and the text of the error if it is undecided.
fn answer(selector: &Selector, message: &Message<'_>) -> Option<Result<(), String>> {
    match selector.evaluate(message, &mut trommel_selector::Scratch::new()) {
        Ok(truth) => (truth == Truth::True).then_some(Ok(())),
        Err(error) => {
            (error.is_undecided() || error.is_content_error()).then(|| Err(error.text().into()))
        }
    }
}

fn fits(glob: &[u8], text: &[u8]) -> bool {
    match (glob, text) {
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|skipped| fits(rest, &text[skipped..])),
        ([wanted, glob @ ..], [found, text @ ..]) => {
            (*wanted == b'?' || wanted == found) && fits(glob, text)
        }
        _ => glob.is_empty() && text.is_empty(),
    }
}

/// Compares one part. Returns how many rules applied, and how many failed.
pub fn compare(part: usize, bytes: &[u8], most_rules: usize) -> [usize; 2] {
    let dice = &mut Dice::new(bytes);
    let count = dice.pick(&[most_rules, most_rules / 8, 12]);
    let forms = (0..dice.pick(&[1, 1, 2, 12])).map(|_| dice.form()).collect();
    let rules = &mut Rules { dice, forms, numbers: 2 * count, drawn: 0 };
    let mut tally = [0; 2];
    [subscriptions, priority, routers, replication][part % 4](rules, count, &mut tally);
    tally
}

fn subscriptions(rules: &mut Rules<'_, '_>, count: usize, tally: &mut [usize; 2]) {
    let has_globs = rules.dice.below(4) == 0;
    let draw = |rules: &mut Rules<'_, '_>| {
        let topic = format!("t/{}", if has_globs { rules.dice.glob(12) } else { "*".into() });
        let named = Subscription::new(rules.name()).topic(topic).scheme(Scheme::Char);
        named.selector(rules.selector()).allow("never-true")
    };
    let mut config = Config::new();
    config.set_content_filtering(true);
    config.set_on_content_error(ErrorPolicy::Skip).set_on_eval_error(ErrorPolicy::Skip);
    let (engine, mut scratch) = (Engine::new(config.clone()).unwrap(), Scratch::new());
    for added in [count, count / 16] {
        (0..added).for_each(|_| _ = config.add_subscription(draw(rules)));
        engine.reload(config.clone()).unwrap();
        (0..9).for_each(|_| _ = engine.subscribe(draw(rules)).unwrap());
        let live = engine.topics().subscriptions();
        (0..9).for_each(|_| _ = engine.unsubscribe(live[rules.dice.below(live.len())].id()));
        let live = engine.topics().subscriptions();
        for message in rules.messages() {
            let outcome = engine.process(&message, &mut scratch);
            let (mut taking, mut failing) = (Vec::new(), Vec::new());
            let topic = message.topic().unwrap().as_bytes();
            for held in live.iter().filter(|held| fits(held.topic().as_bytes(), topic)) {
                match answer(held.selector().unwrap(), &message) {
                    Some(Ok(())) => taking.push(held.name()),
                    Some(Err(text)) => failing.push((held.name(), text)),
                    None => {}
                }
            }
            let errors: Vec<_> =
                outcome.errors().map(|it| (it.id(), it.text().to_owned())).collect();
            let names: Vec<_> = outcome.subscribers().map(|it| it.name()).collect();
            assert_eq!((&names, &errors), (&taking, &failing), "{:?} {message:?}", rules.forms);
            *tally = [tally[0] + names.len(), tally[1] + errors.len()];
        }
    }
}

fn filter(rules: &mut Rules<'_, '_>) -> Filter {
    let mut filter = Filter::new(rules.name()).selector(rules.selector()).allow("never-true");
    let service =
        |dice: &mut Dice<'_>| AddressPattern::new().service(format!("s{}", dice.below(5)));
    let dice = &mut *rules.dice;
    filter = match dice.below(8) {
        0 => filter.sender(service(dice)),
        1 => filter.sender(service(dice).interface("i1").alias(service(dice))),
        2 => filter.eoio_queue(dice.pick(CONTEXTS).to_owned() + dice.pick(&["", "*"])),
        3 => filter.size(dice.pick(&[Size::smaller(1), Size::larger(1)])),
        _ => filter,
    };
    if filter.sender.is_some() && dice.below(16) == 0 {
        filter.selector = None;
    }
    filter.active(dice.below(10) != 9)
}

fn priority(rules: &mut Rules<'_, '_>, count: usize, tally: &mut [usize; 2]) {
    let mut table = trommel_engine::routing::PriorityConfig::default();
    let (engine, mut scratch) = (Engine::new(Config::new()).unwrap(), Scratch::new());
    for added in [count, 3] {
        table.filter.extend((0..added).map(|_| filter(rules)));
        engine.reload(Config::new().set_priority(table.clone()).clone()).unwrap();
        let edit = |filters: &mut PriorityFilters| {
            for _ in 0..8 {
                let count = filters.iter().len() - 1;
                let name = filters.iter().nth(1 + rules.dice.below(count)).unwrap().name.clone();
                match rules.dice.below(12) {
                    0 => filters.move_to(&name, 1 + rules.dice.below(count)),
                    1 | 2 => filters.delete(&name),
                    3 | 4 => filters.deactivate(&name),
                    5 => filters.activate(&name),
                    _ => filters.add(filter(rules)),
                }?;
            }
            Ok(())
        };
        engine.edit_priority_filters(edit).unwrap();
        for message in rules.messages() {
            let outcome = engine.process(&message, &mut scratch);
            let found = outcome.error(0).map_or(Ok(outcome.priority()), |it| Err(it.text()));
            // A simulation tries each filter in turn.
            let walked = engine.priority_filters().simulate(&message, None);
            assert_eq!(
                found,
                walked.result().map_err(|it| it.text()),
                "{:?} {message:?}",
                rules.forms
            );
            tally[usize::from(found.is_err())] +=
                usize::from(!found.is_ok_and(|it| it.unwrap().filter().is_none()));
        }
    }
}

fn routers(rules: &mut Rules<'_, '_>, count: usize, tally: &mut [usize; 2]) {
    let (mut routers, mut live) = (Routers::new(), Vec::<Router>::new());
    let mut scratch = trommel_engine::routing::Scratch::new();
    for routes in [count / 16, 2] {
        for _ in 0..24 {
            let router =
                Router::new(rules.dice.glob(12)).otherwise(rules.name()).allow("never-true");
            let router =
                (0..routes).fold(router, |router, _| router.route(rules.selector(), rules.name()));
            live.extend(routers.add(router.clone()).is_ok().then_some(router));
        }
        for _ in 0..4.min(live.len()) {
            routers.remove(&live.remove(rules.dice.below(live.len())).source).unwrap();
        }
        let mut reloaded = Routers::new();
        assert!(reloaded.adopt(&routers).is_empty());
        for message in rules.messages() {
            let queue = message.queue().unwrap();
            let exact = live.iter().find(|router| router.source == queue);
            let router =
                exact.or(live.iter().find(|it| fits(it.source.as_bytes(), queue.as_bytes())));
            let walked = router.map_or(Ok(None), |router| {
                let first = router.routes.iter().find_map(|route| {
                    Some(
                        answer(&route.selector.parse().unwrap(), &message)?.map(|()| &*route.queue),
                    )
                });
                Ok::<_, String>(first.transpose()?.or(router.otherwise.as_deref()))
            });
            for routers in [&routers, &reloaded] {
                let found = routers.route(&message, &mut scratch);
                let found = found.map_err(|it| it.text().split_once("`: ").unwrap().1.to_owned());
                assert_eq!(found, walked, "{:?} {message:?}", rules.forms);
            }
            tally[usize::from(walked.is_err())] += usize::from(router.is_some());
        }
    }
}

fn replication(rules: &mut Rules<'_, '_>, count: usize, tally: &mut [usize; 2]) {
    let (mut config, mut alone) = (Config::new(), Vec::new());
    let (engine, mut scratch) = (Engine::new(Config::new()).unwrap(), Scratch::new());
    for added in [count, 3] {
        for _ in 0..added {
            let source = if rules.dice.below(2) == 0 { "*".into() } else { rules.dice.glob(12) };
            // A rule that watched the target would copy in a loop.
            let rule = Rule::new(&source, ["COPY"]).name(&rules.name()).exclude_queues(["COPY"]);
            let rule = rule.allow("never-true").allow("dead-exclusion");
            let rule = match rules.dice.below(12) {
                0 => rule,
                1 => rule.selector(&rules.selector()).flags([Flag::SkipCoa]),
                2 => rule.selector(&rules.selector()).exclude_queues(["COPY", "q1*"]),
                3 => rule.selector(&rules.selector()).active(false),
                _ => rule.selector(&rules.selector()),
            };
            config.add_replication_rule(rule.clone());
            alone.push(Replicator::new([rule]).unwrap());
        }
        engine.reload(config.clone()).unwrap();
        for message in rules.messages() {
            let (mut walked, mut own) = ((Vec::new(), Vec::new(), 0), Default::default());
            for replicator in &alone {
                let copies = replicator.replicate(&message, &mut own);
                walked.0.extend(copies.replicas().map(|it| it.rule().to_owned()));
                walked
                    .1
                    .extend(copies.failures().map(|it| format!("{} {}", it.rule(), it.cause())));
                walked.2 += copies.skips() as u64;
            }
            let (before, outcome) =
                (engine.counters().skips, engine.process(&message, &mut scratch));
            let copies: Vec<_> = outcome.replicas().map(|it| it.rule().to_owned()).collect();
            let errors: Vec<_> =
                outcome.errors().map(|it| format!("{} {}", it.id(), it.text())).collect();
            *tally = [tally[0] + copies.len(), tally[1] + errors.len()];
            let skips = engine.counters().skips - before;
            assert_eq!((copies, errors, skips), walked, "{:?} {message:?}", rules.forms);
        }
    }
}
