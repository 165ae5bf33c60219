//! Finding rules that would copy for ever, if every copy were itself replicated.

use ahash::AHashMap;

use crate::Rule;
use crate::sources::Sources;

/// A queue on the way, and the rules and targets that lead on from it and are yet to be tried.
struct Step<'r> {
    queue: &'r str,
    exits: Vec<(usize, &'r str)>,
}

/// The rule that closes a loop, and the loop's queues with the first again at the end.
pub(crate) fn find<'r>(rules: &'r [Rule], sources: &Sources) -> Option<(usize, Vec<&'r str>)> {
    let targets = |rule: usize| rules[rule].targets.iter().map(move |target| (rule, &**target));
    let step = |queue: &'r str| Step {
        queue,
        exits: sources.watching(queue).into_iter().flat_map(targets).rev().collect(),
    };
    // A queue's depth while it is on the way, and `None` once all beyond it has been searched.
    let mut seen: AHashMap<&str, Option<usize>> = AHashMap::new();
    let mut way =
        vec![Step { queue: "", exits: (0..rules.len()).flat_map(targets).rev().collect() }];
    while let Some(last) = way.last_mut() {
        let Some((rule, queue)) = last.exits.pop() else {
            seen.insert(last.queue, None);
            way.pop();
            continue;
        };
        match seen.get(queue) {
            Some(None) => {}
            Some(&Some(depth)) => {
                let queues = way[depth..].iter().map(|step| step.queue).chain([queue]);
                return Some((rule, queues.collect()));
            }
            None => {
                seen.insert(queue, Some(way.len()));
                way.push(step(queue));
            }
        }
    }
    None
}
