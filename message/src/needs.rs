//! Which parts of a message a selector mentions.

/// These must be well formed, whether or not evaluation gets as far as reading them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Needs {
    flags: u8,
    /// Folders that have no flag of their own.
    other_folders: Box<[Box<[u8]>]>,
}

const HEADERS: u8 = 1;
const BODY: u8 = 2;
const EVERY_FOLDER: u8 = 4;
/// More of the body than its bytes.
const TREE: u8 = 128;

fn flag_of(folder: &[u8]) -> Option<u8> {
    match folder {
        b"usr" => Some(8),
        b"mcd" => Some(16),
        b"jms" => Some(32),
        b"mqps" => Some(64),
        _ => None,
    }
}

impl Needs {
    pub fn add_headers(&mut self) {
        self.flags |= HEADERS;
    }

    pub fn add_body(&mut self) {
        self.flags |= HEADERS | BODY | TREE;
    }

    /// For a path that goes to `BLOB`.
    pub fn add_bytes_of_body(&mut self) {
        self.flags |= HEADERS | BODY;
    }

    pub(crate) fn tree(&self) -> bool {
        self.flags & TREE != 0
    }

    pub fn add_every_folder(&mut self) {
        self.flags |= HEADERS | EVERY_FOLDER;
    }

    pub fn add_folder(&mut self, name: &[u8]) {
        self.flags |= HEADERS | flag_of(name).unwrap_or(0);
        if !self.includes_folder(name) {
            let mut folders = std::mem::take(&mut self.other_folders).into_vec();
            folders.push(name.into());
            self.other_folders = folders.into();
        }
    }

    /// Widens this to cover `other` as well, and perhaps more folders.
    pub fn cover(&mut self, other: &Needs) {
        self.flags |= other.flags | if other.other_folders.is_empty() { 0 } else { EVERY_FOLDER };
    }

    #[inline]
    pub fn headers(&self) -> bool {
        self.flags & HEADERS != 0
    }

    #[inline]
    pub fn body(&self) -> bool {
        self.flags & BODY != 0
    }

    pub(crate) fn includes_folder(&self, name: &[u8]) -> bool {
        self.flags & (EVERY_FOLDER | flag_of(name).unwrap_or(0)) != 0
            || self.other_folders.iter().any(|folder| **folder == *name)
    }
}
