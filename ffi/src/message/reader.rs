//! Messages from a file, for tests and dry runs of a handler.

use std::ffi::{c_char, c_void};
use std::fmt::Display;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use ::trommel_message::internal::Escaped;
use ::trommel_message::{Message, MessageReader, Reason};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::status::{
    TROMMEL_BUFFER_TOO_SMALL, TROMMEL_CONTENT_ERROR, TROMMEL_FILE_ERROR, TROMMEL_NO_MESSAGE,
    trommel_status,
};
use crate::boundary::text::{file_name, lend};
use crate::boundary::{array_mut, call, free, new_handle, output, required, write_optional};
use crate::message::mqmd::write_md;
use crate::message::trommel_message;

const TRUNCATED_MSG_FAILED: Reason = Reason::new(2080);

/// An open message file: JSON envelopes, a dmpmqmsg dump, or a bare XML or JSON body.
pub struct trommel_reader {
    name: String,
    messages: MessageReader<'static>,
    /// One that did not fit the caller's buffer.
    held_back: Option<Message<'static>>,
    /// The last message's, with a NUL behind it.
    queue: Option<String>,
}

impl trommel_reader {
    fn open(path: &Path) -> Result<trommel_reader, Failure> {
        let name = Escaped(&path.to_string_lossy()).to_string();
        let unreadable = |cause: &dyn Display| {
            let text = format!("cannot read {name}: {cause}");
            trommel_error::new(TROMMEL_FILE_ERROR, Reason::UNKNOWN_OBJECT_NAME, text)
        };
        if path.is_dir() {
            return Err(unreadable(&"it is a folder"));
        }
        let file = File::open(path).map_err(|error| unreadable(&error))?;
        let messages = MessageReader::new(BufReader::new(file), Some(path));
        Ok(trommel_reader { name, messages, held_back: None, queue: None })
    }

    fn next(&mut self) -> Result<Message<'static>, Failure> {
        self.queue = None;
        match self.held_back.take().map(Ok).or_else(|| self.messages.next()) {
            Some(Ok(message)) => {
                self.queue = message.queue().map(|name| format!("{name}\0"));
                Ok(message)
            }
            Some(Err(error)) => {
                let mut failure = self.bad_message(&error);
                failure.line = error.line();
                Err(failure)
            }
            None => {
                let text = format!("{} has no more messages", self.name);
                Err(trommel_error::new(TROMMEL_NO_MESSAGE, Reason::NO_MSG_AVAILABLE, text))
            }
        }
    }

    fn bad_message(&self, cause: &dyn Display) -> Failure {
        let text = format!("{}: {cause}", self.name);
        trommel_error::new(TROMMEL_CONTENT_ERROR, Reason::FORMAT_ERROR, text)
    }
}

/// Opens a message file. Its content and its name tell the format.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_reader_open(
    path: *const c_char,
    reader: Option<&mut *mut trommel_reader>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let reader = output(reader, "reader")?;
        // SAFETY: C passes a string.
        *reader = new_handle(trommel_reader::open(unsafe { file_name(path, "path") }?)?);
        Ok(())
    })
}

/// Replaces `message` by the file's next one, whose buffer it then owns.
///
/// Returns TROMMEL_NO_MESSAGE at the end. After TROMMEL_CONTENT_ERROR, for a bad entry in the file,
/// the next call goes on with the entry that follows.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_reader_next(
    reader: Option<&mut trommel_reader>,
    message: Option<&mut trommel_message>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (reader, message) = (required(reader, "reader")?, required(message, "message")?);
        *message = trommel_message::new(reader.next()?);
        Ok(())
    })
}

/// Gets the next message as MQGET with MQGMO_PROPERTIES_FORCE_MQRFH2 does: an envelope's topic,
/// domain and properties come in an MQRFH2 at the start of `buffer`. The caller has set `StrucId`
/// and `Version` in `md`. `buffer` may be NULL if `capacity` is 0.
///
/// Returns as trommel_reader_next does, or TROMMEL_BUFFER_TOO_SMALL: then `*data_length` is the
/// size needed, and the next call gets the same message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_reader_get(
    reader: Option<&mut trommel_reader>,
    md: *mut c_void,
    buffer: *mut c_void,
    capacity: usize,
    data_length: Option<&mut usize>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let (reader, length) = (required(reader, "reader")?, required(data_length, "data_length")?);
        // SAFETY: C passes that much room.
        let room = unsafe { array_mut(buffer.cast::<u8>(), capacity, "buffer") }?;
        let message = reader.next()?;
        let mut descriptor = message.md().clone();
        let bytes = message
            .to_mq(&mut descriptor)
            .map_err(|error| reader.bad_message(&error))?
            .into_owned();
        reader.held_back = Some(message);
        // SAFETY: C passes an MQMD.
        unsafe { write_md(descriptor, md) }?;
        *length = bytes.len();
        let too_small = || {
            let text = format!("the message has {length} bytes, and the buffer {capacity}");
            trommel_error::new(TROMMEL_BUFFER_TOO_SMALL, TRUNCATED_MSG_FAILED, text)
        };
        room.get_mut(..bytes.len()).ok_or_else(too_small)?.copy_from_slice(&bytes);
        reader.held_back = None;
        Ok(())
    })
}

/// The queue that the last message was saved from: an envelope's `queue`, or the one that a dump
/// names. It is NULL if the file does not say, and lasts until the reader is next used.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_reader_queue(
    reader: Option<&trommel_reader>,
    mut length: Option<&mut usize>,
) -> *const c_char {
    write_optional(length.as_deref_mut(), 0);
    let queue = reader.and_then(|reader| reader.queue.as_deref()?.strip_suffix('\0'));
    queue.map_or(std::ptr::null(), |name| lend(length, || Some(name)))
}

/// Closes the file.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_reader_free(reader: Option<Box<trommel_reader>>) {
    free(reader);
}
