//! The queued interface: `RegSub`, `DeregSub` and `Publish` commands in an MQRFH2.

mod folder;
mod register;
mod reply;

use trommel_definitions::internal::error;
use trommel_message::internal::{Storage, View};
use trommel_message::{ContentError, Message, Reason};

use self::folder::Folder;
pub(crate) use self::folder::Recipient;
pub use self::reply::{Completion, Reply};
use crate::objects::inherited::ObjectTree;
use crate::{Error, Topics};

const PUBLISH_OPTIONS: [&str; 6] =
    ["RetainPub", "IsRetainedPub", "OtherSubsOnly", "Local", "CorrelAsId", "None"];

/// What a `Publish` command asks for beside its topics.
#[derive(Default)]
pub(crate) struct Publish {
    pub is_local: bool,
    pub not_for: Option<Recipient>,
}

impl Publish {
    /// Also returns what goes before each topic. For any other message, the defaults.
    pub fn read<'t>(
        view: &View<'_>,
        tree: &'t ObjectTree,
    ) -> Result<(Option<&'t str>, Publish), Error> {
        let folder = view.command_folder().map(Folder);
        let Some(folder) = folder.filter(|folder| folder.get("Command") == Some("Publish")) else {
            return Ok((None, Publish::default()));
        };
        let publisher = || folder.recipient(view.message().md(), "PubOpt");
        let not_for = folder.has("PubOpt", "OtherSubsOnly").then(publisher);
        Ok((folder.sub_point(tree)?, Publish { is_local: folder.has("PubOpt", "Local"), not_for }))
    }
}

fn missing(element: &str) -> Error {
    error(Reason::RFH_PARM_MISSING, format!("the command has no `{element}`"))
}

/// Queued publish/subscribe.
impl Topics {
    /// Carries out the `psc` command in `message`, and returns the answer to it.
    ///
    /// A folder without `Command` registers. For a valid `Publish` this calls `publish`, which
    /// is to publish `message`, make the deliveries and return what
    /// [`Publication::settle`](crate::Publication::settle) says.
    pub fn command(
        &self,
        message: &Message<'_>,
        publish: impl FnOnce() -> Result<(), Error>,
    ) -> Reply {
        let mut reply = Reply {
            completion: Completion::Ok,
            cause: None,
            subscriptions: Vec::new(),
            request: message.md().clone(),
            elements: Vec::new(),
        };
        if let Err(cause) = self.carry_out(message, publish, &mut reply) {
            (reply.completion, reply.cause) = (Completion::Error, Some(cause));
        }
        reply
    }

    fn carry_out(
        &self,
        message: &Message<'_>,
        publish: impl FnOnce() -> Result<(), Error>,
        reply: &mut Reply,
    ) -> Result<(), Error> {
        let broken = |cause: &ContentError| error(cause.detail(), cause.text());
        let (options, mut storage) =
            (self.current.load().settings().read.clone(), Storage::default());
        View::admit(message, &options).map_err(|cause| broken(&cause))?;
        let view = View::new(message, &options, &mut storage);
        view.check_folders(|name| name == b"psc").map_err(broken)?;
        let folder = Folder(view.command_folder().ok_or_else(|| {
            error(Reason::RFH_COMMAND_ERROR, "the message has no MQRFH2 with a psc folder")
        })?);
        reply.elements = folder.elements();
        folder.check()?;
        match folder.get("Command").unwrap_or("RegSub") {
            "RegSub" => reply.subscriptions = self.register(folder, message.md())?,
            "DeregSub" => reply.subscriptions = self.deregister(folder, message.md())?,
            "Publish" => {
                folder.check_options("PubOpt", &PUBLISH_OPTIONS, Reason::PUB_OPTIONS_ERROR)?;
                folder.all("Topic").next().ok_or_else(|| missing("Topic"))?;
                if folder.all("Topic").any(str::is_empty) {
                    return Err(error(Reason::TOPIC_ERROR, "a `Topic` is empty"));
                }
                publish().map_err(register::in_command_terms)?;
                if folder.has("PubOpt", "RetainPub") {
                    let cause = error(Reason::FUNCTION_NOT_SUPPORTED, "it was not retained");
                    (reply.completion, reply.cause) = (Completion::Warning, Some(cause));
                }
            }
            _ => {
                let text = "the `Command` is not RegSub, DeregSub or Publish";
                return Err(error(Reason::RFH_COMMAND_ERROR, text));
            }
        }
        Ok(())
    }
}
