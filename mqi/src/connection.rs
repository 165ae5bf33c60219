//! A connection and its unit of work.

use std::fmt;
use std::rc::Rc;

use libmqm_sys as mq;
use libmqm_sys::dlopen2::MqmContainer;

use crate::Queue;
use crate::error::{Result, Status};
use crate::fields::{name, unpadded};

/// A connection to a queue manager, for one thread. It ends once its queues are dropped too, and
/// then backs out what is not committed.
#[derive(Clone)]
pub struct Connection(Rc<Handle>);

struct Handle {
    calls: &'static MqmContainer,
    number: mq::MQHCONN,
}

/// What a queue manager says of itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ManagerAttributes {
    /// `QMNAME`.
    pub name: String,
    /// `DEADQ`, which may be empty.
    pub dead_letter_queue: String,
    /// `MAXUMSGS`.
    pub max_uncommitted_messages: usize,
    /// `MAXHANDS`.
    pub max_handles: usize,
}

/// How the queue manager duplicates a queue's messages.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Streaming {
    /// `STREAMQ`, which may be empty.
    pub queue: String,
    /// Whether `STRMQOS` is `MUSTDUP`.
    pub must_duplicate: bool,
}

impl Connection {
    pub(crate) fn new(calls: &'static MqmContainer, number: mq::MQHCONN) -> Connection {
        Connection(Rc::new(Handle { calls, number }))
    }

    #[inline]
    pub(crate) fn parts(&self) -> (&'static MqmContainer, mq::MQHCONN) {
        (self.0.calls, self.0.number)
    }

    /// MQOPEN with these `MQOO_*` options. `queue_manager` is empty for a local name.
    pub fn open(&self, queue: &str, queue_manager: &str, options: i32) -> Result<Queue> {
        let descriptor = mq::MQOD {
            ObjectName: name(queue)?,
            ObjectQMgrName: name(queue_manager)?,
            ..libmqm_default::MQOD_DEFAULT
        };
        Queue::open(self, descriptor, queue, options)
    }

    /// Asks the queue manager, which takes its `inq` authority.
    pub fn attributes(&self) -> Result<ManagerAttributes> {
        let descriptor = mq::MQOD { ObjectType: mq::MQOT_Q_MGR, ..libmqm_default::MQOD_DEFAULT };
        let manager = Queue::open(self, descriptor, "the queue manager", mq::MQOO_INQUIRE)?;
        let (numbers, [name, dead_letter_queue]) = manager.inquire(
            [mq::MQIA_MAX_UNCOMMITTED_MSGS, mq::MQIA_MAX_HANDLES],
            [mq::MQCA_Q_MGR_NAME, mq::MQCA_DEAD_LETTER_Q_NAME],
        )?;
        let [max_uncommitted_messages, max_handles] = numbers.map(|n| n.max(0) as usize);
        let (name, dead_letter_queue) = (unpadded(&name), unpadded(&dead_letter_queue));
        Ok(ManagerAttributes { name, dead_letter_queue, max_uncommitted_messages, max_handles })
    }

    /// The queue that an alias stands for, and for any other queue its own name. It takes `inq`.
    pub fn base_queue(&self, name: &str) -> Result<String> {
        // An open that is only for inquiring resolves no name.
        let queue = self.open(name, "", mq::MQOO_INQUIRE)?;
        if queue.inquire([mq::MQIA_Q_TYPE], [])?.0 != [mq::MQQT_ALIAS] {
            return Ok(name.into());
        }
        queue.inquire([], [mq::MQCA_BASE_Q_NAME]).map(|([], [base])| unpadded(&base))
    }

    /// Where a local queue's messages are duplicated to. It takes `inq`, and MQ 9.2.3.
    pub fn streaming(&self, name: &str) -> Result<Streaming> {
        let queue = self.open(name, "", mq::MQOO_INQUIRE)?;
        let ([quality], [to]) =
            queue.inquire([mq::MQIA_STREAM_QUEUE_QOS], [mq::MQCA_STREAM_QUEUE_NAME])?;
        Ok(Streaming { queue: unpadded(&to), must_duplicate: quality == mq::MQST_MUST_DUP })
    }

    /// MQCMIT. A mere warning is an error too, for it can mean that the work was backed out.
    pub fn commit(&self) -> Result {
        let ((calls, number), mut status) = (self.parts(), Status::default());
        // SAFETY: the call takes only numbers.
        unsafe { calls.MQCMIT(number, &mut status.code, &mut status.reason) };
        status.unless_warned("MQCMIT")
    }

    /// MQBACK.
    pub fn back_out(&self) -> Result {
        self.0.back_out()
    }
}

impl Handle {
    fn back_out(&self) -> Result {
        let mut status = Status::default();
        // SAFETY: the call takes only numbers.
        unsafe { self.calls.MQBACK(self.number, &mut status.code, &mut status.reason) };
        status.unless_failed("MQBACK")
    }
}

impl Drop for Handle {
    /// MQDISC would commit. If work might still be open, the handle is better left to leak.
    fn drop(&mut self) {
        if self.back_out().is_err_and(|cause| !cause.is_disconnection()) {
            return;
        }
        let mut status = Status::default();
        // SAFETY: the call takes only numbers.
        unsafe { self.calls.MQDISC(&mut self.number, &mut status.code, &mut status.reason) };
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Connection").field(&self.0.number).finish()
    }
}
