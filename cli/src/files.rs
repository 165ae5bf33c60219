//! Opening what the user named: files, the files of folders, and `-`.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use trommel_message::internal::{Escaped, decode_text_file};
use walkdir::WalkDir;

use crate::console::{Console, Flow, Status};

/// A path as diagnostics and labels show it.
pub fn shown(path: &Path) -> String {
    match is_standard_input(path) {
        true => "stdin".to_owned(),
        false => Escaped(&path.to_string_lossy()).to_string(),
    }
}

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

/// Shows the results so far before each read, since the writer of a pipe may be waiting for them.
pub struct Input<'c> {
    source: Box<dyn Read>,
    console: &'c Console,
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.console.flush();
        self.source.read(buffer)
    }
}

pub fn open<'c>(path: &Path, console: &'c Console) -> Flow<BufReader<Input<'c>>> {
    static STANDARD_INPUT_IS_USED: AtomicBool = AtomicBool::new(false);
    let refuse =
        |cause: &dyn Display| console.refuse(format_args!("cannot read {}: {cause}", shown(path)));
    let source: Box<dyn Read> = match is_standard_input(path) {
        true if STANDARD_INPUT_IS_USED.swap(true, Ordering::Relaxed) => {
            return Err(refuse(&"`-` is given twice"));
        }
        true => Box::new(io::stdin()),
        false if path.is_dir() => return Err(refuse(&"it is a folder")),
        false => Box::new(File::open(path).map_err(|error| refuse(&error))?),
    };
    Ok(BufReader::with_capacity(64 << 10, Input { source, console }))
}

/// A whole text file of fewer than `most_bytes`.
pub fn read_text(path: &Path, most_bytes: u64, console: &Console) -> Flow<String> {
    let refuse = |cause: &dyn Display| console.refuse(format_args!("{}: {cause}", shown(path)));
    let (mut input, mut bytes) = (open(path, console)?.take(most_bytes), Vec::new());
    input.read_to_end(&mut bytes).map_err(|error| refuse(&error))?;
    if input.limit() == 0 {
        return Err(refuse(&"the file is too large"));
    }
    decode_text_file(&bytes).map_err(|error| refuse(&error))
}

pub struct Listed {
    pub path: PathBuf,
    pub is_from_folder: bool,
}

/// Replaces each folder by the wanted files in and below it, sorted by name. Hidden ones are left out.
pub fn list(
    paths: &[PathBuf],
    is_wanted: impl Fn(&Path) -> bool,
    console: &Console,
) -> Vec<Listed> {
    let mut files = Vec::new();
    for path in paths {
        if is_standard_input(path) || !path.is_dir() {
            files.push(Listed { path: path.clone(), is_from_folder: false });
            continue;
        }
        let before = files.len();
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        }) {
            match entry {
                Ok(entry) if entry.file_type().is_file() && is_wanted(entry.path()) => {
                    files.push(Listed { path: entry.into_path(), is_from_folder: true });
                }
                Ok(_) => {}
                Err(error) => console.error(Status::Refused, Escaped(&error.to_string())),
            }
        }
        if files.len() == before {
            console
                .diagnose(format_args!("warning: the folder {} has no file to read", shown(path)));
        }
    }
    files
}

/// The JSON Lines files that `paths` name or hold.
pub fn list_json_lines(
    paths: &[PathBuf],
    console: &Console,
) -> impl Iterator<Item = PathBuf> + use<> {
    let is_wanted = |path: &Path| has_extension(path, &["jsonl", "ndjson", "json"]);
    list(paths, is_wanted, console).into_iter().map(|file| file.path)
}
