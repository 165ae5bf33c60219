//! Structs that start with their size, so that a later release can append fields.

use std::{mem, ptr, slice};

use crate::boundary::error::{Failure, trommel_error};
use crate::boundary::{array, required};

/// No struct will grow this large, so a larger size is one that was never set.
const LARGEST: usize = 1024;

/// A `repr(C)` struct of which the caller may have a shorter or a longer version. Exports take it
/// by raw pointer, since a reference would claim all of this version's bytes.
///
/// # Safety
/// Its first field is `size: usize`, and every bit pattern is a valid value of it.
pub(crate) unsafe trait SizePrefixed: Sized {
    /// Its size when first released. Whoever first appends a field sets this to that field's offset.
    const FIRST_SIZE: usize = size_of::<Self>();

    /// Copies the fields that both sides know. The others are zero, as all are for NULL.
    ///
    /// # Safety
    /// `from` is NULL or points to as many bytes as its `size` says.
    #[inline]
    unsafe fn read(from: *const Self, name: &str) -> Result<Self, Failure> {
        // SAFETY: every bit pattern is valid.
        let mut value: Self = unsafe { mem::zeroed() };
        if from.is_null() {
            return Ok(value);
        }
        // SAFETY: the caller vouches for that many bytes.
        let bytes = unsafe { slice::from_raw_parts(from.cast(), checked_size(from, name)?) };
        let (known, unknown) = bytes.split_at(bytes.len().min(size_of::<Self>()));
        if unknown.iter().any(|&byte: &u8| byte != 0) {
            let text = format_args!("`{name}` sets a field that this library is too old to know");
            return Err(trommel_error::invalid(text));
        }
        // SAFETY: `known` is no longer than `value`, for which every bit pattern is valid.
        unsafe { ptr::copy_nonoverlapping(known.as_ptr(), (&raw mut value).cast(), known.len()) };
        Ok(value)
    }

    /// As `read`, where NULL is an error.
    ///
    /// # Safety
    /// As for `read`.
    #[inline]
    unsafe fn read_required(from: *const Self, name: &str) -> Result<Self, Failure> {
        required((!from.is_null()).then_some(()), name)?;
        // SAFETY: the caller's promise is the same.
        unsafe { Self::read(from, name) }
    }

    /// Reads an array whose stride is its first item's `size`.
    ///
    /// # Safety
    /// `from` is NULL or points to `count` items of that size.
    unsafe fn read_array(
        from: *const Self,
        count: usize,
        name: &str,
    ) -> Result<Vec<Self>, Failure> {
        if count == 0 {
            return Ok(Vec::new());
        }
        required((!from.is_null()).then_some(()), name)?;
        // SAFETY: the caller vouches for the items, each of which is checked to be of this size.
        unsafe {
            let stride = checked_size(from, name)?;
            let bytes = array(from.cast::<u8>(), count.saturating_mul(stride), name)?;
            let read = |item: &[u8]| match item.starts_with(&stride.to_ne_bytes()) {
                true => Self::read(item.as_ptr().cast(), name),
                false => Err(trommel_error::invalid(format_args!(
                    "the items of `{name}` differ in size"
                ))),
            };
            let items = bytes.chunks(stride).enumerate();
            items
                .map(|(index, item)| read(item).map_err(|failure| failure.at_index(index)))
                .collect()
        }
    }

    /// Fills in the fields that both sides know, and leaves the caller's `size` as it is.
    ///
    /// # Safety
    /// `to` is NULL or points to as many writable bytes as its `size` says.
    #[inline]
    unsafe fn write(&self, to: *mut Self, name: &str) -> Result<(), Failure> {
        const START: usize = size_of::<usize>();
        required((!to.is_null()).then_some(()), name)?;
        // SAFETY: both structs have at least `end` bytes.
        unsafe {
            let size = checked_size(to, name)?;
            // Until a field is appended this is a constant, and the copy is no call.
            let end = size.clamp(Self::FIRST_SIZE, size_of::<Self>());
            let from = ptr::from_ref(self).cast::<u8>();
            ptr::copy_nonoverlapping(from.add(START), to.cast::<u8>().add(START), end - START);
        }
        Ok(())
    }
}

/// # Safety
/// `start` points to a `size` field.
#[inline]
unsafe fn checked_size<T: SizePrefixed>(start: *const T, name: &str) -> Result<usize, Failure> {
    // SAFETY: the caller vouches for the field.
    let size = unsafe { start.cast::<usize>().read_unaligned() };
    if !(T::FIRST_SIZE..=LARGEST).contains(&size) || !size.is_multiple_of(align_of::<T>()) {
        let text = format_args!("`{name}` has the size {size}; initialise it with TROMMEL_INIT");
        return Err(trommel_error::invalid(text));
    }
    Ok(size)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::SizePrefixed;

    /// A struct that was released with one field and has grown to three.
    #[repr(C)]
    struct Grown {
        size: usize,
        fields: [usize; 3],
    }

    // SAFETY: it starts with `size` and holds only integers.
    unsafe impl SizePrefixed for Grown {
        const FIRST_SIZE: usize = 2 * size_of::<usize>();
    }

    /// The caller's struct, followed by a word that is not its own.
    fn callers(fields: &[usize]) -> Vec<usize> {
        [&[size_of_val(fields) + size_of::<usize>()], fields, &[99]].concat()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn only_shared_fields_cross(fields in prop::collection::vec(0..3_usize, 0..6)) {
            let mut theirs = callers(&fields);
            let field = |at: usize| fields.get(at).copied().unwrap_or(0);
            let acceptable = !fields.is_empty() && fields.iter().skip(3).all(|&field| field == 0);
            // SAFETY: `theirs` is as long as it says.
            let read = unsafe { Grown::read(theirs.as_ptr().cast(), "grown") };
            prop_assert_eq!(read.ok().map(|ours| ours.fields), acceptable.then(|| [0, 1, 2].map(field)));

            let ours = Grown { size: 0, fields: [7; 3] };
            // SAFETY: `theirs` is as long as it says.
            let written = unsafe { ours.write(theirs.as_mut_ptr().cast(), "grown") };
            let expected: Vec<_> = (0..fields.len()).map(|at| if at < 3 { 7 } else { field(at) }).collect();
            prop_assert_eq!((written.is_ok(), theirs), (!fields.is_empty(), callers(&expected)));
        }
    }
}
