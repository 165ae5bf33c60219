//! Small helpers on text that several crates share.

mod counted;
mod escape;
mod hash;
mod hex;
mod mq_name;
mod number;
mod spelling;
mod terminated;

pub use counted::counted;
pub use escape::{Escaped, Quoted};
pub use hash::{StableHasher, hash_bytes, hash_value};
pub(crate) use hex::hex_byte;
pub use hex::{decode_hex, encode_hex};
pub use mq_name::check_mq_name;
pub(crate) use number::short_integer;
pub use number::{FloatText, short_decimal, short_number};
pub use spelling::{closest, did_you_mean, is_one_slip_from};
pub use terminated::{Span, Texts};

/// `a == b`, without the call to `memcmp` that dominates for short names.
#[inline]
pub fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    let length = a.len();
    length == b.len()
        && match length {
            0 => true,
            1..4 => {
                a[0] == b[0] && a[length / 2] == b[length / 2] && a[length - 1] == b[length - 1]
            }
            4..8 => {
                a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk()
            }
            8..=16 => {
                a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk()
            }
            _ => a == b,
        }
}

/// Drops MQ's padding, and no other white space.
#[inline]
pub fn trim_blanks_end(mut text: &[u8]) -> &[u8] {
    while let [rest @ .., b' '] = text {
        text = rest;
    }
    text
}

/// Both count from 1; the column counts characters.
pub fn line_and_column(text: &[u8], offset: usize) -> (usize, usize) {
    let before = &text[..offset.min(text.len())];
    let line_start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
    let column = before[line_start..].iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
    (memchr::memchr_iter(b'\n', before).count() + 1, column + 1)
}
