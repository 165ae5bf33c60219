//! Bytes as hexadecimal digits.

/// `None` for an odd count of digits or any other character.
pub fn decode_hex(digits: &[u8]) -> Option<Vec<u8>> {
    digits.chunks(2).map(hex_byte).collect()
}

pub(crate) fn hex_byte(pair: &[u8]) -> Option<u8> {
    let (&[high, low], digit) = (pair.as_array()?, |byte: u8| char::from(byte).to_digit(16));
    Some((digit(high)? * 16 + digit(low)?) as u8)
}

/// Lower-case digits.
pub fn encode_hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}
