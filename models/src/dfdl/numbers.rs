//! Reading a DFDL number, in text or in binary.

use trommel_message::internal::Charset;

use super::properties::Properties;
use super::text::is_same;
use crate::error::Loaded;
use crate::number::{self, End, FloatForm, Number, Signed, Zones};

#[derive(Clone, Copy)]
pub(super) enum NumberType {
    Integer { least: i128, most: i128 },
    Decimal { is_signed: bool },
    Float { most: f64 },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ByteOrder {
    BigEndian,
    LittleEndian,
    OfMessage,
}

pub(super) fn byte_order(properties: &Properties<'_>) -> Loaded<ByteOrder> {
    match properties.get("byteOrder")? {
        setting if setting.is_left_to_message() => Ok(ByteOrder::OfMessage),
        setting => setting.choice(&[
            ("bigEndian", ByteOrder::BigEndian),
            ("littleEndian", ByteOrder::LittleEndian),
        ]),
    }
}

impl ByteOrder {
    pub fn is_little_endian(self, encoding: i32) -> bool {
        self == ByteOrder::LittleEndian
            || (self == ByteOrder::OfMessage && number::is_little_endian(encoding))
    }
}

pub(super) enum NumberForm {
    Standard(Box<Standard>),
    Zoned {
        sign: Option<End>,
        in_ascii: Zones,
        places: i32,
    },
    Binary {
        order: ByteOrder,
        places: i32,
    },
    /// `signs` are the only nibbles allowed for plus, minus, unsigned and zero.
    Packed {
        places: i32,
        signs: Option<[u8; 4]>,
    },
    Bcd {
        places: i32,
    },
    TillPacked {
        places: i32,
    },
    Float {
        order: ByteOrder,
        /// `None` leaves it to the message.
        is_hexadecimal: Option<bool>,
    },
}

pub(super) struct Standard {
    pub is_strict: bool,
    /// What stands before and after the digits.
    pub plus: [String; 2],
    pub minus: [String; 2],
    /// The separator, the size of the last group, and that of the others.
    pub grouping: Option<(String, usize, usize)>,
    pub points: Vec<String>,
    pub virtual_places: Option<i32>,
    pub exponent: String,
    pub zeros: Vec<String>,
    pub ignores_case: bool,
    pub infinity: String,
    pub not_a_number: String,
}

#[derive(Clone, Copy)]
pub(super) enum Reading {
    Exact(Number),
    Float(f64),
}

impl NumberType {
    pub fn is_signed(self) -> bool {
        !matches!(
            self,
            NumberType::Integer { least: 0, .. } | NumberType::Decimal { is_signed: false }
        )
    }

    /// As [`fit`](Self::fit), in an expression, which has only exact numbers.
    pub fn holding(self, number: Number) -> Option<Number> {
        Some(if let Reading::Exact(exact) = self.fit(Reading::Exact(number))? {
            exact
        } else {
            number
        })
    }

    /// `None` if the type cannot hold it.
    pub fn fit(self, reading: Reading) -> Option<Reading> {
        match (self, reading) {
            (NumberType::Integer { least, most }, Reading::Exact(number)) => {
                let digits =
                    number.with_places(0).filter(|digits| (least..=most).contains(digits))?;
                Some(Reading::Exact(Number { digits, places: 0 }))
            }
            (NumberType::Decimal { is_signed }, Reading::Exact(number)) => {
                (is_signed || number.digits >= 0).then_some(reading)
            }
            (NumberType::Float { most }, Reading::Exact(number)) => {
                number.to_float().filter(|float| float.abs() <= most).map(Reading::Float)
            }
            (NumberType::Float { .. }, Reading::Float(_)) => Some(reading),
            (_, Reading::Float(_)) => None,
        }
    }
}

impl NumberForm {
    /// `bytes` are UTF-8 for a standard number, and otherwise as the body has them. `point` is
    /// the decimal separator, if the data gave one.
    pub fn read(
        &self,
        bytes: &[u8],
        number_type: NumberType,
        (charset, encoding): (Charset, i32),
        point: Option<char>,
        work: &mut Vec<u8>,
    ) -> Option<Reading> {
        let exact = |digits, places: &i32| Some(Reading::Exact(Number { digits, places: *places }));
        match self {
            NumberForm::Standard(standard) => {
                standard.read(str::from_utf8(bytes).ok()?, point, work)
            }
            NumberForm::Zoned { sign, in_ascii, places } => {
                let zones = if charset.is_ebcdic() { Zones::Ebcdic } else { *in_ascii };
                exact(zones.read(bytes, *sign)?.value(), places)
            }
            NumberForm::Binary { order, places } => exact(
                number::binary(bytes, order.is_little_endian(encoding), number_type.is_signed())?,
                places,
            ),
            NumberForm::Bcd { places } => exact(number::bcd(bytes)?, places),
            NumberForm::TillPacked { places } => exact(number::till_packed(bytes)?, places),
            NumberForm::Packed { places, signs } => {
                let (digits, sign) = number::packed(bytes)?;
                let is_minus = match *signs {
                    Some([plus, minus, unsigned, _]) if [plus, minus, unsigned].contains(&sign) => {
                        sign == minus
                    }
                    Some([.., zero]) => (digits == 0 && sign == zero).then_some(false)?,
                    None if digits == 0 && sign == 0 => false,
                    None => number::is_minus_nibble(sign)?,
                };
                exact(Signed { is_minus, digits }.value(), places)
            }
            NumberForm::Float { order, is_hexadecimal } => {
                let form = match is_hexadecimal
                    .unwrap_or(FloatForm::of(encoding) == FloatForm::Hexadecimal)
                {
                    true => FloatForm::Hexadecimal,
                    false if order.is_little_endian(encoding) => FloatForm::LittleEndian,
                    false => FloatForm::BigEndian,
                };
                form.read(bytes).map(Reading::Float)
            }
        }
    }
}

impl Standard {
    fn read(&self, text: &str, point: Option<char>, work: &mut Vec<u8>) -> Option<Reading> {
        let text = if self.is_strict { text } else { text.trim() };
        if self.zeros.iter().any(|zero| is_same(zero, text, self.ignores_case)) {
            return Some(Reading::Exact(Number { digits: 0, places: 0 }));
        } else if !text.is_empty() && text == self.not_a_number {
            return Some(Reading::Float(f64::NAN));
        }
        let [plus, minus] =
            [&self.plus, &self.minus].map(|[before, after]| (&before[..], &after[..]));
        let strict = [(plus, false), (minus, true)];
        let lax = [(("", ""), false), (("+", ""), false), (("-", ""), true)];
        let ways = strict.into_iter().chain(lax.into_iter().filter(|_| !self.is_strict));
        ways.into_iter().find_map(|((before, after), is_minus)| {
            let unsigned = text.strip_prefix(before)?.strip_suffix(after)?;
            let unsigned = if self.is_strict { unsigned } else { unsigned.trim() };
            if !unsigned.is_empty() && unsigned == self.infinity {
                return Some(Reading::Float(if is_minus {
                    f64::NEG_INFINITY
                } else {
                    f64::INFINITY
                }));
            }
            let Number { digits, places } = self.unsigned(unsigned, point, work)?;
            Some(Reading::Exact(Number { digits: Signed { is_minus, digits }.value(), places }))
        })
    }

    fn unsigned<'t>(
        &'t self,
        text: &'t str,
        point: Option<char>,
        work: &mut Vec<u8>,
    ) -> Option<Number> {
        work.clear();
        let mut take_digits = |text: &str| {
            let count = text.bytes().take_while(u8::is_ascii_digit).count();
            work.extend_from_slice(&text.as_bytes()[..count]);
            count
        };
        let after_point = |text: &'t str| match point {
            Some(point) => text.strip_prefix(point),
            None => self.points.iter().find_map(|point| text.strip_prefix(point)),
        };
        let mut size = take_digits(text);
        let (mut rest, mut groups) = (&text[size..], 1);
        while let Some((separator, last, others)) = &self.grouping
            && after_point(separator) != Some("")
            && let Some(after) = rest.strip_prefix(separator)
        {
            let fits = if groups == 1 { size <= *others } else { size == *others };
            (size > 0 && (fits || !self.is_strict)).then_some(())?;
            size = take_digits(after);
            (rest, groups) = (&after[size..], groups + 1);
            (size > 0 && (!self.is_strict || size == *last || rest.starts_with(separator)))
                .then_some(())?;
        }
        let mut places = self.virtual_places.unwrap_or(0);
        if let Some(after) = after_point(rest) {
            self.virtual_places.is_none().then_some(())?;
            size = take_digits(after);
            (rest, places) = (&after[size..], size.try_into().ok()?);
        }
        if !rest.is_empty() {
            let (letters, power) = rest.split_at_checked(self.exponent.len())?;
            letters.eq_ignore_ascii_case(&self.exponent).then_some(())?;
            places = places.checked_sub(power.parse::<i16>().ok()?.into())?;
        }
        Some(Number { places, ..Number::parse(work)? })
    }
}
