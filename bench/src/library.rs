//! A build of the shared library, called as C calls it.

use std::ffi::{CStr, CString, c_char, c_void};
use std::hint::black_box;
use std::io::Write;
use std::path::Path;
use std::{mem, ptr};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use trommel_engine::{Message, Mqmd};

use crate::timing::Side;
use crate::workload::Workload;

type Handle = *mut c_void;
type Out = *mut Handle;
const NO_ERROR: Out = ptr::null_mut();

#[repr(C)]
struct Text(*const u8, usize);

/// Functions of `trommel.h`.
pub struct Library {
    engine_open: unsafe extern "C" fn(*const c_char, Out, Out) -> i32,
    engine_free: unsafe extern "C" fn(Handle),
    scratch_new: unsafe extern "C" fn(Out, Out) -> i32,
    scratch_free: unsafe extern "C" fn(Handle),
    message_new: unsafe extern "C" fn(Out, Out) -> i32,
    message_free: unsafe extern "C" fn(Handle),
    set_envelope: unsafe extern "C" fn(Handle, Text, Out) -> i32,
    process: unsafe extern "C" fn(Handle, Handle, Handle, Out, Out) -> i32,
    count: unsafe extern "C" fn(Handle) -> usize,
    user_data: unsafe extern "C" fn(Handle, usize) -> u64,
    set_mq: unsafe extern "C" fn(Handle, *const u8, *const u8, usize, Out) -> i32,
    put_count: unsafe extern "C" fn(Handle) -> usize,
    put: unsafe extern "C" fn(Handle, usize, Handle, *mut Put, *mut u8, Out) -> i32,
    put_bytes: PutBytes,
}

type PutBytes =
    unsafe extern "C" fn(Handle, usize, Handle, *mut u8, *mut *const u8, *mut usize, Out) -> i32;

/// `trommel_put`, of which the benchmark reads the first fields.
#[repr(C)]
struct Put {
    size: usize,
    queue: Text,
    others: [u64; 15],
}

/// How much of a handler's work is done.
#[derive(Clone, Copy, PartialEq)]
pub enum Loop {
    /// `set_mq` of what MQGET would give, and `process`.
    Get,
    /// That, and every put.
    Puts,
    /// That, and every put's bytes.
    Bytes,
    /// `process` on a message with its properties beside the buffer.
    Process,
    /// That, and every put with its bytes, which need a new MQRFH2.
    Beside,
}

fn c_path(path: &Path) -> Result<CString> {
    Ok(CString::new(std::path::absolute(path)?.as_os_str().as_encoded_bytes())?)
}

/// # Safety
/// `library` is open, and `F` is the type that `trommel.h` gives `name`.
unsafe fn function<F>(library: Handle, name: &CStr) -> Result<F> {
    // SAFETY: the caller vouches for both.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        ensure!(!address.is_null(), "the library has no {name:?}");
        Ok(mem::transmute_copy(&address))
    }
}

impl Library {
    pub fn open(path: &Path) -> Result<Library> {
        // SAFETY: the path ends in a NUL, and the fields have the header's types.
        unsafe {
            let library = libc::dlopen(c_path(path)?.as_ptr(), libc::RTLD_NOW);
            ensure!(!library.is_null(), "{}", CStr::from_ptr(libc::dlerror()).to_string_lossy());
            Ok(Library {
                engine_open: function(library, c"trommel_engine_open")?,
                engine_free: function(library, c"trommel_engine_free")?,
                scratch_new: function(library, c"trommel_scratch_new")?,
                scratch_free: function(library, c"trommel_scratch_free")?,
                message_new: function(library, c"trommel_message_new")?,
                message_free: function(library, c"trommel_message_free")?,
                set_envelope: function(library, c"trommel_message_set_envelope")?,
                process: function(library, c"trommel_engine_process")?,
                count: function(library, c"trommel_outcome_subscriber_count")?,
                user_data: function(library, c"trommel_outcome_subscriber_user_data")?,
                set_mq: function(library, c"trommel_message_set_mq")?,
                put_count: function(library, c"trommel_outcome_put_count")?,
                put: function(library, c"trommel_outcome_put")?,
                put_bytes: function(library, c"trommel_outcome_put_bytes")?,
            })
        }
    }

    pub fn engine(&self, config: &Path) -> Result<Owned> {
        let config = c_path(config)?;
        // SAFETY: the path ends in a NUL.
        let open = |out| unsafe { (self.engine_open)(config.as_ptr(), out, NO_ERROR) };
        Owned::new(open, self.engine_free)
    }

    fn scratch(&self) -> Result<Owned> {
        // SAFETY: `out` is writable.
        Owned::new(|out| unsafe { (self.scratch_new)(out, NO_ERROR) }, self.scratch_free)
    }

    fn message(&self, envelope: &str) -> Result<Owned> {
        // SAFETY: each call is as the header asks.
        unsafe {
            let message = Owned::new(|out| (self.message_new)(out, NO_ERROR), self.message_free)?;
            let text = Text(envelope.as_ptr(), envelope.len());
            ensure!((self.set_envelope)(message.get(), text, NO_ERROR) == 0, "a bad envelope");
            Ok(message)
        }
    }

    /// The outcome.
    fn process(&self, engine: &Owned, message: &Owned, scratch: &Owned) -> Handle {
        let (mut outcome, process) = (ptr::null_mut(), self.process);
        // SAFETY: the handles are live.
        succeeds(unsafe {
            process(engine.get(), message.get(), scratch.get(), &mut outcome, NO_ERROR)
        });
        outcome
    }

    pub fn side(&self, config: &Path, envelopes: &[String]) -> Result<Side<'_>> {
        let (engine, scratch) = (self.engine(config)?, self.scratch()?);
        let messages = envelopes.iter().map(|it| self.message(it)).collect::<Result<Vec<_>>>()?;
        Ok(Side::new(messages.len(), move |at, found| {
            let outcome = self.process(&engine, &messages[at], &scratch);
            // SAFETY: the outcome lasts until the scratch is used again.
            unsafe {
                found.extend((0..(self.count)(outcome)).map(|at| (self.user_data)(outcome, at)));
            }
        }))
    }

    /// What it finds for a message is the number of its puts.
    pub fn handler<'a>(
        &'a self,
        engine: &'a Owned,
        messages: &[Message<'_>],
        which: Loop,
    ) -> Result<Side<'a>> {
        let (mut prepared, mut got) = (Vec::new(), Vec::new());
        for message in messages {
            let mut md = message.md().clone();
            let buffer = message.to_mq(&mut md)?.into_owned();
            md.set_version(2)?;
            got.push((<[u8; Mqmd::LENGTH_2]>::try_from(md.as_bytes())?, buffer));
            if matches!(which, Loop::Process | Loop::Beside) {
                prepared.push(self.message(&message.to_envelope())?);
            }
        }
        let (scratch, reused) = (self.scratch()?, self.message("{}")?);
        // SAFETY: each call is as the header asks, and every handle outlives its use.
        Ok(Side::new(messages.len(), move |at, found| unsafe {
            let (mut md, buffer) = (got[at].0, &got[at].1);
            let (md, message) = (md.as_mut_ptr(), prepared.get(at).unwrap_or(&reused));
            if prepared.is_empty() {
                succeeds((self.set_mq)(message.get(), md, buffer.as_ptr(), buffer.len(), NO_ERROR));
            }
            let outcome = self.process(engine, message, &scratch);
            let (count, message) = ((self.put_count)(outcome), message.get());
            for index in 0..if matches!(which, Loop::Get | Loop::Process) { 0 } else { count } {
                let mut put = Put { size: size_of::<Put>(), ..mem::zeroed() };
                succeeds((self.put)(outcome, index, message, &mut put, md, NO_ERROR));
                if which != Loop::Puts {
                    let (bytes, length) = (&mut ptr::null(), &mut 0);
                    succeeds((self.put_bytes)(
                        outcome, index, message, md, bytes, length, NO_ERROR,
                    ));
                }
                black_box(*put.queue.0);
            }
            found.push(count as u64);
        }))
    }
}

fn succeeds(status: i32) {
    assert_eq!(status, 0, "a call of the library has failed");
}

/// A handle, and the function that frees it.
pub struct Owned(Handle, unsafe extern "C" fn(Handle));

impl Owned {
    fn new(create: impl FnOnce(Out) -> i32, free: unsafe extern "C" fn(Handle)) -> Result<Owned> {
        let mut handle = ptr::null_mut();
        let status = create(&mut handle);
        ensure!(status == 0, "the library answers with status {status}");
        Ok(Owned(handle, free))
    }

    fn get(&self) -> Handle {
        self.0
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { (self.1)(self.0) }
    }
}

pub fn configuration(workload: &Workload, size: usize) -> Result<NamedTempFile> {
    let subscription = |number: usize| {
        let (filter, spelling) = (workload.filter(number), workload.spelling);
        without_nulls(json!({
            "id": format!("s{number}"),
            "user_data": number,
            "topic": filter.topic,
            "selector": (!filter.terms.is_empty()).then(|| spelling.selector(&filter.terms)),
            "dialect": spelling.dialect,
        }))
    };
    let subscriptions: Value = (0..size).map(subscription).collect();
    let config = json!({"content_filtering": {"enabled": true}, "subscription": subscriptions});
    let mut file = tempfile::Builder::new().suffix(".json").tempfile()?;
    file.write_all(config.to_string().as_bytes())?;
    Ok(file)
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}
