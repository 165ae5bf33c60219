//! trommel under test, and the checks on its answers.

use anyhow::{Context, Result, bail, ensure};
use trommel_engine::{Config, Engine, Message, Scratch, Subscription, SubscriptionId};
use trommel_selector::{CompileOptions, Selector, Truth};

use crate::timing::Side;
use crate::workload::{NAMESPACE, Workload};

pub fn base_configuration(threads: usize) -> Config {
    let mut config = Config::new();
    config.set_content_filtering(true).set_evaluation_threads(threads);
    config.set_namespace(NAMESPACE.0, NAMESPACE.1);
    config
}

pub fn empty_engine(threads: usize) -> Result<Engine> {
    Ok(Engine::new(base_configuration(threads))?)
}

pub fn subscribe_all(
    engine: &Engine,
    subscriptions: impl IntoIterator<Item = Subscription>,
) -> Result<Vec<SubscriptionId>> {
    Ok(engine.subscribe_all(subscriptions).into_iter().collect::<Result<_, _>>()?)
}

pub fn load(subscriptions: impl IntoIterator<Item = Subscription>) -> Result<Engine> {
    let engine = empty_engine(1)?;
    subscribe_all(&engine, subscriptions)?;
    Ok(engine)
}

pub fn side<'a>(engine: &'a Engine, messages: &'a [Message<'a>]) -> Side<'a> {
    let mut scratch = Scratch::new();
    Side::new(messages.len(), move |at, found| {
        let outcome = engine.process(&messages[at], &mut scratch);
        found.extend(outcome.subscribers().map(|subscriber| subscriber.user_data()));
    })
}

/// The matches in one pass. Fails if a message gives an error, since failing is quick.
pub fn count_matches(engine: &Engine, messages: &[Message<'_>]) -> Result<usize> {
    let (mut scratch, mut matches) = (Scratch::new(), 0);
    for (at, message) in messages.iter().enumerate() {
        let outcome = engine.process(message, &mut scratch);
        if let Some(problem) = outcome.error(0) {
            bail!("message {at}: {}", problem.text());
        }
        matches += outcome.subscribers().len();
    }
    Ok(matches)
}

/// Fails unless both sides find the same subscriptions for each message that both have.
pub fn check_agreement(ours: &mut Side<'_>, theirs: &mut Side<'_>, name: &str) -> Result<()> {
    for at in 0..ours.count.min(theirs.count) {
        let (ours, theirs) = (ours.sorted_matches(at), theirs.sorted_matches(at));
        ensure!(ours == theirs, "message {at}: trommel matches {ours:?}, but {name} {theirs:?}");
    }
    Ok(())
}

/// Checks the index against the plain evaluator on a few messages: every match that it finds, and
/// that it misses none among subscriptions spread over the set.
pub fn check_index(
    engine: &Engine,
    workload: &Workload,
    size: usize,
    messages: &[Message<'_>],
) -> Result<()> {
    let messages = &messages[..messages.len().min(20)];
    let mut indexed = side(engine, messages);
    let found: Vec<Vec<u64>> = (0..messages.len()).map(|at| indexed.sorted_matches(at)).collect();
    let mut numbers: Vec<usize> = (0..size).step_by(size.div_ceil(2_000)).collect();
    numbers.extend(found.iter().flatten().map(|&number| number as usize));

    let options = CompileOptions::new()
        .dialect(workload.spelling.dialect)
        .namespace(NAMESPACE.0, NAMESPACE.1);
    let mut scratch = trommel_selector::Scratch::new();
    for number in numbers {
        let filter = workload.filter(number);
        let text = workload.spelling.selector(&filter.terms);
        let selector = Selector::compile_with(&text, &options).context(text.clone())?;
        for (at, message) in messages.iter().enumerate() {
            let topic = message.topic().unwrap_or_default();
            let passes = filter.topic.as_ref().is_none_or(|pattern| covers(pattern, topic))
                && selector.evaluate(message, &mut scratch)? == Truth::True;
            ensure!(
                passes == found[at].contains(&(number as u64)),
                "message {at}, subscription {number} ({text}): the plain evaluator says {passes}, \
                 and the index does not"
            );
        }
    }
    Ok(())
}

/// For patterns that have `#` at the end, if at all.
fn covers(pattern: &str, topic: &str) -> bool {
    let mut levels = topic.split('/');
    for wanted in pattern.split('/') {
        if wanted == "#" {
            return true;
        }
        if !levels.next().is_some_and(|level| wanted == "+" || wanted == level) {
            return false;
        }
    }
    levels.next().is_none()
}
