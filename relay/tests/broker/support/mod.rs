//! The private broker, a client of it, and relay processes.

mod client;
#[allow(dead_code, reason = "the other transport uses the rest")]
#[path = "../../support/mod.rs"]
mod common;
mod numbered;

use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use client::{Client, Letter};
pub use common::*;
pub use numbered::*;
use tempfile::TempDir;

pub const DEAD: &str = "trommel.dead-letter";
pub const EVERYTHING: &str = "input = [{ queue = 'IN' }]\n[[subscription]]\nid = 'OUT'\n";

fn broker_script() -> Command {
    Command::new(root().join("relay/scripts/broker.sh"))
}

/// Runs `broker.sh`.
#[track_caller]
pub fn broker(arguments: &[&str]) -> String {
    output_of(broker_script().args(arguments))
}

#[track_caller]
pub fn on_node(node: usize, arguments: &[&str]) -> String {
    output_of(broker_script().args(arguments).env("BROKER_NODE", node.to_string()))
}

/// Changes some of the broker's settings for the channels that open while it lives.
pub struct Tuning;

impl Tuning {
    pub fn new(max_message_size: usize, consumer_timeout: Duration) -> Tuning {
        Tuning::apply(max_message_size, consumer_timeout, 200);
        Tuning
    }

    /// At each tick a channel looks for timeouts, and forgets its user's permissions.
    pub fn quick_ticks() -> Tuning {
        Tuning::new(USUAL_SIZE, USUAL_TIMEOUT)
    }

    fn apply(size: usize, timeout: Duration, tick: u32) {
        let timeout = timeout.as_millis();
        let settings = format!(
            "[{{max_message_size, {size}}}, {{consumer_timeout, {timeout}}}, \
             {{channel_tick_interval, {tick}}}]"
        );
        let code = format!(
            "rpc:multicall(application, set_env, [[{{rabbit, {settings}}}]]), \
             rpc:multicall(persistent_term, put, [max_message_size, {size}])."
        );
        broker(&["ctl", "eval", &code]);
    }
}

pub const USUAL_SIZE: usize = 16 << 20;
pub const USUAL_TIMEOUT: Duration = Duration::from_secs(1800);

impl Drop for Tuning {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            Tuning::apply(USUAL_SIZE, USUAL_TIMEOUT, 60_000);
        }
    }
}

/// The broker to oneself, with an empty virtual host.
pub struct Rig {
    pub vhost: String,
    pub client: Client,
    folder: TempDir,
    _turn: MutexGuard<'static, u32>,
}

impl Rig {
    pub fn new() -> Rig {
        static VHOSTS_USED: Mutex<u32> = Mutex::new(0);
        let mut turn = VHOSTS_USED.lock().unwrap_or_else(PoisonError::into_inner);
        *turn += 1;
        let vhost = turn.to_string();
        let folder = TempDir::new_in(variable("BROKER_DIR")).unwrap();
        Rig { client: Client::connect(&url(&vhost)), vhost, folder, _turn: turn }
    }

    pub fn url(&self) -> String {
        url(&self.vhost)
    }

    /// A client that logs in as `alice` or `bob`.
    pub fn client_of(&self, user: &str) -> Client {
        Client::connect(&self.url().replace("guest", user))
    }

    /// Sets what the user `relay` may configure, write and read.
    pub fn permit(&self, patterns: [&str; 3]) {
        broker(&[&["ctl", "set_permissions", "-p", &self.vhost, "relay"], &patterns[..]].concat());
    }

    pub fn start_broker(&mut self) {
        broker(&["start"]);
        self.client = Client::connect(&self.url());
    }

    /// The lines of a `rabbitmqctl list_` command for this virtual host.
    pub fn list(&self, things: &str, columns: &[&str]) -> Vec<String> {
        let listed = broker(&[&["ctl", things, "-p", &self.vhost], columns].concat());
        listed.lines().map(String::from).collect()
    }

    /// Keeps sending numbered messages while `work` runs, so that it cannot come too late. Returns
    /// how many have been sent, counting the `sent` before.
    pub fn while_sending(
        &self,
        queue: &str,
        mut sent: usize,
        letter: fn(usize) -> Letter,
        work: impl FnOnce(),
    ) -> usize {
        let client = Client::connect(&self.url());
        std::thread::scope(|scope| {
            let (working, worked) = mpsc::channel::<()>();
            let sender = scope.spawn(move || {
                while worked.recv_timeout(Duration::from_millis(10))
                    == Err(RecvTimeoutError::Timeout)
                {
                    client.send(queue, (sent..sent + 10).map(letter));
                    sent += 10;
                }
                sent
            });
            work();
            drop(working);
            sender.join().unwrap()
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        std::fs::write(&path, text).unwrap();
        path
    }

    /// `rest` goes on from inside the `[relay]` table.
    pub fn configure(&self, name: &str, rest: &str) -> PathBuf {
        let text = format!("[relay]\nurl = '{}'\nmetrics_port = 0\n{rest}", self.url());
        self.write(&format!("{name}.toml"), &text)
    }

    /// A relay with the login `relay`, which need not become ready.
    pub fn restricted_relay(&self, rest: &str) -> Process {
        let text = std::fs::read_to_string(self.configure("restricted", rest)).unwrap();
        let text = text.replace("guest:guest", "relay:open-sesame");
        Process::spawn(&self.write("restricted.toml", &text), &[])
    }

    /// A relay that is ready.
    pub fn relay(&self, name: &str, rest: &str) -> Process {
        Process::spawn(&self.configure(name, rest), &[]).ready()
    }
}

/// A test that fails must not leave the next one a broker that is stopped or in alarm.
impl Drop for Rig {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for action in ["crash", "start"] {
                _ = broker_script().arg(action).status();
            }
        }
    }
}

fn url(vhost: &str) -> String {
    format!("amqp://guest:guest@127.0.0.1:{}/{vhost}", variable("BROKER_PORT"))
}
