//! The `[relay.mq]` table.

use std::num::NonZeroU16;
use std::path::PathBuf;

use libmqm_sys as mq;
use serde::Deserialize;
use trommel_mqi::ConnectOptions;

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
