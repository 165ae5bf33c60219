//! Counting and replaying the dead letters that relays have put. Others' are only counted.

use std::collections::HashSet;

use libmqm_sys as mq;
use trommel_message::Mqmd;
use trommel_mqi::{Connection, DeadLetter, Queue};

use super::QueueManager;
use super::history::Identity;
use super::outlet::{NO_DEAD_LETTER_QUEUE, open_for_put};
use super::setback::{Remedy, Setback};
use super::settings::{APPLICATION, MqSettings};
use crate::dead_letters::{Category, Pass};
use crate::error::{Error, Result};
use crate::settings::Settings;

pub(crate) fn pass_over_dead_letters(
    settings: &Settings,
    own: &MqSettings,
    pass: &mut Pass,
) -> Result {
    let connection = QueueManager::new(settings, own)?.connect()?;
    let manager = connection.attributes().map_err(Error::of_mq)?;
    let name = settings.named_dead_letter_queue.as_ref().unwrap_or(&manager.dead_letter_queue);
    if name.is_empty() {
        return Err(Error::setting(NO_DEAD_LETTER_QUEUE));
    }
    let open = |options| {
        connection
            .open(name, "", mq::MQOO_BROWSE | mq::MQOO_NO_READ_AHEAD | options)
            .map_err(Error::of_mq)
    };
    // A letter that fails again comes back as another, and is not taken twice.
    let (mut queue, mut present) = (open(0)?, HashSet::new());
    while let Some((mut md, buffer)) = queue.browse().map_err(Error::of_mq)? {
        match pass.replays() {
            true => _ = present.insert(Identity::of(&md, &buffer)),
            false => _ = pass.wants(&category_of(&mut md, &buffer, settings, &manager.name)),
        }
    }
    if present.is_empty() {
        return Ok(());
    }
    let mut queue = open(mq::MQOO_INPUT_SHARED | mq::MQOO_SAVE_ALL_CONTEXT)?;
    while !pass.is_at_limit()
        && let Some((mut md, buffer)) = queue.browse().map_err(Error::of_mq)?
    {
        if present.contains(&Identity::of(&md, &buffer))
            && pass.wants(&category_of(&mut md, &buffer, settings, &manager.name))
        {
            match put_back(&connection, &mut queue, own) {
                Ok(true) => pass.note(&Ok(())),
                Ok(false) => {}
                Err(Setback { remedy: Remedy::Reconnect, cause }) => return Err(cause),
                Err(Setback { cause, .. }) => {
                    connection.back_out().map_err(Error::of_mq)?;
                    pass.note(&Err(cause));
                }
            }
        }
    }
    Ok(())
}

fn category_of(md: &mut Mqmd, buffer: &[u8], settings: &Settings, own_manager: &str) -> Category {
    let Some((letter, _)) = DeadLetter::strip(md, buffer, APPLICATION) else {
        return Category::default();
    };
    let (queue, manager) = letter.destination();
    let (source, destination) = match manager == own_manager {
        true if settings.is_own_queue(queue) => (Some(queue.into()), None),
        true => (None, Some(queue.into())),
        false => (None, Some(format!("{queue}@{manager}"))),
    };
    Category { reason: Some(letter.reason()), source, destination }
}

/// Moves the letter that was browsed last, in one unit of work. Returns false if it has gone.
fn put_back(
    connection: &Connection,
    queue: &mut Queue,
    settings: &MqSettings,
) -> Result<bool, Setback> {
    let Some((mut md, whole)) = queue.get_browsed()? else { return Ok(false) };
    let Some((letter, buffer)) = DeadLetter::strip(&mut md, &whole, APPLICATION) else {
        return Ok(connection.back_out().map(|()| false)?);
    };
    let (name, manager) = letter.destination();
    // A local name may be a cluster's, which the queue manager's own name would not reach.
    let own = queue.resolved().1;
    let options = settings.context.put_options(mq::MQPMO_SET_ALL_CONTEXT, true);
    let target =
        open_for_put(connection, name, if manager == own { "" } else { manager }, options)?;
    target.put(&md, buffer, options, Some(queue))?;
    Ok(connection.commit().map(|()| true)?)
}
