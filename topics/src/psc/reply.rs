//! The answer to a `psc` command.

use trommel_definitions::internal::error;
use trommel_message::{Message, Mqmd, Reason, Rfh2};

use crate::{Error, Replay, SubscriptionId};

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Completion {
    /// It was carried out.
    Ok,
    /// It was carried out, but for something that it asked for.
    Warning,
    /// It was refused, and nothing changed.
    Error,
}

/// The answer to a `psc` command, as values and as a message with a `pscr` folder.
#[derive(Clone, Debug)]
pub struct Reply {
    pub(crate) completion: Completion,
    pub(crate) cause: Option<Error>,
    pub(crate) subscriptions: Vec<SubscriptionId>,
    pub(crate) request: Mqmd,
    /// The command's elements, which a reply that is not `ok` repeats.
    pub(crate) elements: Vec<(&'static str, String)>,
    pub(crate) replay: Replay,
}

impl Reply {
    /// It says `ok` to the command with this descriptor.
    #[doc(hidden)]
    pub fn to(request: &Mqmd) -> Reply {
        let (cause, subscriptions, elements, replay) = Default::default();
        Reply {
            completion: Completion::Ok,
            cause,
            subscriptions,
            request: request.clone(),
            elements,
            replay,
        }
    }

    pub(crate) fn warn(&mut self, text: &str) {
        self.amend(Completion::Warning, error(Reason::FUNCTION_NOT_SUPPORTED, text));
    }

    /// For what the host has found while it made the deliveries.
    #[doc(hidden)]
    pub fn amend(&mut self, completion: Completion, cause: Error) {
        (self.completion, self.cause) = (completion, Some(cause));
    }

    /// The retained publications that a `RegSub` or `ReqUpdate` gets.
    pub fn replay(&self) -> &Replay {
        &self.replay
    }

    /// How the command ended.
    pub fn completion(&self) -> Completion {
        self.completion
    }

    /// The reason for a warning or an error, else [`Reason::NONE`].
    pub fn reason(&self) -> Reason {
        self.cause.as_ref().map_or(Reason::NONE, Error::reason)
    }

    /// What a warning or an error is about. The message carries only its reason.
    pub fn cause(&self) -> Option<&Error> {
        self.cause.as_ref()
    }

    /// The subscriptions that were registered or deregistered.
    pub fn subscriptions(&self) -> &[SubscriptionId] {
        &self.subscriptions
    }

    /// The message to put to the command's `ReplyToQ`: a reply with the command's `MsgId` as its
    /// `CorrelId`, and an MQRFH2 for a buffer. `MQRO_PASS_MSG_ID` and `MQRO_PASS_CORREL_ID` are
    /// honoured.
    pub fn to_message(&self) -> Message<'static> {
        const MQMT_REPLY: i32 = 2;
        const MQRO_PASS_CORREL_ID: i32 = 0x40;
        const MQRO_PASS_MSG_ID: i32 = 0x80;
        let mut header = Rfh2::new();
        let mut add = |name: &str, text: &str| {
            header.add(name, text).expect("the names are this crate's own");
        };
        let completion = match self.completion {
            Completion::Ok => "ok",
            Completion::Warning => "warning",
            Completion::Error => "error",
        };
        add("pscr.Completion", completion);
        if let Some(cause) = &self.cause {
            add("pscr.Response.Reason", &cause.reason().code().to_string());
            self.elements.iter().for_each(|(name, text)| add(&format!("psc.{name}"), text));
        }
        let mut md = Mqmd::new();
        md.set_msg_type(MQMT_REPLY);
        md.set_priority(self.request.priority());
        md.set_persistence(self.request.persistence());
        md.set_coded_char_set_id(1208);
        let (request, fits) = (&self.request, "all ids have 24 bytes");
        let passes = |option: i32| request.report() & option != 0;
        let correlation =
            if passes(MQRO_PASS_CORREL_ID) { request.correl_id() } else { request.msg_id() };
        md.set_correl_id(correlation).expect(fits);
        if passes(MQRO_PASS_MSG_ID) {
            md.set_msg_id(request.msg_id()).expect(fits);
        }
        let buffer = header.prepend(&mut md, &[]);
        Message::from_mq(md, buffer)
    }
}
