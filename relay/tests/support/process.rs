//! A running `trommel relay`.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command};

use tempfile::NamedTempFile;

use super::{eventually, output_of, variable};

pub struct Process {
    child: Child,
    log: NamedTempFile,
}

impl Process {
    pub fn command(config: &Path) -> Command {
        let mut command = Command::new(Path::new(&variable("OUT")).join("trommel"));
        command.args(["relay", "--config"]).arg(config);
        command
    }

    pub fn spawn(config: &Path, environment: &[(&str, &str)]) -> Process {
        Process::of(Process::command(config).envs(environment.iter().copied()))
    }

    pub fn of(command: &mut Command) -> Process {
        let log = NamedTempFile::new().unwrap();
        Process { child: command.stderr(log.reopen().unwrap()).spawn().unwrap(), log }
    }

    #[track_caller]
    pub fn ready(mut self) -> Process {
        self.await_log("ready, connected", 1);
        self
    }

    /// Waits until it serves its health check.
    #[track_caller]
    pub fn started(mut self) -> Process {
        self.await_log("metrics at", 1);
        self
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into()
    }

    #[track_caller]
    pub fn await_log(&mut self, text: &str, times: usize) {
        eventually(&format!("`{text}` in the log"), || {
            let has_ended = self.has_ended();
            let is_there = self.log().matches(text).count() >= times;
            assert!(is_there || !has_ended, "the relay ended without logging `{text}`");
            is_there
        });
    }

    /// A file of `/proc`.
    pub fn proc(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.child.id())).unwrap()
    }

    pub fn open_files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(format!("/proc/{}/fd", self.child.id())).unwrap();
        let targets = entries.filter_map(|entry| entry.ok()?.path().read_link().ok());
        targets.map(|target| target.display().to_string()).collect()
    }

    pub fn signal(&self, name: &str) {
        output_of(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.child.id())));
    }

    /// Sends SIGHUP, and waits until the new configuration is in force.
    #[track_caller]
    pub fn reload(&mut self) {
        let before = self.log().matches("reloaded").count();
        self.signal("HUP");
        self.await_log("reloaded", before + 1);
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn exit_status(&mut self) -> i32 {
        eventually("the relay to exit", || self.has_ended());
        self.child.wait().unwrap().code().expect("no signal ends it")
    }

    /// Sends SIGTERM, and demands a clean exit.
    #[track_caller]
    pub fn stop(&mut self) {
        self.signal("TERM");
        assert_eq!(self.exit_status(), 0);
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// The whole HTTP response.
    pub fn get(&self, path: &str) -> String {
        let log = self.log();
        let address = log.split("metrics at http://").nth(1).unwrap().split('/').next().unwrap();
        let (mut socket, mut response) = (TcpStream::connect(address).unwrap(), String::new());
        write!(socket, "GET {path} HTTP/1.1\r\nHost: {address}\r\n\r\n").unwrap();
        socket.read_to_string(&mut response).unwrap();
        response
    }

    #[track_caller]
    pub fn metric(&self, name: &str) -> usize {
        let (metrics, start) = (self.get("/metrics"), format!("trommel_relay_{name} "));
        let value = metrics.lines().find_map(|line| line.strip_prefix(&start));
        value.unwrap_or_else(|| panic!("no {name} in {metrics}")).parse().unwrap()
    }

    pub fn finished(&self) -> usize {
        self.metric("messages_total")
    }

    #[track_caller]
    pub fn await_finished(&self, count: usize) {
        eventually(&format!("{count} finished messages"), || self.finished() >= count);
    }

    #[track_caller]
    pub fn await_health(&self, status: u16, text: &str) {
        eventually(&format!("the health check to say `{text}`"), || {
            let response = self.get("/health");
            response.starts_with(&format!("HTTP/1.1 {status}")) && response.contains(text)
        });
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            eprintln!(
                "--- a relay's log\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(4000))..]
            );
        }
    }
}
