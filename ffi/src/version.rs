//! The library's version.

use std::ffi::c_char;

/// The major version of this header.
pub const TROMMEL_VERSION_MAJOR: u32 = 0;
/// The minor version of this header.
pub const TROMMEL_VERSION_MINOR: u32 = 3;
/// The patch version of this header.
pub const TROMMEL_VERSION_PATCH: u32 = 0;

/// The version of the library in use, such as "0.3.0". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The version of the library in use as a number: major * 10000 + minor * 100 + patch.
#[unsafe(no_mangle)]
pub extern "C" fn trommel_version_number() -> u32 {
    TROMMEL_VERSION_MAJOR * 10000 + TROMMEL_VERSION_MINOR * 100 + TROMMEL_VERSION_PATCH
}

#[test]
fn the_macros_are_the_crates_version() {
    let macros = format!("{TROMMEL_VERSION_MAJOR}.{TROMMEL_VERSION_MINOR}.{TROMMEL_VERSION_PATCH}");
    assert_eq!(macros, env!("CARGO_PKG_VERSION"));
}
