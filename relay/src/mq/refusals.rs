//! The destinations that a configuration for IBM MQ cannot have.

use trommel_engine::internal::Destination;
use trommel_message::Reason;
use trommel_message::internal::{Quoted, check_mq_name};

use super::loops::why_loop;
use crate::settings::{Input, Settings};

pub(crate) fn refusal_of(to: &Destination, settings: &Settings) -> Option<trommel_engine::Error> {
    let unfit = |name: &str, advice: &str| {
        let text = format!("{} {}{advice}", Quoted(name), check_mq_name(name).err()?);
        Some(to.refusal(Reason::OBJECT_NAME_ERROR, &text))
    };
    unfit(&to.queue, if to.is_implied { "; give it a `destination`" } else { "" }).or_else(|| {
        match to.queue_manager.as_str() {
            "" => streamed_loop(to, &settings.input),
            manager => unfit(manager, ""),
        }
    })
}

/// The queue manager would duplicate the copy to an input.
fn streamed_loop(to: &Destination, inputs: &[Input]) -> Option<trommel_engine::Error> {
    let fed = inputs.iter().position(|input| input.streamed_from.as_ref() == Some(&to.queue))?;
    let cause = match &to.source {
        Some(source) => (0..inputs.len())
            .filter(|&from| Destination::source_fits(source, inputs[from].source()))
            .find_map(|from| why_loop(inputs, from, fed)),
        // It may be meant for the first input's messages alone.
        None => why_loop(inputs, 0, fed),
    }?;
    let text = format!(
        "{} is streamed to {}, which {cause}",
        Quoted(&to.queue),
        Quoted(&inputs[fed].queue)
    );
    Some(to.refusal(Reason::LOOPING_PUBLICATION, &text))
}
