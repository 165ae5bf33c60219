//! Japanese EBCDIC: single bytes, and pairs between a shift-out and a shift-in.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::code_pages::UNDEFINED;
use super::{decode_single_bytes, single_byte_page};

const SHIFT_OUT: u8 = 0x0E;
const SHIFT_IN: u8 = 0x0F;
/// The lowest byte of a pair.
const LOWEST: u8 = 0x40;

#[derive(Debug)]
#[doc(hidden)]
pub struct ShiftedPage {
    ccsid: i32,
    /// As `tools/double-bytes.sh` prints it.
    cells: &'static str,
    rows: OnceLock<Vec<Vec<&'static str>>>,
    pairs: OnceLock<HashMap<&'static str, [u8; 2]>>,
}

pub(super) static PAGE_939: ShiftedPage = ShiftedPage::new(939, include_str!("939.tsv"));
pub(super) static PAGE_1399: ShiftedPage = ShiftedPage::new(1399, include_str!("1399.tsv"));

impl ShiftedPage {
    const fn new(ccsid: i32, cells: &'static str) -> ShiftedPage {
        ShiftedPage { ccsid, cells, rows: OnceLock::new(), pairs: OnceLock::new() }
    }

    pub(super) fn single_bytes(&self) -> &'static [u16; 256] {
        single_byte_page(self.ccsid).unwrap_or(&[UNDEFINED; 256])
    }

    fn rows(&self) -> &[Vec<&'static str>] {
        self.rows.get_or_init(|| self.cells.lines().map(|row| row.split('\t').collect()).collect())
    }

    fn text_of(&self, pair: &[u8]) -> Option<&'static str> {
        let place = |at: usize| pair.get(at)?.checked_sub(LOWEST).map(usize::from);
        self.rows().get(place(0)?)?.get(place(1)?).copied().filter(|text| !text.is_empty())
    }

    pub(super) fn decode(&self, bytes: &[u8], out: &mut Vec<u8>) -> Result<(), usize> {
        let (table, mut at, mut is_shifted) = (self.single_bytes(), 0, false);
        for run in bytes.split(|byte| matches!(*byte, SHIFT_OUT | SHIFT_IN)) {
            if is_shifted {
                for (pair, offset) in run.chunks(2).zip((at..).step_by(2)) {
                    out.extend_from_slice(self.text_of(pair).ok_or(offset)?.as_bytes());
                }
            } else {
                decode_single_bytes(table, true, run, out).map_err(|offset| at + offset)?;
            }
            at += run.len() + 1;
            is_shifted = bytes.get(at - 1) == Some(&SHIFT_OUT);
        }
        Ok(())
    }

    pub(super) fn encode(&self, mut text: &str) -> Option<Vec<u8>> {
        let pairs = self.pairs.get_or_init(|| {
            let rows = self.rows().iter().zip(LOWEST..=u8::MAX);
            rows.flat_map(|(row, first)| {
                row.iter().zip(LOWEST..=u8::MAX).map(move |(&text, second)| (text, [first, second]))
            })
            .collect()
        });
        let (table, mut out, mut is_shifted) = (self.single_bytes(), Vec::new(), false);
        while let Some(c) = text.chars().next() {
            let single = super::byte_of(table, c);
            if is_shifted != single.is_none() {
                is_shifted = !is_shifted;
                out.push(if is_shifted { SHIFT_OUT } else { SHIFT_IN });
            }
            // A few pairs stand for a letter and a combining mark.
            let two = text.chars().take(2).map(char::len_utf8).sum();
            let is_one_pair = is_shifted && pairs.contains_key(&text[..two]);
            let (taken, rest) = text.split_at(if is_one_pair { two } else { c.len_utf8() });
            match single {
                Some(byte) => out.push(byte),
                None => out.extend(pairs.get(taken)?),
            }
            text = rest;
        }
        out.extend(is_shifted.then_some(SHIFT_IN));
        Some(out)
    }
}
