//! Conversion between CCSIDs and UTF-8.

pub(crate) mod code_pages;
mod names;
mod shifted;

use encoding_rs::{DecoderResult, Encoding};

use crate::charset::code_pages::{CODE_PAGES, UNDEFINED};
use crate::charset::shifted::{PAGE_939, PAGE_1399, ShiftedPage};

#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Charset {
    Utf8,
    Utf16 { little_endian: bool },
    SingleByte(&'static [u16; 256]),
    MultiByte(&'static Encoding),
    Shifted(&'static ShiftedPage),
}

fn single_byte_page(ccsid: i32) -> Option<&'static [u16; 256]> {
    CODE_PAGES.iter().find(|page| page.0 == ccsid).map(|page| &page.1)
}

fn byte_of(table: &[u16; 256], c: char) -> Option<u8> {
    let unit = u16::try_from(u32::from(c)).ok().filter(|&unit| unit != UNDEFINED)?;
    table.iter().position(|&entry| entry == unit).map(|byte| byte as u8)
}

impl Charset {
    /// `encoding` is an MQ encoding, which gives UTF-16 its byte order.
    #[inline]
    pub fn of(ccsid: i32, encoding: i32) -> Option<Charset> {
        Some(match ccsid {
            1208 => Charset::Utf8,
            1200 | 13488 | 17584 => Charset::Utf16 { little_endian: encoding & 0xF == 2 },
            1201 => Charset::Utf16 { little_endian: false },
            1202 => Charset::Utf16 { little_endian: true },
            932 | 943 => Charset::MultiByte(encoding_rs::SHIFT_JIS),
            1386 => Charset::MultiByte(encoding_rs::GBK),
            5488 => Charset::MultiByte(encoding_rs::GB18030),
            950 => Charset::MultiByte(encoding_rs::BIG5),
            1363 => Charset::MultiByte(encoding_rs::EUC_KR),
            939 => Charset::Shifted(&PAGE_939),
            1399 => Charset::Shifted(&PAGE_1399),
            // The Windows pages again, since they gained the euro sign.
            5346..=5348 => Charset::SingleByte(single_byte_page(ccsid - 4096)?),
            _ => Charset::SingleByte(single_byte_page(ccsid)?),
        })
    }

    #[inline]
    pub fn is_ebcdic(self) -> bool {
        match self {
            Charset::SingleByte(table) => table[0x40] == 0x20,
            other => matches!(other, Charset::Shifted(_)),
        }
    }

    /// What each byte means by itself, where a table says so. 0xFFFF is nothing.
    pub fn single_bytes(self) -> Option<&'static [u16; 256]> {
        match self {
            Charset::SingleByte(table) => Some(table),
            Charset::Shifted(page) => Some(page.single_bytes()),
            _ => None,
        }
    }

    /// The byte for `c`, in a set that has [`single_bytes`](Charset::single_bytes).
    pub fn single_byte(self, c: char) -> Option<u8> {
        byte_of(self.single_bytes()?, c)
    }

    /// How many bytes one byte of [markup](Charset::add_markup) stands for.
    pub fn unit_length(self) -> usize {
        if matches!(self, Charset::Utf16 { .. }) { 2 } else { 1 }
    }

    /// Appends one byte for each whole unit of `bytes`, so that ASCII's characters can be searched
    /// for and keep their places. Any other character becomes some byte above 127.
    pub fn add_markup(self, bytes: &[u8], out: &mut Vec<u8>) {
        let narrow = |unit: u16| unit.min(0xFF) as u8;
        match (self, self.single_bytes().filter(|_| self.is_ebcdic())) {
            (Charset::Utf16 { little_endian }, _) => {
                let unit = if little_endian { u16::from_le_bytes } else { u16::from_be_bytes };
                out.extend(bytes.as_chunks::<2>().0.iter().map(|pair| narrow(unit(*pair))));
            }
            (_, Some(table)) => {
                out.extend(bytes.iter().map(|&byte| match table[usize::from(byte)] {
                    0x85 => b'\n',
                    unit => narrow(unit),
                }))
            }
            _ => out.extend_from_slice(bytes),
        }
    }

    /// Whether these bytes mean the same in UTF-8, which saves copying them.
    #[inline]
    pub fn leaves_unchanged(self, bytes: &[u8]) -> bool {
        match self {
            Charset::Utf8 => true,
            Charset::SingleByte(_) => !self.is_ebcdic() && bytes.is_ascii(),
            _ => false,
        }
    }

    /// Appends `bytes` as UTF-8, or gives the offset of the first that is invalid.
    pub fn decode(self, bytes: &[u8], out: &mut Vec<u8>) -> Result<(), usize> {
        match self {
            Charset::Utf8 => {
                str::from_utf8(bytes).map_err(|error| error.valid_up_to())?;
                out.extend_from_slice(bytes);
            }
            Charset::Utf16 { little_endian } => {
                let (pairs, rest) = bytes.as_chunks::<2>();
                let unit = if little_endian { u16::from_le_bytes } else { u16::from_be_bytes };
                let mut offset = 0;
                for decoded in char::decode_utf16(pairs.iter().map(|pair| unit(*pair))) {
                    let c = decoded.map_err(|_| offset)?;
                    offset += 2 * c.len_utf16();
                    push(c, out);
                }
                if !rest.is_empty() {
                    return Err(offset);
                }
            }
            Charset::SingleByte(table) => {
                return decode_single_bytes(table, self.is_ebcdic(), bytes, out);
            }
            Charset::Shifted(page) => return page.decode(bytes, out),
            Charset::MultiByte(encoding) => {
                let mut decoder = encoding.new_decoder_without_bom_handling();
                let (mut offset, mut chunk) = (0, [0; 1024]);
                loop {
                    let (result, read, written) = decoder.decode_to_utf8_without_replacement(
                        &bytes[offset..],
                        &mut chunk,
                        true,
                    );
                    offset += read;
                    out.extend_from_slice(&chunk[..written]);
                    match result {
                        DecoderResult::InputEmpty => break,
                        DecoderResult::OutputFull => {}
                        DecoderResult::Malformed(bad, after) => {
                            return Err(offset.saturating_sub(usize::from(bad + after)));
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// `None` if the character set lacks a character.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Charset::Utf8 => Some(text.into()),
            Charset::Utf16 { little_endian } => {
                let bytes = if little_endian { u16::to_le_bytes } else { u16::to_be_bytes };
                Some(text.encode_utf16().flat_map(bytes).collect())
            }
            Charset::SingleByte(table) => text.chars().map(|c| byte_of(table, c)).collect(),
            Charset::Shifted(page) => page.encode(text),
            Charset::MultiByte(encoding) => {
                let (bytes, _, lacking) = encoding.encode(text);
                (!lacking).then(|| bytes.into_owned())
            }
        }
    }
}

#[inline]
fn push(c: char, out: &mut Vec<u8>) {
    match u8::try_from(c) {
        Ok(byte) if byte.is_ascii() => out.push(byte),
        _ => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
    }
}

/// Most chunks come out as ASCII, and take no branch for each byte.
fn decode_single_bytes(
    table: &[u16; 256],
    is_ebcdic: bool,
    bytes: &[u8],
    out: &mut Vec<u8>,
) -> Result<(), usize> {
    const CHUNK: usize = 16;
    let one_by_one = |bytes: &[u8], first: usize, out: &mut Vec<u8>| {
        bytes.iter().zip(first..).try_for_each(|(&byte, offset)| {
            match table[usize::from(byte)] {
                UNDEFINED => return Err(offset),
                // EBCDIC's NL is U+0085 by the book, which XML and JSON do not skip.
                0x85 if is_ebcdic => out.push(b'\n'),
                unit => push(char::from_u32(unit.into()).ok_or(offset)?, out),
            }
            Ok(())
        })
    };
    let (chunks, rest) = bytes.as_chunks::<CHUNK>();
    for (number, chunk) in chunks.iter().enumerate() {
        if !is_ebcdic && chunk.is_ascii() {
            out.extend_from_slice(chunk);
            continue;
        }
        let units = chunk.map(|byte| table[usize::from(byte)]);
        let units = units.map(|unit| if is_ebcdic & (unit == 0x85) { b'\n'.into() } else { unit });
        match units.iter().fold(0, |all, unit| all | unit) {
            ..0x80 => out.extend_from_slice(&units.map(|unit| unit as u8)),
            _ => one_by_one(chunk, number * CHUNK, out)?,
        }
    }
    one_by_one(rest, bytes.len() - rest.len(), out)
}
