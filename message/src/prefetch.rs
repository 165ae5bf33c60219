//! Asking the processor for memory before it is needed.

/// A hint that `place` will soon be read. With 100,000 selectors a match mostly waits for memory,
/// and these hints let it wait for many places at once.
#[inline(always)]
pub fn prefetch<T>(place: &T) {
    prefetch_address(std::ptr::from_ref(place).cast());
}

/// As [`prefetch`], for a small thing that may lie across two cache lines.
#[inline(always)]
pub fn prefetch_whole<T>(place: &T) {
    prefetch(place);
    prefetch_address(std::ptr::from_ref(place).wrapping_add(1).cast::<i8>().wrapping_sub(1));
}

#[inline(always)]
#[allow(unsafe_code)]
fn prefetch_address(place: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing that a program sees.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(place);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = place;
}

/// As [`prefetch`], for the start of a slice. The processor follows a long one by itself.
#[inline(always)]
pub fn prefetch_all<T>(items: &[T]) {
    const LINE: usize = 64;
    const MOST_LINES: usize = 16;
    let (step, mut at) = ((LINE / size_of::<T>()).max(1), 0);
    while at < items.len().min(MOST_LINES * step) {
        prefetch(&items[at]);
        at += step;
    }
    items.last().into_iter().for_each(prefetch);
}
