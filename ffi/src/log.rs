//! The log, which goes to a callback of the host's or nowhere.

use std::ffi::{c_char, c_void};
use std::sync::{OnceLock, PoisonError, RwLock};

use ::log::{Level, LevelFilter, Log, Metadata, Record};
use trommel_message::Reason;

use crate::boundary::callback;
use crate::boundary::error::trommel_error;
use crate::boundary::status::{TROMMEL_REFUSED, trommel_status};
use crate::boundary::text::terminated;
use crate::boundary::{call, choose};

/// How much a line of the log matters.
pub type trommel_log_level = u32;

/// Something failed.
pub const TROMMEL_LOG_ERROR: trommel_log_level = 0;
/// Something needs attention, such as a message that cannot be parsed.
pub const TROMMEL_LOG_WARNING: trommel_log_level = 1;
/// A change, such as a new configuration.
pub const TROMMEL_LOG_INFO: trommel_log_level = 2;
/// Detail.
pub const TROMMEL_LOG_DEBUG: trommel_log_level = 3;

const LEVELS: [(trommel_log_level, Level); 4] = [
    (TROMMEL_LOG_ERROR, Level::Error),
    (TROMMEL_LOG_WARNING, Level::Warn),
    (TROMMEL_LOG_INFO, Level::Info),
    (TROMMEL_LOG_DEBUG, Level::Debug),
];

/// Takes one line of the log, which lasts for the call and holds no message content.
///
/// It may run on any thread that calls the library, on a batch's threads, and on several at once.
/// It may call the library with a scratch of its own; those calls log nothing. It must not change
/// or free the message of the call that it interrupts, nor throw or `longjmp`.
pub type trommel_log_callback = Option<
    unsafe extern "C" fn(context: *mut c_void, level: trommel_log_level, text: *const c_char),
>;

struct Sink {
    callback: trommel_log_callback,
    context: *mut c_void,
}

// SAFETY: the header tells the host that any thread may get its context.
unsafe impl Send for Sink {}
// SAFETY: and that several may get it at once.
unsafe impl Sync for Sink {}

/// The lock is held during a callback, so that a context can be freed once it has been replaced.
struct Logger(RwLock<Sink>);

static LOGGER: Logger = Logger(RwLock::new(Sink { callback: None, context: std::ptr::null_mut() }));

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("trommel") && !callback::is_inside()
    }

    fn log(&self, record: &Record<'_>) {
        let level = LEVELS.iter().find(|(_, level)| *level == record.level());
        let Some(&(level, _)) = level.filter(|_| self.enabled(record.metadata())) else { return };
        let text = terminated(record.args());
        let sink = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(host) = sink.callback {
            // SAFETY: the host gave this function for this context, and has not replaced them.
            callback::enter(|| unsafe { host(sink.context, level, text.as_ptr()) });
        }
    }

    fn flush(&self) {}
}

/// Sends the whole process's log, down to `level`, to a callback. Without one nothing is logged.
/// Once this returns, the previous callback is not running and will not run again.
///
/// `callback` and `context` may be NULL. Inside a callback this returns TROMMEL_IN_USE.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_log_set_callback(
    level: trommel_log_level,
    callback: trommel_log_callback,
    context: *mut c_void,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    static IS_INSTALLED: OnceLock<bool> = OnceLock::new();
    call(error, || {
        let level = choose(level, &LEVELS, "level")?.to_level_filter();
        callback::forbid()?;
        if !IS_INSTALLED.get_or_init(|| ::log::set_logger(&LOGGER).is_ok()) {
            let text = "other Rust code in this program has the logger, and gets trommel's lines";
            return Err(trommel_error::new(TROMMEL_REFUSED, Reason::OBJECT_ALREADY_EXISTS, text));
        }
        let mut sink = LOGGER.0.write().unwrap_or_else(PoisonError::into_inner);
        *sink = Sink { callback, context };
        ::log::set_max_level(if callback.is_some() { level } else { LevelFilter::Off });
        Ok(())
    })
}
