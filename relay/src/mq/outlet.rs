//! Puts: to the queues of an outcome, the backout queue and the dead-letter queue.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::SystemTime;

use libmqm_sys as mq;
use trommel_engine::internal::passed_on;
use trommel_engine::{Put, PutKind};
use trommel_message::{Mqmd, Reason};
use trommel_mqi::{Connection, DeadLetter, ManagerAttributes, Queue};

use super::input::Got;
use super::setback::{Remedy, Setback};
use super::settings::{APPLICATION, Context};
use crate::error::Error;
use crate::settings::Settings;

/// `MQOO_` and `MQPMO_` have the same values for these.
const SET_CONTEXT: i32 = mq::MQPMO_SET_ALL_CONTEXT | mq::MQPMO_SET_IDENTITY_CONTEXT;
const PASS_CONTEXT: i32 = mq::MQPMO_PASS_ALL_CONTEXT | mq::MQPMO_PASS_IDENTITY_CONTEXT;
/// For the input, inquiries, and a target that is not kept open.
const SPARE_HANDLES: usize = 4;

type Done = Result<(), Setback>;

/// One message for one queue.
pub(super) struct Parcel<'p> {
    pub queue: &'p str,
    manager: &'p str,
    md: Mqmd,
    buffer: Cow<'p, [u8]>,
    options: i32,
}

impl<'p> Parcel<'p> {
    pub fn copy(original: &'p Got<'_>, put: &Put<'p>) -> Result<Self, Setback> {
        if put.kind() == PutKind::Subscriber {
            return Parcel::subscribed(put);
        }
        let (md, buffer) = (put.md(), Cow::Borrowed(&original.buffer[..]));
        let (queue, manager) = (put.queue(), put.queue_manager());
        Ok(Parcel { queue, manager, md, buffer, options: put.put_options() })
    }

    pub fn subscribed(put: &Put<'p>) -> Result<Self, Setback> {
        let (md, buffer) = put.to_mq().map_err(|cause| Setback {
            remedy: Remedy::SetAside,
            cause: Error::new(cause.reason(), cause),
        })?;
        let (queue, manager) = (put.queue(), put.queue_manager());
        Ok(Parcel { queue, manager, md, buffer, options: put.put_options() })
    }

    /// The message as it came, for its input.
    pub fn original(original: &'p Got<'_>, keeps_coa_cod: bool) -> Parcel<'p> {
        let md = passed_on(&original.md, keeps_coa_cod);
        let (queue, buffer) = (&original.input.queue, Cow::Borrowed(&original.buffer[..]));
        Parcel { queue, manager: "", md, buffer, options: mq::MQPMO_SET_ALL_CONTEXT }
    }
}

struct Target {
    manager: String,
    options: i32,
    queue: Queue,
}

pub(super) struct Outlet<'n> {
    settings: &'n Settings,
    /// The number of the input that it serves.
    input: usize,
    connection: Connection,
    pub manager: ManagerAttributes,
    targets: HashMap<String, Vec<Target>>,
    open_count: usize,
}

impl<'n> Outlet<'n> {
    pub fn new(settings: &'n Settings, input: usize, connection: Connection) -> Outlet<'n> {
        let (manager, targets, open_count) = Default::default();
        Outlet { settings, input, connection, manager, targets, open_count }
    }

    pub fn close_all(&mut self) {
        self.targets.clear();
        self.open_count = 0;
    }

    /// Context can be passed only if the parcel `is_of_last_get`.
    pub fn put(
        &mut self,
        parcel: &Parcel<'_>,
        input: Option<&Queue>,
        is_of_last_get: bool,
    ) -> Done {
        let options = self.with_context(parcel.options, is_of_last_get);
        let open_options = mq::MQOO_OUTPUT | options & (SET_CONTEXT | PASS_CONTEXT);
        let put = |queue: &Queue| queue.put(&parcel.md, &parcel.buffer, options, input);
        let is_it = |it: &&Target| it.manager == parcel.manager && it.options == open_options;
        let known = self.targets.get(parcel.queue).and_then(|targets| targets.iter().find(is_it));
        match known.map(|target| put(&target.queue)) {
            Some(Err(cause)) if is_stale(&cause) => self.close_all(),
            Some(done) => return Ok(done?),
            None => {}
        }
        let queue = self.connection.open(parcel.queue, parcel.manager, open_options)?;
        self.refuse_loop(&queue, input)?;
        put(&queue)?;
        if self.open_count + SPARE_HANDLES < self.manager.max_handles {
            let target = Target { manager: parcel.manager.into(), options: open_options, queue };
            self.targets.entry(parcel.queue.into()).or_default().push(target);
            self.open_count += 1;
        }
        Ok(())
    }

    pub fn put_to_backout_queue(
        &mut self,
        parcel: &Parcel<'_>,
        queue: &str,
        input: &Queue,
    ) -> Done {
        if queue.is_empty() {
            return Err(nowhere("the input has no BOQNAME"));
        }
        let (md, buffer) = (parcel.md.clone(), Cow::Borrowed(&*parcel.buffer));
        self.put(
            &Parcel { queue, manager: "", md, buffer, options: parcel.options },
            Some(input),
            true,
        )
    }

    /// The header names the parcel's own queue, to which a dead-letter handler would retry it.
    pub fn put_dead_letter(&mut self, parcel: &Parcel<'_>, reason: Reason, input: &Queue) -> Done {
        let named = self.settings.named_dead_letter_queue.as_ref();
        let queue = named.unwrap_or(&self.manager.dead_letter_queue).clone();
        if queue.is_empty() {
            return Err(nowhere(
                "the queue manager has no DEADQ, and [relay] no `dead_letter_queue`",
            ));
        }
        let manager = if parcel.manager.is_empty() { &self.manager.name } else { parcel.manager };
        let (letter, mut md) = (DeadLetter::new(reason, parcel.queue, manager), parcel.md.clone());
        let buffer = letter.prepend(&mut md, &parcel.buffer, APPLICATION, SystemTime::now()).into();
        self.put(
            &Parcel { queue: &queue, manager: "", md, buffer, options: parcel.options },
            Some(input),
            true,
        )
    }

    fn with_context(&self, options: i32, can_pass: bool) -> i32 {
        let instead = match (self.settings.mq.context, options & SET_CONTEXT) {
            (Context::Set, _) | (_, 0) => return options,
            (Context::Pass, _) if !can_pass => mq::MQPMO_DEFAULT_CONTEXT,
            (Context::Pass, mq::MQPMO_SET_ALL_CONTEXT) => mq::MQPMO_PASS_ALL_CONTEXT,
            (Context::Pass, _) => mq::MQPMO_PASS_IDENTITY_CONTEXT,
            (Context::Default, _) => mq::MQPMO_DEFAULT_CONTEXT,
        };
        options & !SET_CONTEXT | instead
    }

    /// A copy may go only to a later input, so that none can come round again.
    fn refuse_loop(&self, target: &Queue, input: Option<&Queue>) -> Done {
        let (name, manager) = target.resolved();
        let is_local = manager.is_empty() || manager == self.manager.name;
        let inputs = &self.settings.input;
        let text = match inputs.iter().position(|input| input.queue == name) {
            _ if !is_local => return Ok(()),
            _ if !name.is_empty() && input.is_some_and(|it| it.resolved().0 == name) => {
                "is the message's own input"
            }
            Some(other) if other < self.input => "is an earlier input",
            Some(other) if !inputs[other].accepts_copies => "is an input without `accepts_copies`",
            _ => return Ok(()),
        };
        let cause = Error::new(Reason::LOOPING_PUBLICATION, format_args!("{name} {text}"));
        Err(Setback { remedy: Remedy::SetAside, cause })
    }
}

/// The queue was altered or defined anew after it had been opened.
fn is_stale(cause: &trommel_mqi::Error) -> bool {
    matches!(cause.reason().code(), mq::MQRC_OBJECT_CHANGED | mq::MQRC_Q_DELETED)
}

fn nowhere(text: &str) -> Setback {
    Setback { remedy: Remedy::Stall, cause: Error::new(Reason::UNKNOWN_OBJECT_NAME, text) }
}
