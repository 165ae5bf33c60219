//! What the C ABI costs: the same messages through the shared library and through the Rust API.
//!
//! ```text
//! cargo build --release -p trommel-ffi --lib --example overhead
//! target/release/examples/overhead [SUBSCRIPTIONS.jsonl MESSAGES.jsonl]
//! ```
#![allow(unsafe_code, reason = "it calls the library as C does")]

use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_void};
use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{env, fs, mem, ptr};

use trommel_engine::{Config, Engine, Message, Scratch};

type Handle = *mut c_void;
type NoError = *mut Handle;

#[repr(C)]
struct Text(*const u8, usize);

/// The engine, messages and scratch behind the C ABI.
struct ThroughC {
    engine: Handle,
    scratch: Handle,
    messages: Vec<Handle>,
    process: extern "C" fn(Handle, Handle, Handle, *mut Handle, NoError) -> i32,
    count: extern "C" fn(Handle) -> usize,
    user_data: extern "C" fn(Handle, usize) -> u64,
}

/// # Safety
/// `F` is the type that `trommel.h` gives the function `name`.
unsafe fn function<F>(library: Handle, name: &CStr) -> F {
    // SAFETY: `library` is open, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        assert!(!address.is_null(), "the library has no {name:?}");
        mem::transmute_copy(&address)
    }
}

impl ThroughC {
    fn new(config: &CStr, envelopes: &str) -> Result<ThroughC, Box<dyn Error>> {
        let path = env::current_exe()?.with_file_name("../libtrommel.so");
        let name = CString::new(path.as_os_str().as_encoded_bytes())?;
        // SAFETY: the name is a string, and the library runs nothing as it loads.
        let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
        if library.is_null() {
            return Err(format!("build {} first", path.display()).into());
        }
        let none = ptr::null_mut();
        // SAFETY: each type is the header's.
        unsafe {
            let new = |name| {
                let mut handle = ptr::null_mut();
                function::<extern "C" fn(*mut Handle, NoError) -> i32>(library, name)(
                    &mut handle,
                    none,
                );
                handle
            };
            let open: extern "C" fn(*const c_char, *mut Handle, NoError) -> i32 =
                function(library, c"trommel_engine_open");
            let set: extern "C" fn(Handle, Text, NoError) -> i32 =
                function(library, c"trommel_message_set_envelope");
            let message = |line: &str| {
                let message = new(c"trommel_message_new");
                assert_eq!(set(message, Text(line.as_ptr(), line.len()), none), 0);
                message
            };
            let mut engine = ptr::null_mut();
            assert_eq!(open(config.as_ptr(), &mut engine, none), 0);
            Ok(ThroughC {
                engine,
                scratch: new(c"trommel_scratch_new"),
                messages: envelopes.lines().map(message).collect(),
                process: function(library, c"trommel_engine_process"),
                count: function(library, c"trommel_outcome_subscriber_count"),
                user_data: function(library, c"trommel_outcome_subscriber_user_data"),
            })
        }
    }

    #[inline(never)]
    fn pass(&self) -> usize {
        let (mut matches, mut outcome) = (0, ptr::null_mut());
        for &message in &self.messages {
            (self.process)(self.engine, message, self.scratch, &mut outcome, ptr::null_mut());
            for index in 0..(self.count)(outcome) {
                black_box((self.user_data)(outcome, index));
                matches += 1;
            }
        }
        matches
    }
}

#[inline(never)]
fn rust_pass(engine: &Engine, messages: &[Message<'_>], scratch: &mut Scratch) -> usize {
    let mut matches = 0;
    for message in messages {
        for subscriber in engine.process(message, scratch).subscribers() {
            black_box(subscriber.user_data());
            matches += 1;
        }
    }
    matches
}

/// The shortest of a few passes, which a busy machine disturbs least.
fn best_of_few(mut pass: impl FnMut() -> usize) -> Duration {
    let timed = |_| {
        let start = Instant::now();
        pass();
        start.elapsed()
    };
    (0..3).map(timed).min().unwrap_or_default()
}

fn main() -> Result<(), Box<dyn Error>> {
    let argument =
        |at, default| env::args().nth(at).unwrap_or(format!("examples-c/data/{default}.jsonl"));
    let include = [fs::canonicalize(argument(1, "subscriptions"))?];
    let envelopes = fs::read_to_string(argument(2, "payments"))?;
    let config = tempfile::Builder::new().suffix(".json").tempfile()?;
    serde_json::to_writer(
        &config,
        &serde_json::json!({"include": include, "content_filtering": {"enabled": true}}),
    )?;

    let (engine, mut scratch) = (Engine::new(Config::load(&config)?)?, Scratch::new());
    let messages = envelopes.lines().map(Message::from_envelope).collect::<Result<Vec<_>, _>>()?;
    let c =
        ThroughC::new(&CString::new(config.path().as_os_str().as_encoded_bytes())?, &envelopes)?;
    assert_eq!(c.pass(), rust_pass(&engine, &messages, &mut scratch), "the matches differ");

    let (start, mut in_rust, mut in_c) = (Instant::now(), Duration::MAX, Duration::MAX);
    while start.elapsed() < Duration::from_secs(5) {
        in_rust = in_rust.min(best_of_few(|| rust_pass(&engine, &messages, &mut scratch)));
        in_c = in_c.min(best_of_few(|| c.pass()));
    }
    let [in_rust, in_c] =
        [in_rust, in_c].map(|pass| pass.as_secs_f64() * 1e9 / messages.len() as f64);
    println!(
        "Rust {in_rust:.0} ns a message, C {in_c:.0} ns: {:+.1}%",
        (in_c / in_rust - 1.0) * 100.0
    );
    Ok(())
}
