//! Places within a byte. The highest bit of each comes first.

use trommel_message::ContentError;

use super::failure::{Cause, Step};
use super::parse::Parser;

impl Parser<'_, '_> {
    /// In bits.
    #[inline]
    pub fn position(&self) -> u64 {
        8 * self.at as u64 - u64::from(self.spare_bits)
    }

    #[inline]
    pub fn move_to(&mut self, position: u64) {
        self.at = position.div_ceil(8) as usize;
        self.spare_bits = (position.wrapping_neg() % 8) as u8;
    }

    /// Passes so many bits, and then those before a multiple of `alignment`.
    #[inline]
    pub fn skip(&mut self, bits: u64, alignment: u64, tag: u32) -> Step {
        if bits == 0 && (alignment == 1 || (alignment == 8 && self.spare_bits == 0)) {
            return Ok(());
        }
        match self.position().saturating_add(bits).checked_next_multiple_of(alignment) {
            Some(end) if end <= 8 * self.limit as u64 => {
                self.move_to(end);
                Ok(())
            }
            _ => Err(self.fail(tag, Cause::Short)),
        }
    }

    /// Leaves the next bits in `work.copy`, as whole bytes that the first of them fills on the left
    /// if it `is_sign`, and otherwise zeros.
    pub fn take_bits(&mut self, count: u64, is_sign: bool, tag: u32) -> Step {
        let start = self.position();
        self.skip(count, 1, tag)?;
        self.spend(count / 8)?;
        let bit = |at: u64| self.bytes[(at / 8) as usize] >> (7 - at % 8) & 1;
        let mut byte = if is_sign && count > 0 { bit(start).wrapping_neg() } else { 0 };
        self.work.copy.clear();
        for taken in 1..=count {
            byte = byte << 1 | bit(start + taken - 1);
            self.work.copy.extend((count - taken).is_multiple_of(8).then_some(byte));
        }
        Ok(())
    }

    /// For what has a length, and cannot be read from within a byte.
    pub fn need_whole_byte(&self) -> Step {
        match self.spare_bits {
            0 => Ok(()),
            _ => Err(ContentError::broken_body(format!(
                "within byte {}, something starts that is supported only at the start of a byte",
                self.at - 1
            ))
            .into()),
        }
    }
}
