//! One hash for tables, and one that is the same in every process.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::LazyLock;

/// Random for each process, so that senders cannot plan collisions.
static KEY: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);

/// For tables whose keys a sender chooses.
pub fn hash_value(value: &impl Hash) -> u64 {
    KEY.hash_one(value)
}

/// As [`hash_value`], and quicker for bytes.
#[inline]
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    let mut hasher = KEY.build_hasher();
    hasher.write(bytes);
    hasher.finish()
}

/// 64-bit FNV-1a. It has no key, so it must never place message data in a table.
#[doc(hidden)]
pub struct StableHasher(u64);

impl Default for StableHasher {
    fn default() -> StableHasher {
        StableHasher(0xcbf2_9ce4_8422_2325)
    }
}

impl Hasher for StableHasher {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
