//! Gives the shared library its SONAME, and keeps it mapped after `dlclose`.

use std::env;
use std::path::PathBuf;

/// The number moves only on an ABI break. The Makefile reads this line.
const SONAME: &str = "libtrommel.so.1";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{SONAME},-z,nodelete");

    // A program linked straight from `target/release` asks the loader for the SONAME there.
    let out_dir = env::var_os("OUT_DIR").map(PathBuf::from);
    #[cfg(unix)]
    if let Some(profile_dir) = out_dir.as_deref().and_then(|dir| dir.ancestors().nth(3)) {
        // It fails when the link is there already, and an installed library does not need it.
        _ = std::os::unix::fs::symlink("libtrommel.so", profile_dir.join(SONAME));
    }
}
