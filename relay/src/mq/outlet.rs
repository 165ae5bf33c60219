//! Puts: to the queues of an outcome, the backout queue and the dead-letter queue.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::SystemTime;

use libmqm_sys as mq;
use trommel_engine::{Put, PutKind};
use trommel_message::{Message, Mqmd, Reason};
use trommel_mqi::{Connection, DeadLetter, ManagerAttributes, Queue};

use super::input::Got;
use super::loops::Entrances;
use super::setback::{Remedy, Setback};
use super::settings::{APPLICATION, Context};
use crate::error::{Error, NOT_AUTHORIZED};
use crate::settings::Settings;

/// For the input, inquiries, and a target that is not kept open.
const SPARE_HANDLES: usize = 4;

pub(super) type Done = Result<(), Setback>;

/// One message for one queue.
#[derive(Clone)]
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

    pub fn reply(reply: &'p Message<'_>, queue: &'p str, manager: &'p str) -> Parcel<'p> {
        let (md, buffer) = (reply.md().clone(), reply.buffer().into());
        Parcel { queue, manager, md, buffer, options: mq::MQPMO_DEFAULT_CONTEXT }
    }

    /// The message as it came, for its input.
    pub fn original(original: &'p Got<'_>, keeps_coa_cod: bool) -> Parcel<'p> {
        let md = Put::passed_on(&original.md, keeps_coa_cod);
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
    context: Context,
    /// The number of the input that it serves.
    input: usize,
    connection: Connection,
    pub manager: ManagerAttributes,
    pub entrances: Entrances,
    targets: HashMap<String, Vec<Target>>,
    open_count: usize,
}

impl<'n> Outlet<'n> {
    pub fn new(
        settings: &'n Settings,
        context: Context,
        input: usize,
        connection: Connection,
    ) -> Outlet<'n> {
        let (manager, entrances, targets, open_count) = Default::default();
        Outlet { settings, context, input, connection, manager, entrances, targets, open_count }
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
        let options = self.context.put_options(parcel.options, is_of_last_get);
        let open_options = Context::open_options(options);
        let put = |queue: &Queue| queue.put(&parcel.md, &parcel.buffer, options, input);
        let is_it = |it: &&Target| it.manager == parcel.manager && it.options == open_options;
        let known = self.targets.get(parcel.queue).and_then(|targets| targets.iter().find(is_it));
        match known.map(|target| put(&target.queue)) {
            Some(Err(cause)) if is_stale(&cause) => self.close_all(),
            Some(done) => return Ok(done?),
            None => {}
        }
        let queue = self.open(parcel.queue, parcel.manager, options)?;
        self.refuse_loop(&queue)?;
        put(&queue)?;
        if self.open_count + SPARE_HANDLES < self.manager.max_handles {
            let target = Target { manager: parcel.manager.into(), options: open_options, queue };
            self.targets.entry(parcel.queue.into()).or_default().push(target);
            self.open_count += 1;
        }
        Ok(())
    }

    /// The queue is closed again, since it may be a temporary one.
    pub fn put_reply(&self, parcel: &Parcel<'_>) -> Done {
        let queue = self.open(parcel.queue, parcel.manager, parcel.options)?;
        self.refuse_loop(&queue)?;
        match queue.put(&parcel.md, &parcel.buffer, parcel.options, None) {
            Err(cause) if cause.reason().code() == mq::MQRC_PERSISTENT_NOT_ALLOWED => {
                let mut md = parcel.md.clone();
                md.set_persistence(mq::MQPER_NOT_PERSISTENT);
                Ok(queue.put(&md, &parcel.buffer, parcel.options, None)?)
            }
            done => Ok(done?),
        }
    }

    /// Opens a queue as a put with these options would.
    pub fn prove(&self, queue: &str, manager: &str, options: i32) -> Result<Queue, Setback> {
        self.open(queue, manager, self.context.put_options(options, true))
    }

    pub fn dead_letter_queue(&self) -> &str {
        self.settings.named_dead_letter_queue.as_ref().unwrap_or(&self.manager.dead_letter_queue)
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
        despite_header(parcel, |parcel| {
            self.put(&Parcel { queue, manager: "", ..parcel.clone() }, Some(input), true)
        })
    }

    /// The header names the parcel's own queue, to which a dead-letter handler would retry it.
    pub fn put_dead_letter(&mut self, parcel: &Parcel<'_>, reason: Reason, input: &Queue) -> Done {
        let queue = &self.dead_letter_queue().to_owned();
        if queue.is_empty() {
            return Err(nowhere(NO_DEAD_LETTER_QUEUE));
        }
        let manager =
            if parcel.manager.is_empty() { &self.manager.name } else { parcel.manager }.to_owned();
        let letter = DeadLetter::new(reason, parcel.queue, &manager);
        despite_header(parcel, |&Parcel { ref md, ref buffer, options, .. }| {
            let mut md = md.clone();
            let buffer = letter.prepend(&mut md, buffer, APPLICATION, SystemTime::now()).into();
            self.put(&Parcel { queue, manager: "", md, buffer, options }, Some(input), true)
        })
    }

    fn open(&self, queue: &str, manager: &str, put_options: i32) -> Result<Queue, Setback> {
        open_for_put(&self.connection, queue, manager, put_options)
    }

    pub fn refuse_loop(&self, target: &Queue) -> Done {
        let (name, manager) = target.resolved();
        if !(manager.is_empty() || manager == self.manager.name) {
            return Ok(());
        }
        let checked = self.entrances.check(&self.settings.input, self.input, name);
        checked.map_err(|cause| Setback { remedy: Remedy::SetAside, cause })
    }
}

pub(super) const NO_DEAD_LETTER_QUEUE: &str =
    "the queue manager has no DEADQ, and [relay] no `dead_letter_queue`";

pub(super) fn open_for_put(
    connection: &Connection,
    queue: &str,
    manager: &str,
    put_options: i32,
) -> Result<Queue, Setback> {
    connection.open(queue, manager, Context::open_options(put_options)).map_err(|cause| {
        let Setback { remedy, mut cause } = cause.into();
        if cause.reason() == NOT_AUTHORIZED {
            cause = Error::new(
                NOT_AUTHORIZED,
                format_args!("{cause}; {}", Context::advice(put_options)),
            );
        }
        Setback { remedy, cause }
    })
}

/// A malformed MQRFH2 can be got, but not put. It passes as mere bytes.
fn despite_header(parcel: &Parcel<'_>, mut put: impl FnMut(&Parcel<'_>) -> Done) -> Done {
    match put(parcel) {
        Err(setback) if setback.is_about_header() => {
            let mut bytes = parcel.clone();
            bytes.md.set_format("").expect("no format fits the field");
            put(&bytes)?;
            log::warn!("a message is set aside with MQFMT_NONE as its format: {}", setback.cause);
            Ok(())
        }
        done => done,
    }
}

/// The queue was altered or defined anew after it had been opened.
fn is_stale(cause: &trommel_mqi::Error) -> bool {
    matches!(cause.reason().code(), mq::MQRC_OBJECT_CHANGED | mq::MQRC_Q_DELETED)
}

fn nowhere(text: &str) -> Setback {
    Setback { remedy: Remedy::Stall, cause: Error::new(Reason::UNKNOWN_OBJECT_NAME, text) }
}
