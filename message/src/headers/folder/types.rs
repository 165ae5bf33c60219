//! The data types that `dt` gives a folder's values.

use crate::ContentError;
use crate::tape::{Scalar, Span, Stored, ValueKind, Writer};
use crate::text::{hex_byte, short_decimal, short_integer};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DataType {
    Text,
    /// With its number of bits.
    Integer(u8),
    /// It claims no type, so it cannot fail to fit one.
    IntegerOrText,
    Single,
    Double,
    Boolean,
    Hex,
}

pub(super) const DATA_TYPES: [(&[u8], DataType); 10] = [
    (b"", DataType::Text),
    (b"i4", DataType::Integer(32)),
    (b"i8", DataType::Integer(64)),
    (b"r8", DataType::Double),
    (b"boolean", DataType::Boolean),
    (b"i1", DataType::Integer(8)),
    (b"i2", DataType::Integer(16)),
    (b"int", DataType::Integer(64)),
    (b"r4", DataType::Single),
    (b"bin.hex", DataType::Hex),
];

/// Its place in [`DATA_TYPES`]. Any other name means text.
#[inline]
pub(super) fn number_of(dt: &[u8]) -> usize {
    DATA_TYPES.iter().position(|(name, _)| crate::text::same_bytes(name, dt)).unwrap_or(0)
}

impl DataType {
    /// `None` if the text does not fit the type.
    #[inline(always)]
    pub fn convert(self, span: Span, out: &mut Writer<'_>) -> Result<Option<Stored>, ContentError> {
        let quick = match self {
            DataType::Text => Some(Stored::text(span)),
            DataType::Integer(bits) => short_integer(out.resolve(span))
                .filter(|&value| fits(value, bits))
                .map(|value| Stored::packed(ValueKind::Integer, value)),
            DataType::Double => short_decimal(out.resolve(span))
                .map(|value| Stored::packed(ValueKind::Float, value.to_bits() as i64)),
            DataType::Boolean => match out.resolve(span) {
                [digit @ (b'0' | b'1')] => {
                    let kind = [ValueKind::False, ValueKind::True][usize::from(digit & 1)];
                    Some(Stored::packed(kind, 0))
                }
                _ => None,
            },
            _ => None,
        };
        if quick.is_some() { Ok(quick) } else { self.convert_any(span, out) }
    }

    #[inline(never)]
    fn convert_any(self, span: Span, out: &mut Writer<'_>) -> Result<Option<Stored>, ContentError> {
        let text = out.resolve(span).trim_ascii();
        let string = || str::from_utf8(text).ok();
        let integer = |bits| {
            let value = short_integer(text).or_else(|| string()?.parse().ok())?;
            fits(value, bits).then_some(Scalar::Integer(value))
        };
        let is_one_of = |digit: &[u8], word| text == digit || text.eq_ignore_ascii_case(word);
        let value = match self {
            DataType::Integer(bits) => integer(bits),
            DataType::IntegerOrText if let Some(value) = integer(64) => Some(value),
            DataType::Text | DataType::IntegerOrText => return Ok(Some(Stored::text(span))),
            DataType::Single => {
                string().and_then(|text| text.parse::<f32>().ok()).map(|x| Scalar::Float(x.into()))
            }
            DataType::Double => string().and_then(|text| text.parse().ok()).map(Scalar::Float),
            DataType::Boolean if is_one_of(b"1", b"true") => Some(Scalar::Boolean(true)),
            DataType::Boolean => is_one_of(b"0", b"false").then_some(Scalar::Boolean(false)),
            DataType::Hex => return bytes_of_hex(span, out),
        };
        // Java writes `Infinity` and `NaN`, but digits that overflow are a misfit.
        let is_infinite = |value: &Scalar<'_>| matches!(value, Scalar::Float(x) if x.is_infinite());
        let value =
            value.filter(|value| !(is_infinite(value) && text.iter().any(u8::is_ascii_digit)));
        value.map(|value| out.store(value)).transpose()
    }
}

fn bytes_of_hex(span: Span, out: &mut Writer<'_>) -> Result<Option<Stored>, ContentError> {
    let (mark, text) = (out.mark(), out.resolve(span));
    let (start, end) = (text.len() - text.trim_ascii_start().len(), text.trim_ascii_end().len());
    for at in (start..end).step_by(2) {
        let Some(byte) = hex_byte(&out.resolve(span)[at..end.min(at + 2)]) else { return Ok(None) };
        out.append(&[byte])?;
    }
    Ok(Some(Stored { kind: ValueKind::Bytes, span: out.since(mark) }))
}

#[inline]
fn fits(value: i64, bits: u8) -> bool {
    matches!(value >> (bits - 1), 0 | -1)
}
