//! A bit for each byte of a text at which a value ends, or needs a closer look.
//!
//! Each step of a replay waits for the end of the value before it. With the bits made beforehand,
//! that wait is a few instructions. The same pass proves most texts to be ASCII.

use crate::vector::{Block, ByteSet, Padded, Vectors, WIDTH};

#[derive(Clone, Copy, Default)]
pub(crate) struct Stops<'s>(&'s [u8]);

impl<'s> Stops<'s> {
    /// Also says whether the text is ASCII. `None` if there is no memory.
    #[inline(always)]
    pub(super) fn of<V: Vectors>(
        (vectors, text): (V, &Padded<'_, V>),
        stops: &ByteSet,
        storage: &'s mut Vec<[u8; 4]>,
    ) -> Option<(Stops<'s>, bool)> {
        let blocks = text.bytes.as_chunks::<WIDTH>().0;
        // The last block's padding stops every search, and a search reads eight bytes at once.
        let length = blocks.len() + 3;
        if storage.len() < length {
            storage.try_reserve(length - storage.len()).ok()?;
            storage.resize(length, [0; 4]);
        }
        let mut all = text.block(blocks.len() * WIDTH);
        storage[blocks.len()] = (all.is_in(stops) | all.within(0, 0x1F)).bits().to_le_bytes();
        for (block, bits) in blocks.iter().zip(&mut *storage) {
            let block = vectors.load(block);
            all = all | block;
            *bits = (block.is_in(stops) | block.within(0, 0x1F)).bits().to_le_bytes();
        }
        Some((Stops(storage.as_flattened()), all.is_ascii()))
    }

    /// The first stop from `at` on, which is no further than the text's end.
    #[inline(always)]
    pub fn next(self, mut at: usize) -> Option<usize> {
        loop {
            let word = self.0.get(at / 8..at / 8 + 8)?.first_chunk()?;
            match u64::from_le_bytes(*word) >> (at % 8) {
                0 => at += 56,
                bits => return Some(at + bits.trailing_zeros() as usize),
            }
        }
    }
}
