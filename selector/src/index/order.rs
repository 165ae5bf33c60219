//! Sorting small numbers without comparing them.

/// A bit for each number, and a bit for each word of those. All are clear between calls.
#[derive(Debug, Default)]
pub(super) struct Order {
    words: Vec<u64>,
    filled: Vec<u64>,
}

impl Order {
    /// Sorts `numbers`, which are below `end`. It may drop repeats.
    #[inline]
    pub fn sort(&mut self, numbers: &mut Vec<u32>, end: usize) {
        let groups = end.div_ceil(64 * 64);
        if numbers.len() < 8 + groups / 8 {
            return numbers.sort_unstable();
        }
        if self.filled.len() < groups {
            self.filled.resize(groups, 0);
            self.words.resize(64 * groups, 0);
        }
        for number in numbers.drain(..).map(|number| number as usize) {
            self.words[number / 64] |= 1 << (number % 64);
            self.filled[number / 64 / 64] |= 1 << (number / 64 % 64);
        }
        for (group, filled) in (0..).zip(&mut self.filled[..groups]) {
            for word in take_bits(filled).map(|bit| 64 * group + bit) {
                numbers
                    .extend(take_bits(&mut self.words[word as usize]).map(|bit| 64 * word + bit));
            }
        }
    }
}

#[inline]
fn take_bits(word: &mut u64) -> impl Iterator<Item = u32> + use<> {
    let mut bits = std::mem::take(word);
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(lowest)
    })
}
