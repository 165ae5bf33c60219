//! Tests on 32 bytes at once. An algorithm is written once, as a [`Job`], for any [`Vectors`].

use std::ops::BitOr;

pub(crate) const WIDTH: usize = 32;

/// An instruction set. A value of the type proves that the processor has it.
pub(crate) trait Vectors: Copy {
    type Block: Block;

    fn load(self, bytes: &[u8; WIDTH]) -> Self::Block;
}

/// Bytes, or the result of a test on each.
pub(crate) trait Block: Copy + BitOr<Output = Self> {
    fn equals(self, byte: u8) -> Self;
    fn within(self, low: u8, high: u8) -> Self;
    fn is_in(self, set: &ByteSet) -> Self;
    /// Whether no byte has its top bit set.
    fn is_ascii(self) -> bool;
    fn agrees_with(self, bytes: &[u8; WIDTH]) -> Self;
    /// A bit for each byte that passed, the first byte's lowest.
    fn bits(self) -> u32;
}

/// A few ASCII characters that differ in their low four bits, by which they are looked up.
pub(crate) struct ByteSet {
    members: &'static [u8],
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    table: [u8; WIDTH],
}

impl ByteSet {
    pub const fn of(members: &'static [u8]) -> ByteSet {
        // No byte that is looked up is FF.
        let (mut table, mut at) = ([0xFF; WIDTH], 0);
        while at < members.len() {
            let (byte, place) = (members[at], (members[at] & 15) as usize);
            assert!(byte.is_ascii() && table[place] == 0xFF);
            (table[place], table[16 + place], at) = (byte, byte, at + 1);
        }
        ByteSet { members, table }
    }
}

/// `run`, and all that it calls with vectors, must be `#[inline(always)]`. Only then is it compiled
/// for the instruction set.
pub(crate) trait Job {
    type Output;

    fn run(self, vectors: impl Vectors) -> Self::Output;
}

/// With the best instructions that this processor has, unless `is_portable`.
#[inline]
pub(crate) fn run<J: Job>(is_portable: bool, job: J) -> J::Output {
    #[cfg(target_arch = "x86_64")]
    if !is_portable && let Some(avx2) = avx2::Avx2::detect() {
        return avx2.run(job);
    }
    let _ = is_portable;
    run_portably(job)
}

#[inline(never)]
fn run_portably<J: Job>(job: J) -> J::Output {
    job.run(Portable([0; WIDTH]))
}

/// Plain loops, which the compiler turns into whatever vectors the target always has.
#[derive(Clone, Copy)]
struct Portable([u8; WIDTH]);

impl Portable {
    #[inline(always)]
    fn test(passes: impl Fn(usize) -> bool) -> Portable {
        let mut results = [0; WIDTH];
        (0..WIDTH).for_each(|at| results[at] = passes(at).into());
        Portable(results)
    }
}

impl Vectors for Portable {
    type Block = Portable;

    #[inline(always)]
    fn load(self, bytes: &[u8; WIDTH]) -> Portable {
        Portable(*bytes)
    }
}

impl BitOr for Portable {
    type Output = Portable;

    #[inline(always)]
    fn bitor(mut self, other: Portable) -> Portable {
        (0..WIDTH).for_each(|at| self.0[at] |= other.0[at]);
        self
    }
}

impl Block for Portable {
    #[inline(always)]
    fn equals(self, byte: u8) -> Portable {
        Portable::test(|at| self.0[at] == byte)
    }

    #[inline(always)]
    fn within(self, low: u8, high: u8) -> Portable {
        Portable::test(|at| self.0[at].wrapping_sub(low) <= high - low)
    }

    #[inline(always)]
    fn is_in(self, set: &ByteSet) -> Portable {
        set.members.iter().fold(Portable([0; WIDTH]), |all, &byte| all | self.equals(byte))
    }

    #[inline(always)]
    fn is_ascii(self) -> bool {
        self.0.is_ascii()
    }

    #[inline(always)]
    fn agrees_with(self, bytes: &[u8; WIDTH]) -> Portable {
        Portable::test(|at| self.0[at] == bytes[at])
    }

    #[inline(always)]
    fn bits(self) -> u32 {
        // The product gathers the lowest bit of each byte in its top byte.
        let gather = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080);
        let words = self.0.as_chunks().0.iter().rev();
        words.fold(0, |bits, word| bits << 8 | (gather(word) >> 56) as u32)
    }
}

/// Every `unsafe` here needs only that the processor has AVX2, and no value of these types exists
/// unless [`Avx2::detect`] has found it.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
mod avx2 {
    use std::arch::is_x86_feature_detected as has;
    use std::arch::x86_64::*;
    use std::sync::LazyLock;

    use super::{BitOr, Block, ByteSet, Job, Vectors, WIDTH};

    #[derive(Clone, Copy)]
    pub struct Avx2(());

    #[derive(Clone, Copy)]
    pub struct Register(__m256i);

    impl Avx2 {
        #[inline]
        pub fn detect() -> Option<Avx2> {
            static FOUND: LazyLock<bool> = LazyLock::new(|| {
                has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt") && has!("lzcnt")
            });
            FOUND.then_some(Avx2(()))
        }

        #[inline]
        pub fn run<J: Job>(self, job: J) -> J::Output {
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,lzcnt")]
            fn enabled<J: Job>(avx2: Avx2, job: J) -> J::Output {
                job.run(avx2)
            }
            unsafe { enabled(self, job) }
        }
    }

    impl Vectors for Avx2 {
        type Block = Register;

        #[inline(always)]
        fn load(self, bytes: &[u8; WIDTH]) -> Register {
            Register(unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) })
        }
    }

    impl BitOr for Register {
        type Output = Register;

        #[inline(always)]
        fn bitor(self, other: Register) -> Register {
            Register(unsafe { _mm256_or_si256(self.0, other.0) })
        }
    }

    impl Block for Register {
        #[inline(always)]
        fn equals(self, byte: u8) -> Register {
            Register(unsafe { _mm256_cmpeq_epi8(self.0, _mm256_set1_epi8(byte as i8)) })
        }

        #[inline(always)]
        fn within(self, low: u8, high: u8) -> Register {
            Register(unsafe {
                let above = _mm256_sub_epi8(self.0, _mm256_set1_epi8(low as i8));
                let capped = _mm256_min_epu8(above, _mm256_set1_epi8((high - low) as i8));
                _mm256_cmpeq_epi8(above, capped)
            })
        }

        #[inline(always)]
        fn is_in(self, set: &ByteSet) -> Register {
            let table = Avx2(()).load(&set.table).0;
            Register(unsafe { _mm256_cmpeq_epi8(self.0, _mm256_shuffle_epi8(table, self.0)) })
        }

        #[inline(always)]
        fn is_ascii(self) -> bool {
            self.bits() == 0
        }

        #[inline(always)]
        fn agrees_with(self, bytes: &[u8; WIDTH]) -> Register {
            Register(unsafe { _mm256_cmpeq_epi8(self.0, Avx2(()).load(bytes).0) })
        }

        #[inline(always)]
        fn bits(self) -> u32 {
            unsafe { _mm256_movemask_epi8(self.0) as u32 }
        }
    }
}

/// Text that reads as if NULs followed it. The caller's buffer has no such padding, so the last
/// blocks come from a copy.
pub(crate) struct Padded<'t, V> {
    vectors: V,
    pub bytes: &'t [u8],
    tail: [u8; 2 * WIDTH],
}

impl<'t, V: Vectors> Padded<'t, V> {
    #[inline(always)]
    pub fn new(vectors: V, bytes: &'t [u8]) -> Padded<'t, V> {
        let mut tail = [0; 2 * WIDTH];
        match bytes.last_chunk::<WIDTH>() {
            Some(last) => tail[..WIDTH].copy_from_slice(last),
            None => tail[WIDTH - bytes.len()..WIDTH].copy_from_slice(bytes),
        }
        Padded { vectors, bytes, tail }
    }

    #[inline(always)]
    pub fn block(&self, at: usize) -> V::Block {
        let whole = self.bytes.get(at..at.wrapping_add(WIDTH)).and_then(<[u8]>::first_chunk);
        self.vectors.load(whole.unwrap_or_else(|| {
            std::hint::cold_path();
            let start = WIDTH - self.bytes.len().saturating_sub(at).min(WIDTH);
            self.tail[start..].first_chunk().unwrap_or(&[0; WIDTH])
        }))
    }

    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }
}

/// The place of the first byte from `$at` on that passes a test, which NUL must pass. A closure
/// would not be sure to be compiled for the instruction set.
macro_rules! find {
    ($text:expr, $at:expr, |$block:ident| $test:expr) => {{
        let mut at = $at;
        loop {
            let $block = $text.block(at);
            match $test.bits() {
                0 => at += $crate::vector::WIDTH,
                bits => break at + bits.trailing_zeros() as usize,
            }
        }
    }};
}
pub(crate) use find;
