//! The `[relay.mq]` table.

use std::num::NonZeroU16;
use std::path::PathBuf;

use libmqm_sys as mq;
use serde::Deserialize;
use trommel_message::internal::{Escaped, check_mq_name};
use trommel_mqi::ConnectOptions;

use crate::settings::{Input, Settings};

/// What the queue manager shows for the relay's connections, and its dead letters say.
pub(super) const APPLICATION: &str = "trommel relay";

/// It has no `Debug`, since a CCDT URL can hold a password.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of settings")]
pub(crate) struct MqSettings {
    pub queue_manager: String,
    pub connection: String,
    channel: String,
    ccdt_url: String,
    pub user: String,
    pub library: Option<PathBuf>,
    cipher_spec: String,
    peer_name: String,
    pub key_repository: Option<PathBuf>,
    pub key_password_env: Option<String>,
    pub key_password_file: Option<PathBuf>,
    certificate_label: String,
    pub context: Context,
    pub batch: NonZeroU16,
    pub complete_messages: bool,
}

/// How a copy gets its user, application and put time.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Context {
    Set,
    Pass,
    Default,
}

/// `MQOO_` and `MQPMO_` have the same values for these.
const SET_CONTEXT: i32 = mq::MQPMO_SET_ALL_CONTEXT | mq::MQPMO_SET_IDENTITY_CONTEXT;
const PASS_CONTEXT: i32 = mq::MQPMO_PASS_ALL_CONTEXT | mq::MQPMO_PASS_IDENTITY_CONTEXT;

impl Context {
    /// For a put that would set its context. Only that of the last get can be passed.
    pub(super) fn put_options(self, options: i32, is_of_last_get: bool) -> i32 {
        let instead = match (self, options & SET_CONTEXT) {
            (Context::Set, _) | (_, 0) => return options,
            (Context::Pass, _) if !is_of_last_get => mq::MQPMO_DEFAULT_CONTEXT,
            (Context::Pass, mq::MQPMO_SET_ALL_CONTEXT) => mq::MQPMO_PASS_ALL_CONTEXT,
            (Context::Pass, _) => mq::MQPMO_PASS_IDENTITY_CONTEXT,
            (Context::Default, _) => mq::MQPMO_DEFAULT_CONTEXT,
        };
        options & !SET_CONTEXT | instead
    }

    pub(super) fn open_options(put_options: i32) -> i32 {
        mq::MQOO_OUTPUT | put_options & (SET_CONTEXT | PASS_CONTEXT)
    }

    /// What to do when an open for these is not authorised.
    pub(super) fn advice(put_options: i32) -> &'static str {
        match put_options & (SET_CONTEXT | PASS_CONTEXT) {
            0 => "grant +put on it",
            mq::MQPMO_SET_ALL_CONTEXT => {
                "grant +put and +setall on it and +setall on the queue manager, or set `context` \
                 in [relay.mq] to \"pass\" or \"default\""
            }
            mq::MQPMO_SET_IDENTITY_CONTEXT => {
                "grant +put and +setid on it and +setid on the queue manager, or set `context` in \
                 [relay.mq] to \"pass\" or \"default\""
            }
            _ => "grant +put and +passall on it, or set `context` in [relay.mq] to \"default\"",
        }
    }
}

impl Default for MqSettings {
    fn default() -> MqSettings {
        MqSettings {
            queue_manager: String::new(),
            connection: String::new(),
            channel: String::new(),
            ccdt_url: String::new(),
            user: String::new(),
            library: None,
            cipher_spec: String::new(),
            peer_name: String::new(),
            key_repository: None,
            key_password_env: None,
            key_password_file: None,
            certificate_label: String::new(),
            context: Context::Set,
            batch: const { NonZeroU16::new(50).unwrap() },
            complete_messages: false,
        }
    }
}

impl MqSettings {
    /// A library's bare name is the loader's to find, and so is not among them.
    pub fn files(&mut self) -> Vec<&mut PathBuf> {
        let library = self.library.as_mut().filter(|path| path.components().count() > 1);
        [self.key_repository.as_mut(), self.key_password_file.as_mut(), library]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn check(&self, common: &Settings) -> Result<(), String> {
        if common.has_password() && self.user.is_empty() {
            return Err("a password needs a `user` in [relay.mq]".into());
        }
        let is_adrift = |input: &Input| {
            input.subscribe.is_none()
                && (input.subscription.is_some() || input.new_publications_only)
        };
        if common.input.iter().any(is_adrift) {
            return Err("`subscription` and `new_publications_only` need `subscribe`".into());
        }
        for input in common.input.iter().filter(|input| input.streamed_from.is_some()) {
            if common.is_own_queue(input.source()) || input.subscribe.is_some() {
                return Err(
                    "`streamed_from` names an application's queue, which the relay leaves \
                    alone; such an input cannot `subscribe`"
                        .into(),
                );
            }
        }
        // A group of queue managers in a CCDT has a `*` before its name.
        let manager = Some(self.queue_manager.trim_start_matches('*')).filter(|it| !it.is_empty());
        let inputs = common.input.iter().flat_map(|input| [input.queue.as_str(), input.source()]);
        let others =
            [common.named_dead_letter_queue.as_deref(), common.control_queue.as_deref(), manager];
        for name in inputs.chain(others.into_iter().flatten()) {
            check_mq_name(name).map_err(|cause| format!("`{}` {cause}", Escaped(name)))?;
        }
        self.connect_options().check().map_err(|cause| cause.to_string())
    }

    /// Without the passwords, which only a relay that runs can know.
    pub fn connect_options(&self) -> ConnectOptions {
        let mut options = ConnectOptions::default();
        options.queue_manager.clone_from(&self.queue_manager);
        options.connection.clone_from(&self.connection);
        options.channel.clone_from(&self.channel);
        options.ccdt_url.clone_from(&self.ccdt_url);
        options.user.clone_from(&self.user);
        options.cipher_spec.clone_from(&self.cipher_spec);
        options.peer_name.clone_from(&self.peer_name);
        options.certificate_label.clone_from(&self.certificate_label);
        options.application = APPLICATION.into();
        if let Some(path) = self.key_repository.as_ref().map(|path| path.to_string_lossy()) {
            // Clients before 9.3 add the extension whether or not it is there.
            options.key_repository = path.strip_suffix(".kdb").unwrap_or(&path).into();
        }
        options
    }
}
