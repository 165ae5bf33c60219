//! When layouts are worth trying and worth learning, so that no traffic is read more slowly for them.

/// Learning takes several times as long as reading, so only one byte in so many is learnt from,
const LESSON_PRICE: usize = 64;
/// beyond a start of 256 KiB. That is also the longest text to learn from.
const MOST_DEBT: usize = LESSON_PRICE * (256 << 10);
/// Layouts that are full stay as they are for so many bytes, and are then learnt afresh. Traffic that
/// fills them would do so again, and what they hold still serves its plainer texts.
const PAUSE_WHEN_FULL: usize = 32 * MOST_DEBT;
/// After so many texts in a row that they have not served, the traffic has changed, and a pause ends.
const MOST_UNSERVED: u32 = 256;

/// A replay that succeeds saves about twice what one that fails wastes.
const GAIN: u8 = 2;
const MOST_CREDIT: u8 = 16;
/// Without credit, one text in so many is still tried.
const PROBE: u32 = 32;

#[derive(Debug, Default)]
pub(super) struct Budget {
    /// The bytes to be read before the learning so far is paid off.
    debt: usize,
    /// By the logarithm of a text's length, which tells kinds of text apart well enough.
    credits: [u8; 20],
    /// The texts since the last that was replayed.
    unserved: u32,
    untried: u32,
}

impl Budget {
    #[inline]
    fn credit(&mut self, length: usize) -> &mut u8 {
        &mut self.credits[((length | 1).ilog2() as usize).min(self.credits.len() - 1)]
    }

    /// To be asked once for every text.
    #[inline]
    pub fn allows_trying(&mut self, length: usize) -> bool {
        self.debt = self.debt.saturating_sub(length);
        self.unserved = self.unserved.wrapping_add(1);
        if self.unserved >= MOST_UNSERVED {
            self.debt = self.debt.min(MOST_DEBT);
        }
        *self.credit(length) > 0 || {
            self.untried = (self.untried + 1) % PROBE;
            self.untried == 0
        }
    }

    #[inline]
    pub fn note_replay(&mut self, length: usize, has_succeeded: bool) {
        self.unserved *= u32::from(!has_succeeded);
        let credit = self.credit(length);
        *credit =
            if has_succeeded { MOST_CREDIT.min(*credit + GAIN) } else { credit.saturating_sub(1) };
    }

    /// Whether a text of this length is to be learnt from.
    #[inline]
    pub fn pays_for_learning(&mut self, length: usize) -> bool {
        let debt = self.debt.saturating_add(length.saturating_mul(LESSON_PRICE));
        if debt <= MOST_DEBT {
            self.debt = debt;
            // The next such text may be a little longer or shorter, or very long.
            self.credits.iter_mut().for_each(|credit| *credit = 1.max(*credit));
        }
        debt <= MOST_DEBT
    }

    pub fn pause(&mut self) {
        self.debt = PAUSE_WHEN_FULL;
    }
}
