//! A folder with one dmpmqmsg file for each destination.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use trommel_message::{DumpWriter, Mqmd};

use crate::files::{has_extension, shown};

const EXTENSION: &str = "dmpmqmsg";

/// Messages wait in memory and are appended in rounds, as there may be more destinations than
/// files that can be open.
pub struct Dumps {
    folder: PathBuf,
    /// By queue and queue manager.
    files: BTreeMap<(String, String), Dump>,
    pending_bytes: usize,
}

struct Dump {
    path: PathBuf,
    pending: Vec<u8>,
    exists: bool,
}

impl Dumps {
    /// Refuses a folder that has dumps already: they may be the only copy of their messages.
    pub fn create(folder: &Path) -> Result<Dumps, String> {
        let failed = |error: io::Error| format!("cannot write to {}: {error}", shown(folder));
        fs::create_dir_all(folder).map_err(failed)?;
        for entry in fs::read_dir(folder).map_err(failed)? {
            let path = entry.map_err(failed)?.path();
            if has_extension(&path, &[EXTENSION]) {
                return Err(format!(
                    "{} exists; name a folder without dmpmqmsg files",
                    shown(&path)
                ));
            }
        }
        Ok(Dumps { folder: folder.to_owned(), files: BTreeMap::new(), pending_bytes: 0 })
    }

    /// `manager` is empty for the local queue manager.
    pub fn add(
        &mut self,
        queue: &str,
        manager: &str,
        md: &Mqmd,
        buffer: &[u8],
    ) -> Result<(), String> {
        let number = self.files.len();
        let dump =
            self.files.entry((queue.to_owned(), manager.to_owned())).or_insert_with(|| Dump {
                path: self.folder.join(file_name(queue, manager, number)),
                pending: Vec::new(),
                exists: false,
            });
        let before = dump.pending.len();
        DumpWriter::new(&mut dump.pending, (before == 0 && !dump.exists).then_some(queue))
            .and_then(|mut writer| writer.write(md, buffer))
            .map_err(|error| error.to_string())?;
        self.pending_bytes += dump.pending.len() - before;
        if self.pending_bytes > 32 << 20 { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<(), String> {
        for dump in self.files.values_mut().filter(|dump| !dump.pending.is_empty()) {
            // Where names ignore letter case, two queues could otherwise share a file.
            let file = OpenOptions::new().append(true).create_new(!dump.exists).open(&dump.path);
            file.and_then(|mut file| file.write_all(&std::mem::take(&mut dump.pending)))
                .map_err(|error| format!("cannot write {}: {error}", shown(&dump.path)))?;
            dump.exists = true;
        }
        self.pending_bytes = 0;
        Ok(())
    }
}

/// `QUEUE` or `QUEUE@MANAGER`, with every byte that could mean something to a file system or a
/// shell as `%XX`. `number` tells apart names that are too long and so are cut.
fn file_name(queue: &str, manager: &str, number: usize) -> String {
    const LONGEST: usize = 200;
    let mut name = String::new();
    for (separator, part) in
        [("", queue), ("@", manager)].into_iter().filter(|(_, part)| !part.is_empty())
    {
        name.push_str(separator);
        for byte in part.bytes() {
            match byte.is_ascii_alphanumeric()
                || (matches!(byte, b'.' | b'_' | b'-') && !name.is_empty())
            {
                true => name.push(byte.into()),
                false => _ = write!(name, "%{byte:02X}"),
            }
        }
    }
    if name.is_empty() || name.len() > LONGEST {
        name.truncate(LONGEST);
        _ = write!(name, "+{number}");
    }
    format!("{name}.{EXTENSION}")
}
