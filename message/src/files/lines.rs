//! Text as editors save it: with or without a byte order mark, in UTF-8 or UTF-16.

use std::io::{self, BufRead, Chain, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::FileError;
use crate::text::line_and_column;

/// The most that is held for one line or one message: the largest message there can be.
pub(super) const MOST_BYTES: usize = 1 << 30;

/// The encoding that a file's first bytes show, and the length of its byte order mark.
pub(super) fn sniff_encoding(start: &[u8]) -> (&'static Encoding, usize) {
    Encoding::for_bom(start).unwrap_or(match start {
        [1..128, 0, 1..128, 0, ..] => (UTF_16LE, 0),
        [0, 1..128, 0, 1..128, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    })
}

/// A whole text file as UTF-8.
pub fn decode_text_file(bytes: &[u8]) -> Result<String, FileError> {
    let mut decoded = Vec::new();
    if let Err(error) = Utf8Reader::new(bytes).read_to_end(&mut decoded) {
        return Err(FileError::new(line_and_column(&decoded, decoded.len()).0, error));
    }
    String::from_utf8(decoded).map_err(|error| {
        let (line, column) = line_and_column(error.as_bytes(), error.utf8_error().valid_up_to());
        FileError::new(line, format!("column {column} is not UTF-8; save the file as UTF-8"))
    })
}

/// As [`decode_text_file`], with U+FFFD for each byte that is no text.
pub fn decode_text_file_lossily(bytes: &[u8]) -> String {
    sniff_encoding(bytes).0.decode(bytes).0.into()
}

/// Drops a byte order mark and turns UTF-16 into UTF-8. Other bytes pass unchecked.
pub(super) struct Utf8Reader<R> {
    /// The first bytes, which were taken to tell the encoding, and then the rest.
    input: Chain<Cursor<Vec<u8>>, R>,
    state: State,
    decoded: Vec<u8>,
    used: usize,
}

enum State {
    Unread,
    Utf8,
    Utf16(Decoder),
    Finished,
    /// Reported once the text before it is used, so that the error gets the right line.
    Malformed,
}

impl<R: BufRead> Utf8Reader<R> {
    pub fn new(input: R) -> Utf8Reader<R> {
        let input = Cursor::default().chain(input);
        Utf8Reader { input, state: State::Unread, decoded: Vec::new(), used: 0 }
    }

    fn start(&mut self) -> io::Result<()> {
        let (start, rest) = self.input.get_mut();
        rest.take(4).read_to_end(start.get_mut())?;
        let (encoding, mark) = sniff_encoding(start.get_ref());
        start.consume(mark);
        self.state = match encoding == UTF_8 {
            true => State::Utf8,
            false => State::Utf16(encoding.new_decoder_without_bom_handling()),
        };
        Ok(())
    }
}

impl<R: BufRead> BufRead for Utf8Reader<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.used == self.decoded.len() {
            let decoder = match &mut self.state {
                State::Unread => {
                    self.start()?;
                    continue;
                }
                State::Utf8 => return self.input.fill_buf(),
                State::Utf16(decoder) => decoder,
                State::Finished => break,
                State::Malformed => {
                    let text = "the file starts as UTF-16 but is not";
                    return Err(io::Error::new(io::ErrorKind::InvalidData, text));
                }
            };
            let input = self.input.fill_buf()?;
            let is_last = input.is_empty();
            self.decoded.resize(8192, 0);
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(input, &mut self.decoded, is_last);
            self.input.consume(read);
            self.decoded.truncate(written);
            self.used = 0;
            match result {
                DecoderResult::Malformed(..) => self.state = State::Malformed,
                _ if is_last => self.state = State::Finished,
                _ => {}
            }
        }
        Ok(&self.decoded[self.used..])
    }

    fn consume(&mut self, count: usize) {
        match self.state {
            State::Utf8 => self.input.consume(count),
            _ => self.used += count,
        }
    }
}

impl<R: BufRead> Read for Utf8Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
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
