//! Kills a command, or fails its state file, at one chosen system call.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Process, output_of, root};

/// The engine's `fault.c`, built for preloading.
pub struct Faults(PathBuf);

impl Faults {
    pub fn build(folder: &Path) -> Faults {
        let (library, source) = (folder.join("fault.so"), root().join("engine/tests/data/fault.c"));
        output_of(
            Command::new("cc")
                .args(["-shared", "-fPIC", "-o"])
                .args([&library, &source])
                .arg("-ldl"),
        );
        Faults(library)
    }

    /// `fault` is one of `fault.c`'s.
    pub fn arm<'c>(&self, command: &'c mut Command, fault: &str, at: usize) -> &'c mut Command {
        command.env("LD_PRELOAD", &self.0).env("FAULT", fault).env("FAULT_AT", at.to_string())
    }

    pub fn relay(&self, config: &Path, fault: &str, at: usize) -> Process {
        let note = std::fs::File::create(config.with_extension("note")).unwrap();
        Process::of(self.arm(&mut Process::command(config), fault, at).stdout(note))
    }

    /// Whether the last relay with this configuration has come as far as its fault.
    pub fn has_struck(config: &Path) -> bool {
        std::fs::read_to_string(config.with_extension("note")).unwrap().contains("fault")
    }
}
