//! An elementary item: how it is stored, and what its bytes mean.

use std::io::Write;

use trommel_message::internal::model::{Encoded, Form};
use trommel_message::internal::{Charset, Scalar, TextType};

use super::entry::{Entry, Sign, Usage};
use super::picture::{Numeric, Picture};
use crate::error::Loaded;
use crate::number::{self, End, FloatForm, Number, Signed, Zones};
use crate::{BlankNumbers, Model};

/// The clauses that pass from a group to its members.
#[derive(Clone, Copy, Default)]
pub(super) struct Inherited {
    usage: Option<Usage>,
    sign: Option<Sign>,
    is_synchronised: bool,
}

impl Inherited {
    pub fn and(self, entry: &Entry) -> Inherited {
        Inherited {
            usage: entry.usage.or(self.usage),
            sign: entry.sign.or(self.sign),
            is_synchronised: entry.is_synchronised || self.is_synchronised,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Storage {
    Text { is_justified: bool },
    Zoned { numeric: Numeric, sign: Sign, blanks: BlankNumbers, spaces_are_zero: bool },
    Packed { numeric: Numeric, blanks: BlankNumbers },
    Binary { numeric: Numeric, is_always_big_endian: bool },
    Float,
}

/// What a field's bytes come to, short of decoding text.
pub(super) enum Content {
    Text { is_justified: bool },
    Null,
    Number(Number),
    Float(f64),
    Bad(&'static str),
}

impl Storage {
    pub const PLAIN_TEXT: Storage = Storage::Text { is_justified: false };

    /// With its length and its alignment.
    pub fn of(entry: &Entry, clauses: Inherited, model: &Model) -> Loaded<(Storage, usize, usize)> {
        let (usage, blanks) =
            (clauses.usage.unwrap_or(Usage::Display), model.blank_numbers.unwrap_or_default());
        let (storage, length) = match (entry.picture, usage) {
            (None, Usage::Float(length)) => (Storage::Float, length),
            (None, Usage::Address(length)) => {
                let numeric = Numeric { places: 0, is_signed: false, is_decimal: false };
                (Storage::Binary { numeric, is_always_big_endian: false }, length)
            }
            (Some(_), Usage::Address(_)) => return Err(entry.error("its usage takes no picture")),
            (None, _) => return Err(entry.error("it has neither a picture nor members")),
            (Some(_), Usage::Float(_)) => {
                return Err(entry.error("COMP-1 and COMP-2 take no picture"));
            }
            (Some(Picture::Text(length)), Usage::Display) => {
                (Storage::Text { is_justified: entry.is_justified }, length)
            }
            (Some(Picture::Text(_)), _) => {
                return Err(entry.error("its usage needs a numeric picture"));
            }
            (Some(Picture::Number { digits, numeric }), Usage::Display) => {
                if entry.sign.is_some() && !numeric.is_signed {
                    return Err(entry.error("SIGN needs an `S` in the picture"));
                }
                let usual = Sign { end: End::Trailing, is_separate: false };
                let sign = clauses.sign.filter(|_| numeric.is_signed).unwrap_or(usual);
                let spaces_are_zero = entry.is_blank_when_zero;
                let length = digits + usize::from(sign.is_separate);
                (Storage::Zoned { numeric, sign, blanks, spaces_are_zero }, length)
            }
            (Some(Picture::Number { digits, numeric }), Usage::Packed) => {
                (Storage::Packed { numeric, blanks }, digits / 2 + 1)
            }
            (Some(Picture::Number { digits, numeric }), Usage::Binary | Usage::Native) => {
                let length = match digits {
                    ..=4 => 2,
                    5..=9 => 4,
                    10..=18 => 8,
                    _ => return Err(entry.error("a binary field has at most 18 digits")),
                };
                let is_always_big_endian =
                    usage == Usage::Binary && model.comp_big_endian == Some(true);
                (Storage::Binary { numeric, is_always_big_endian }, length)
            }
        };
        let alignment = match storage {
            Storage::Binary { .. } if clauses.is_synchronised => length.min(4),
            Storage::Float if clauses.is_synchronised => length,
            _ => 1,
        };
        Ok((storage, length, alignment))
    }

    pub fn numeric(self) -> Option<Numeric> {
        match self {
            Storage::Zoned { numeric, .. }
            | Storage::Packed { numeric, .. }
            | Storage::Binary { numeric, .. } => Some(numeric),
            Storage::Text { .. } | Storage::Float => None,
        }
    }

    /// Whether its bytes are characters.
    pub fn is_display(self) -> bool {
        matches!(self, Storage::Text { .. } | Storage::Zoned { .. })
    }

    pub fn type_name(self) -> &'static str {
        match (self, self.numeric()) {
            (_, Some(Numeric { is_decimal: true, .. })) => "DECIMAL",
            (_, Some(_)) => "INTEGER",
            (Storage::Float, _) => "FLOAT",
            _ => "CHARACTER",
        }
    }

    #[inline]
    pub fn content(self, bytes: &[u8], form: &Form) -> Content {
        let is_ebcdic = form.charset.is_some_and(Charset::is_ebcdic);
        let is_all = |byte: u8| bytes.iter().all(|&other| other == byte);
        let is_spaces = || is_all(space(form));
        let (numeric, read, blanks, cause) = match self {
            Storage::Text { is_justified } => return Content::Text { is_justified },
            Storage::Float | Storage::Binary { is_always_big_endian: false, .. }
                if form.encoding == Form::NO_ENCODING =>
            {
                return Content::Bad(
                    "is binary, and the model needs an `encoding` for its byte order",
                );
            }
            Storage::Float => {
                let number = FloatForm::of(form.encoding).read(bytes);
                return number.map_or(Content::Bad("is no floating-point number"), Content::Float);
            }
            Storage::Binary { numeric, is_always_big_endian } => {
                let is_little = !is_always_big_endian && number::is_little_endian(form.encoding);
                let digits = number::binary(bytes, is_little, numeric.is_signed).unwrap_or(0);
                return Content::Number(Number { digits, places: numeric.places });
            }
            Storage::Packed { numeric, blanks } => {
                let read = number::packed(bytes).and_then(|(digits, sign)| {
                    Some(Signed { is_minus: number::is_minus_nibble(sign)?, digits })
                });
                (numeric, read, blanks, "is no packed number")
            }
            Storage::Zoned { numeric, sign, blanks, spaces_are_zero } => {
                let blanks =
                    if spaces_are_zero && is_spaces() { BlankNumbers::Zero } else { blanks };
                (numeric, zoned(bytes, sign, is_ebcdic), blanks, "is no zoned number")
            }
        };
        let digits = match (read, blanks) {
            (Some(read), _) if read.is_minus && !numeric.is_signed => {
                return Content::Bad("has a minus sign, but no `S` in its picture");
            }
            (Some(read), _) => read.value(),
            _ if !(is_spaces() || is_all(0) || is_all(0xFF)) => return Content::Bad(cause),
            (_, BlankNumbers::Null) => return Content::Null,
            (_, BlankNumbers::Zero) => 0,
            (_, BlankNumbers::Error) => return Content::Bad("is blank (`blank_numbers`)"),
        };
        Content::Number(Number { digits, places: numeric.places })
    }

    #[inline]
    pub fn value(self, field: Encoded<'_>) -> Scalar<'_> {
        match self.content(field.bytes, field.form) {
            Content::Text { is_justified } => text(field, is_justified),
            Content::Null => Scalar::Null,
            Content::Float(number) => Scalar::Float(number),
            Content::Bad(cause) => field.bad(cause),
            Content::Number(number) => {
                let places = number.places.max(0);
                let digits = match places == number.places {
                    true => number.digits,
                    false => number.with_places(0).unwrap_or(0),
                };
                match (i64::try_from(digits), self.numeric().is_some_and(|it| it.is_decimal)) {
                    (Ok(digits), true) => Scalar::Decimal(digits, places as u8),
                    (Ok(digits), false) => Scalar::Integer(digits),
                    _ => {
                        let text =
                            field.kept(|text| write!(text, "{}", Number { digits, places }).ok());
                        field.typed(TextType::Decimal, text.unwrap_or_default())
                    }
                }
            }
        }
    }
}

#[inline]
pub(super) fn space(form: &Form) -> u8 {
    if form.charset.is_some_and(Charset::is_ebcdic) { 0x40 } else { b' ' }
}

#[inline]
fn zoned(bytes: &[u8], sign: Sign, is_ebcdic: bool) -> Option<Signed> {
    let (zones, signs) =
        if is_ebcdic { (Zones::Ebcdic, [0x4E, 0x60]) } else { (Zones::AnyAscii, *b"+-") };
    if !sign.is_separate {
        return zones.read(bytes, Some(sign.end));
    }
    let (byte, digits) = sign.end.split(bytes).filter(|(byte, _)| signs.contains(byte))?;
    Some(Signed { is_minus: byte == signs[1], ..zones.read(digits, None)? })
}

#[inline]
pub(super) fn text(field: Encoded<'_>, is_justified: bool) -> Scalar<'_> {
    let (space, bytes) = (space(field.form), field.bytes);
    let end = bytes.iter().rposition(|&byte| byte != space && byte != 0).map_or(0, |last| last + 1);
    let start = bytes[..end].iter().take_while(|&&byte| is_justified && byte == space).count();
    let bytes = &bytes[start..end];
    let decoded = match field.form.charset {
        Some(Charset::Utf8) => str::from_utf8(bytes).ok().map(str::as_bytes),
        Some(charset) if charset.leaves_unchanged(bytes) => Some(bytes),
        charset => field.kept(|text| charset?.decode(bytes, text).ok()),
    };
    decoded.map_or(field.bad("is no text in the record's CCSID"), Scalar::Text)
}
