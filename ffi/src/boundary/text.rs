//! Text on its way in and out.

use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::ptr;

use trommel_message::Reason;

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::status::TROMMEL_INTERNAL_ERROR;
use crate::boundary::{array, choose, get, required, write_optional};

/// UTF-8 text, made with trommel_str or trommel_strn. With NULL for `data` it is absent, which
/// means the default where there is one, and otherwise empty.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct trommel_text {
    /// The first byte. Text that the library returns is also NUL-terminated.
    data: *const c_char,
    /// The number of bytes, without any terminator.
    length: usize,
}

impl trommel_text {
    /// For C to read. Unless it is empty, `text` is followed by a NUL in its storage.
    #[inline]
    pub(crate) fn lent(text: &str) -> trommel_text {
        trommel_text::lent_bytes(text.as_bytes())
    }

    #[inline]
    pub(crate) fn lent_bytes(text: &[u8]) -> trommel_text {
        let data = if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() };
        trommel_text { data, length: text.len() }
    }

    #[inline]
    pub(crate) fn bytes(&self, name: &str) -> Result<&[u8], Failure> {
        // SAFETY: only texts from C are read, and C lends their bytes for the call.
        unsafe { array(self.data.cast(), self.length, name) }
    }

    #[inline]
    pub(crate) fn str(&self, name: &str) -> Result<&str, Failure> {
        let bytes = self.bytes(name)?;
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8. On names of a few bytes this test is the much quicker one.
            return Ok(unsafe { str::from_utf8_unchecked(bytes) });
        }
        str::from_utf8(bytes).map_err(|error| {
            let at = error.valid_up_to();
            trommel_error::invalid(format_args!("`{name}` is not UTF-8 at byte {at}"))
        })
    }

    /// `None` when absent.
    pub(crate) fn optional(&self, name: &str) -> Result<Option<&str>, Failure> {
        Ok(Some(self.str(name)?).filter(|_| !self.data.is_null()))
    }

    /// `None` when absent.
    pub(crate) fn owned(&self, name: &str) -> Result<Option<String>, Failure> {
        Ok(self.optional(name)?.map(String::from))
    }
}

/// A file's name, which need not be UTF-8 where the system allows that.
///
/// # Safety
/// `path` is NULL or a NUL-terminated string that lasts for `'a`.
pub(crate) unsafe fn file_name<'a>(path: *const c_char, name: &str) -> Result<&'a Path, Failure> {
    required((!path.is_null()).then_some(()), name)?;
    // SAFETY: the caller vouches for the string.
    let path = unsafe { CStr::from_ptr(path) };
    #[cfg(unix)]
    let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path.to_bytes());
    #[cfg(not(unix))]
    let path =
        path.to_str().map_err(|_| trommel_error::invalid(format!("`{name}` is not UTF-8")))?;
    Ok(Path::new(path))
}

/// Text for people, in which a NUL is spelt out.
pub(crate) fn terminated(text: impl ToString) -> CString {
    CString::new(text.to_string().replace('\0', "\\0")).unwrap_or_default()
}

/// The body of an accessor that lends text. What `body` gives is followed by a NUL in its storage.
#[inline]
pub(crate) fn lend<'a>(
    length: Option<&mut usize>,
    body: impl FnOnce() -> Option<&'a str>,
) -> *const c_char {
    let text = trommel_text::lent(get("", body));
    write_optional(length, text.length);
    text.data
}

/// A copy for the caller, who gives it to `trommel_string_free`. It comes from `malloc` because
/// the caller may shorten it, and Rust's allocator would need the length back.
pub(crate) fn new_string(text: impl ToString) -> Result<*mut c_char, Failure> {
    let text = terminated(text);
    let bytes = text.as_bytes_with_nul();
    // SAFETY: `malloc` takes any size.
    let copy = unsafe { libc::malloc(bytes.len()) };
    if copy.is_null() {
        let reason = Reason::STORAGE_NOT_AVAILABLE;
        return Err(trommel_error::new(TROMMEL_INTERNAL_ERROR, reason, "out of memory"));
    }
    // SAFETY: the new block has room for exactly these bytes.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), copy.cast(), bytes.len()) };
    Ok(copy.cast())
}

/// How a report is written.
pub type trommel_format = u32;

/// For people. The wording may change in any release.
pub const TROMMEL_FORMAT_TEXT: trommel_format = 0;
/// For programs.
pub const TROMMEL_FORMAT_JSON: trommel_format = 1;

/// Writes a report in the format that the caller chose.
pub(crate) fn new_report(
    report: &(impl ToString + serde::Serialize),
    format: trommel_format,
) -> Result<*mut c_char, Failure> {
    let formats = [(TROMMEL_FORMAT_TEXT, false), (TROMMEL_FORMAT_JSON, true)];
    match choose(format, &formats, "format")? {
        true => new_json(report),
        false => new_string(report.to_string()),
    }
}

pub(crate) fn new_json(report: &impl serde::Serialize) -> Result<*mut c_char, Failure> {
    new_string(serde_json::to_string(report).map_err(|error| {
        trommel_error::new(TROMMEL_INTERNAL_ERROR, Reason::UNEXPECTED_ERROR, error)
    })?)
}

/// Frees a string that the library returned through a `char **`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn trommel_string_free(string: *mut c_char) {
    // SAFETY: it is NULL, or it came from `malloc` in `new_string`.
    unsafe { libc::free(string.cast()) };
}
