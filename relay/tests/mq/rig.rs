//! A queue manager with the queues of `queues.mqsc`, and a client of it. Here and in
//! configurations, `@A` is short for `TROMMEL.T.A`.

#[allow(dead_code, reason = "the other transport uses the rest")]
#[path = "../support/mod.rs"]
mod common;

use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

pub use common::*;
use libmqm_sys as mq;
use tempfile::TempDir;
pub use trommel_message::{Mqmd, Rfh2};
use trommel_mqi::{ConnectOptions, Connection, Library};

pub type Letter = (Mqmd, Vec<u8>);

pub const TO_A: &str = "[[router]]\nsource = '@IN'\nroutes = []\notherwise = '@A'\n";

static LIBRARY: LazyLock<Library> = LazyLock::new(|| Library::load(None).unwrap());

pub fn full(text: &str) -> String {
    text.replace('@', "TROMMEL.T.")
}

/// A persistent text with a context of its own.
pub fn letter(body: &str) -> Letter {
    let mut md = Mqmd::new();
    md.set_version(2).unwrap();
    md.set_format("MQSTR").unwrap();
    md.set_coded_char_set_id(1208);
    md.set_persistence(1);
    md.set_user_identifier("alice").unwrap();
    md.set_put_appl_name("shop").unwrap();
    md.set_put_date("20240229").unwrap();
    md.set_put_time("12345678").unwrap();
    (md, body.into())
}

pub fn changed((mut md, buffer): Letter, change: impl FnOnce(&mut Mqmd)) -> Letter {
    change(&mut md);
    (md, buffer)
}

pub fn with_reports(letter: Letter) -> Letter {
    changed(letter, |md| {
        md.set_report(mq::MQRO_COA | mq::MQRO_COD | mq::MQRO_PASS_CORREL_ID);
        md.set_reply_to_q(full("@REPORTS")).unwrap();
    })
}

pub fn with_header(properties: &[(&str, &str)], (mut md, buffer): Letter) -> Letter {
    let mut header = Rfh2::new();
    properties.iter().for_each(|(name, text)| _ = header.add(name, full(text).as_str()).unwrap());
    let buffer = header.prepend(&mut md, &buffer);
    (md, buffer)
}

pub fn texts(letters: &[Letter]) -> Vec<String> {
    letters.iter().map(|(_, buffer)| String::from_utf8_lossy(buffer).into()).collect()
}

/// Its reason, its intended queue and the original text.
pub fn dead_letter((md, buffer): &Letter) -> (i32, String, String) {
    assert_eq!(md.format(), b"MQDEAD");
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().replace("TROMMEL.T.", "@");
    (
        i32::from_ne_bytes(*buffer[8..].first_chunk().unwrap()),
        text(&buffer[12..60]),
        text(&buffer[172..]),
    )
}

pub struct Rig {
    pub manager: String,
    pub connection: Connection,
    user: String,
    folder: TempDir,
}

fn is_fake() -> bool {
    std::env::var_os("MQSERVER").is_none()
}

#[allow(unsafe_code)]
#[track_caller]
fn command(manager: &str, line: &str) -> String {
    type Command = unsafe extern "C" fn(*const c_char, *const c_char, *mut c_char, usize) -> bool;
    let [manager, text] = [manager, &full(line)].map(|text| CString::new(text).unwrap());
    let mut answer = [0u8; 1024];
    // SAFETY: that is the signature in the fake's admin.c, and the texts end in NUL.
    unsafe {
        let library = libc::dlopen(c"libmqm_r.so".as_ptr(), libc::RTLD_NOW);
        let symbol = libc::dlsym(library, c"fake_command".as_ptr());
        let run: Option<Command> = std::mem::transmute(symbol);
        let (run, into) = (run.expect("only the fake takes commands"), answer.as_mut_ptr().cast());
        assert!(run(manager.as_ptr(), text.as_ptr(), into, answer.len()), "not understood: {line}");
    }
    CStr::from_bytes_until_nul(&answer).unwrap().to_str().unwrap().into()
}

impl Rig {
    pub fn new() -> Rig {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let setting = |name| std::env::var(name).unwrap_or_default();
        let definitions = include_str!("queues.mqsc").lines().filter(|line| !line.starts_with('*'));
        let mut options = ConnectOptions::default();
        if is_fake() {
            options.queue_manager = format!("QM{}", COUNT.fetch_add(1, Ordering::Relaxed));
            command(&options.queue_manager, "CREATE QMGR MAXWAIT(20)");
            definitions.clone().for_each(|line| drop(command(&options.queue_manager, line)));
        } else {
            options.queue_manager = setting("MQ_QMGR");
            (options.user, options.password) = (setting("MQ_USER"), setting("MQ_PASSWORD"));
        }
        let (connection, folder) = (LIBRARY.connect(&options).unwrap(), TempDir::new().unwrap());
        let rig = Rig { manager: options.queue_manager, user: options.user, connection, folder };
        let locals = definitions.filter_map(|line| line.split_once("QLOCAL(")?.1.split(')').next());
        locals.for_each(|queue| drop(rig.drain(queue)));
        rig
    }

    /// A command of the fake.
    #[track_caller]
    pub fn admin(&self, line: &str) -> String {
        command(&self.manager, line)
    }

    #[track_caller]
    pub fn depth(&self, queue: &str) -> usize {
        self.admin(&format!("DISPLAY QLOCAL({queue})")).parse().unwrap()
    }

    #[track_caller]
    pub fn put(&self, queue: &str, letters: impl IntoIterator<Item = Letter>) {
        let options = mq::MQOO_OUTPUT | mq::MQOO_SET_ALL_CONTEXT;
        let queue = self.connection.open(&full(queue), "", options).unwrap();
        for (md, buffer) in letters {
            queue.put(&md, &buffer, mq::MQPMO_SET_ALL_CONTEXT, None).unwrap();
            self.connection.commit().unwrap();
        }
    }

    pub fn put_texts(&self, queue: &str, texts: &[&str]) {
        self.put(queue, texts.iter().copied().map(letter));
    }

    fn get(&self, queue: &str, most: usize) -> Vec<Letter> {
        let mut queue = self.connection.open(&full(queue), "", mq::MQOO_INPUT_SHARED).unwrap();
        let next = || {
            let letter = queue.get(Duration::ZERO, 0).unwrap();
            self.connection.commit().unwrap();
            letter
        };
        std::iter::from_fn(next).take(most).collect()
    }

    pub fn drain(&self, queue: &str) -> Vec<Letter> {
        self.get(queue, usize::MAX)
    }

    #[track_caller]
    pub fn take(&self, queue: &str, count: usize) -> Vec<Letter> {
        let mut letters = Vec::new();
        eventually(&format!("{count} messages on {queue}"), || {
            letters.extend(self.get(queue, count - letters.len()));
            letters.len() == count
        });
        letters
    }

    #[track_caller]
    pub fn assert_empty(&self, queues: &[&str]) {
        queues.iter().for_each(|queue| assert_eq!(texts(&self.drain(queue)), [""; 0], "{queue}"));
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        std::fs::write(&path, full(text)).unwrap();
        path
    }

    /// `rest` begins inside `[relay]`. Unless it says otherwise, the input is `@IN`, and dead
    /// letters go to `@DEAD`.
    pub fn configure(&self, rest: &str) -> PathBuf {
        let mut text = "[relay]\ntransport = 'ibm-mq'\nmetrics_port = 0\n".to_owned();
        let login = format!("mq.user = '{}'\npassword_env = 'MQ_PASSWORD'", self.user);
        for (is_wanted, line) in [
            (
                !rest.contains("queue_manager = 'NO"),
                format!("mq.queue_manager = '{}'", self.manager),
            ),
            (!self.user.is_empty(), login),
            (!rest.contains("input"), "input = [{ queue = '@IN' }]".into()),
            (!rest.contains("dead_letter_queue"), "dead_letter_queue = '@DEAD'".into()),
        ] {
            text.extend(is_wanted.then_some(line + "\n"));
        }
        // A relay does not start without a definition.
        let rest = if rest.contains("\n[") || rest.starts_with('[') {
            rest
        } else {
            &format!("{rest}\n{TO_A}")
        };
        self.write("relay.toml", &(text + rest + "\n[content_filtering]\nenabled = true\n"))
    }

    pub fn spawn(&self, rest: &str) -> Process {
        Process::spawn(&self.configure(rest), &[])
    }

    #[track_caller]
    pub fn relay(&self, rest: &str) -> Process {
        self.spawn(rest).ready()
    }

    /// `trommel dead-letters`, on the configuration that was written last.
    pub fn dead_letters(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(built("trommel"));
        command.arg("dead-letters").args(arguments).arg("--config").arg(self.path("relay.toml"));
        command
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn handler(&self, rules: &str) -> Process {
        let config =
            self.write("handler.toml", &format!("{rules}\n[content_filtering]\nenabled = true"));
        let mut command = Command::new(built("examples-c/mq/handler"));
        Process::of(command.arg(config).args([&self.manager, &full("@IN"), &full("@BACKOUT")]))
    }
}

pub fn built(name: &str) -> PathBuf {
    Path::new(&variable("OUT")).join(name)
}

impl Drop for Rig {
    fn drop(&mut self) {
        if is_fake() && !std::thread::panicking() {
            assert_eq!(self.admin("DISPLAY VIOLATIONS"), "");
        }
    }
}
