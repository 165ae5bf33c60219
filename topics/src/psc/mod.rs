//! The queued interface: the commands of a `psc` folder in an MQRFH2.

mod folder;
mod register;
mod reply;

use trommel_definitions::internal::error;
use trommel_message::internal::{Storage, View};
use trommel_message::{ContentError, Message, Reason};

use self::folder::Folder;
pub(crate) use self::folder::Recipient;
pub use self::reply::{Completion, Reply};
use crate::matching::pattern::join;
use crate::objects::inherited::ObjectTree;
use crate::topics::Owner;
use crate::{Error, Topics};

const PUBLISH_OPTIONS: [&str; 6] =
    ["RetainPub", "IsRetainedPub", "OtherSubsOnly", "Local", "CorrelAsId", "None"];

/// What a `Publish` command asks for beside its topics.
#[derive(Default)]
pub(crate) struct Publish {
    pub is_given: bool,
    pub is_local: bool,
    pub retains: bool,
    pub not_for: Option<Recipient>,
}

impl Publish {
    /// Also returns what goes before each topic. For any other message, the defaults.
    pub fn read<'t>(
        view: &View<'_>,
        tree: &'t ObjectTree,
    ) -> Result<(Option<&'t str>, Publish), Error> {
        let Some(folder) = Publish::folder(view) else { return Ok((None, Publish::default())) };
        let publisher = || folder.recipient(view.message().md(), "PubOpt");
        let not_for = folder.has("PubOpt", "OtherSubsOnly").then(publisher);
        let (is_local, retains) =
            (folder.has("PubOpt", "Local"), folder.has("PubOpt", "RetainPub"));
        Ok((folder.sub_point(tree)?, Publish { is_given: true, is_local, retains, not_for }))
    }

    fn folder<'v>(view: &'v View<'_>) -> Option<Folder<'v>> {
        view.command_folder().map(Folder).filter(|folder| folder.get("Command") == Some("Publish"))
    }

    pub fn is_in(view: &View<'_>) -> bool {
        Publish::folder(view).is_some()
    }

    pub fn asks_to_retain(view: &View<'_>) -> bool {
        Publish::folder(view).is_some_and(|folder| folder.has("PubOpt", "RetainPub"))
    }
}

/// What a host that serves a control queue adds to a command.
#[doc(hidden)]
pub struct Conditions<'a> {
    /// Is given the queue and the queue manager of a registration.
    pub check_destination: &'a dyn Fn(&str, &str) -> Result<(), Error>,
    pub most_registrations: Option<usize>,
    /// Whether the command may have been carried out before, with its answer and its replay lost.
    pub is_repeat: bool,
}

impl Default for Conditions<'_> {
    fn default() -> Self {
        Conditions { check_destination: &|_, _| Ok(()), most_registrations: None, is_repeat: false }
    }
}

impl Owner<'_> {
    /// As [`Topics::command`].
    pub fn command_under(
        self,
        message: &Message<'_>,
        conditions: &Conditions<'_>,
        publish: impl FnOnce() -> Result<(), Error>,
    ) -> Reply {
        let mut reply = Reply::to(message.md());
        if let Err(cause) = self.0.carry_out(message, conditions, publish, &mut reply) {
            reply.amend(Completion::Error, cause);
        }
        reply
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
    ///
    /// After a `Publish`, call [`retain`](Topics::retain) once it is committed. After any other
    /// command, deliver the reply's [`replay`](Reply::replay).
    pub fn command(
        &self,
        message: &Message<'_>,
        publish: impl FnOnce() -> Result<(), Error>,
    ) -> Reply {
        Owner(self).command_under(message, &Conditions::default(), publish)
    }

    fn carry_out(
        &self,
        message: &Message<'_>,
        conditions: &Conditions<'_>,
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
            "RegSub" => {
                reply.subscriptions = self.register(folder, message.md(), conditions)?;
                reply.replay =
                    self.replay_registrations(&reply.subscriptions, conditions.is_repeat)?;
            }
            "ReqUpdate" => reply.replay = self.request_update(folder, message.md())?,
            "DeletePub" => self.delete_publications(folder, reply)?,
            "DeregSub" => match self.deregister(folder, message.md()) {
                Err(cause) if conditions.is_repeat && cause.reason() == Reason::NOT_REGISTERED => {}
                ended => reply.subscriptions = ended?,
            },
            "Publish" => {
                folder.check_options("PubOpt", &PUBLISH_OPTIONS, Reason::PUB_OPTIONS_ERROR)?;
                folder.all("Topic").next().ok_or_else(|| missing("Topic"))?;
                if folder.all("Topic").any(str::is_empty) {
                    return Err(error(Reason::TOPIC_ERROR, "a `Topic` is empty"));
                }
                publish().map_err(register::in_command_terms)?;
            }
            _ => {
                let text = "the `Command` is not RegSub, DeregSub, Publish, ReqUpdate or DeletePub";
                return Err(error(Reason::RFH_COMMAND_ERROR, text));
            }
        }
        Ok(())
    }

    fn delete_publications(&self, folder: Folder<'_>, reply: &mut Reply) -> Result<(), Error> {
        folder.check_options("DelOpt", &["Local", "None"], Reason::DEL_OPTIONS_ERROR)?;
        folder.all("Topic").next().ok_or_else(|| missing("Topic"))?;
        if folder.all("Topic").any(str::is_empty) {
            return Err(error(Reason::TOPIC_ERROR, "a `Topic` is empty"));
        }
        let state = self.current.load_full();
        let prefix = folder.sub_point(&state.tree)?.unwrap_or("");
        for topic in folder.all("Topic") {
            self.clear_retained(&join(prefix, topic)).map_err(register::in_command_terms)?;
        }
        let is_clustered = state.tree.objects.values().any(|it| it.own_cluster().is_some());
        if (is_clustered || state.neighbours().next().is_some()) && !folder.has("DelOpt", "Local") {
            reply.warn("they are deleted on this node only");
        }
        Ok(())
    }
}
