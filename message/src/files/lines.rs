//! A file's bytes as text, and its lines.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::FileError;
use crate::text::line_and_column;

/// The most that is held for one line or one message: the largest message there can be.
pub(super) const MOST_BYTES: usize = 1 << 30;

/// Drops a byte order mark, and turns UTF-16 that has one into UTF-8. Other bytes pass unchecked.
pub(super) fn as_utf8(input: impl Read) -> impl BufRead {
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    BufReader::with_capacity(64 << 10, decoder)
}

/// A whole text file.
pub fn decode_text_file(bytes: &[u8]) -> Result<String, FileError> {
    let mut decoded = Vec::with_capacity(bytes.len());
    as_utf8(bytes).read_to_end(&mut decoded).map_err(|error| FileError::new(1, error))?;
    String::from_utf8(decoded).map_err(|error| {
        let (line, column) = line_and_column(error.as_bytes(), error.utf8_error().valid_up_to());
        FileError::new(line, format!("column {column} is not UTF-8; save the file as UTF-8"))
    })
}

/// Numbered lines that end in LF, CR LF or CR.
pub(super) struct Lines<'r> {
    input: Option<Box<dyn BufRead + 'r>>,
    after_carriage_return: bool,
    pub line: Vec<u8>,
    pub number: usize,
}

impl<'r> Lines<'r> {
    pub fn new(input: impl BufRead + 'r) -> Lines<'r> {
        Lines {
            input: Some(Box::new(input)),
            after_carriage_return: false,
            line: Vec::new(),
            number: 0,
        }
    }

    /// False at the end. An error ends the file.
    pub fn advance(&mut self) -> Result<bool, FileError> {
        self.line.clear();
        self.number += 1;
        self.read_line().map_err(|error| {
            self.input = None;
            FileError::new(self.number, error)
        })
    }

    fn read_line(&mut self) -> io::Result<bool> {
        let Some(input) = &mut self.input else { return Ok(false) };
        if std::mem::take(&mut self.after_carriage_return) && input.fill_buf()?.starts_with(b"\n") {
            input.consume(1);
        }
        while self.line.len() < MOST_BYTES {
            let buffer = input.fill_buf()?;
            if buffer.is_empty() {
                self.input = None;
                return Ok(!self.line.is_empty());
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            self.line.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            self.after_carriage_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            input.consume(used);
            if end.is_some() {
                return Ok(true);
            }
        }
        Err(io::Error::other("the line is longer than any message can be"))
    }
}
