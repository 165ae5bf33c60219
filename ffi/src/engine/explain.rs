//! Why a message goes where it does.

use std::ffi::c_char;

use ::trommel_engine::Focus;

use crate::boundary::error::trommel_error;
use crate::boundary::status::trommel_status;
use crate::boundary::text::{new_report, new_string, trommel_format, trommel_text};
use crate::boundary::{call, output, required};
use crate::engine::trommel_engine;
use crate::message::trommel_message;

/// Which definitions an explanation covers.
pub type trommel_focus = u32;

/// Those that take the message, and the nearest misses. The rest are counted.
pub const TROMMEL_FOCUS_BRIEF: trommel_focus = 0;
/// Every one.
pub const TROMMEL_FOCUS_ALL: trommel_focus = 1;
/// The subscription, filter, route, binding or rule with a given name.
pub const TROMMEL_FOCUS_SUBSCRIPTION: trommel_focus = 2;
/// Those that lead to a given queue.
pub const TROMMEL_FOCUS_DESTINATION: trommel_focus = 3;

/// Says, for people, why each subscription and rule did or did not apply to a message. The report
/// shows message content. Free it with trommel_string_free.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_explain(
    engine: Option<&trommel_engine>,
    message: Option<&trommel_message>,
    report: Option<&mut *mut c_char>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let report = output(report, "report")?;
        let (engine, message) = (required(engine, "engine")?, required(message, "message")?);
        *report = new_string(engine.0.explain(&message.inner))?;
        Ok(())
    })
}

/// As trommel_engine_explain, for some of the definitions, and as text or JSON. `name` is that of
/// the subscription or the queue, where `focus` asks for one.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_engine_explain_with(
    engine: Option<&trommel_engine>,
    message: Option<&trommel_message>,
    focus: trommel_focus,
    name: trommel_text,
    format: trommel_format,
    report: Option<&mut *mut c_char>,
    error: Option<&mut *mut trommel_error>,
) -> trommel_status {
    call(error, || {
        let report = output(report, "report")?;
        let (engine, message) = (required(engine, "engine")?, required(message, "message")?);
        let name = name.str("name")?;
        let focus = match focus {
            TROMMEL_FOCUS_BRIEF => Focus::brief(),
            TROMMEL_FOCUS_ALL => Focus::all(),
            TROMMEL_FOCUS_SUBSCRIPTION => Focus::brief().subscription(name),
            TROMMEL_FOCUS_DESTINATION => Focus::brief().destination(name),
            _ => return Err(trommel_error::invalid("`focus` is not one of its constants")),
        };
        *report = new_report(&engine.0.explain_with(&message.inner, &focus), format)?;
        Ok(())
    })
}
