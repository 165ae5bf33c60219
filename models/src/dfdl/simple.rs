//! From a simple element's type and properties to the way its value is read.

use super::documents::{Documents, Global, Part};
use super::grammar::{Count, Escape, Length, Padding, Simple, ValueForm};
use super::numbers::{NumberForm, NumberType, Standard};
use super::properties::{Properties, Setting};
use crate::error::Loaded;
use crate::number::{End, Number, Zones};

#[derive(Clone, Copy)]
pub(super) enum SimpleType {
    Text,
    Bytes,
    /// With its size in binary, if it has one.
    Number(NumberType, Option<usize>),
}

impl SimpleType {
    pub fn named(name: &str) -> Option<SimpleType> {
        let integer =
            |least, most, size| SimpleType::Number(NumberType::Integer { least, most }, size);
        let signed =
            |size: usize| integer(-(1 << (8 * size - 1)), (1 << (8 * size - 1)) - 1, Some(size));
        let unsigned = |size: usize| integer(0, (1 << (8 * size)) - 1, Some(size));
        Some(match name {
            "string" => SimpleType::Text,
            "hexBinary" => SimpleType::Bytes,
            "byte" => signed(1),
            "short" => signed(2),
            "int" => signed(4),
            "long" => signed(8),
            "unsignedByte" => unsigned(1),
            "unsignedShort" => unsigned(2),
            "unsignedInt" => unsigned(4),
            "unsignedLong" => unsigned(8),
            "integer" => integer(i128::MIN, i128::MAX, None),
            "nonNegativeInteger" => integer(0, i128::MAX, None),
            "decimal" => SimpleType::Number(NumberType::Decimal { is_signed: true }, None),
            "float" => SimpleType::Number(NumberType::Float { most: f32::MAX.into() }, Some(4)),
            "double" => SimpleType::Number(NumberType::Float { most: f64::MAX }, Some(8)),
            _ => return None,
        })
    }

    pub fn is_number(self) -> bool {
        matches!(self, SimpleType::Number(..))
    }

    pub fn type_name(self) -> &'static str {
        match self {
            SimpleType::Text => "CHARACTER",
            SimpleType::Bytes => "BLOB",
            SimpleType::Number(NumberType::Integer { .. }, _) => "INTEGER",
            SimpleType::Number(NumberType::Decimal { .. }, _) => "DECIMAL",
            SimpleType::Number(NumberType::Float { .. }, _) => "FLOAT",
        }
    }

    /// What `alignment = "implicit"` means for it.
    pub fn alignment(self, properties: &Properties<'_>) -> Loaded<usize> {
        let SimpleType::Number(number_type, Some(size)) = self else { return Ok(1) };
        let form = number_form(number_type, properties)?;
        Ok(if matches!(form, NumberForm::Binary { .. } | NumberForm::Float { .. }) {
            size
        } else {
            1
        })
    }

    /// Makes an implicit `length` explicit.
    pub fn compile<'d>(
        self,
        declaration: Part<'d>,
        properties: &Properties<'d>,
        length: &mut Length,
        documents: &Documents<'d>,
    ) -> Loaded<Simple> {
        let (value, size) = match self {
            SimpleType::Text => (ValueForm::Text, None),
            SimpleType::Bytes => (ValueForm::Bytes, None),
            SimpleType::Number(mut number_type, size) => {
                if let NumberType::Decimal { is_signed } = &mut number_type {
                    *is_signed = properties.is_yes("decimalSigned")?;
                }
                (ValueForm::Number(number_type, number_form(number_type, properties)?), size)
            }
        };
        let default = declaration.attribute("default").or(declaration.attribute("fixed"));
        let default =
            default.map(|text| if self.is_number() { text.trim() } else { text }.to_owned());
        let mut simple = Simple { value, padding: None, escape: None, default };
        let is_binary = matches!(
            simple.value,
            ValueForm::Number(_, NumberForm::Binary { .. } | NumberForm::Float { .. })
        );
        let is_float = matches!(simple.value, ValueForm::Number(_, NumberForm::Float { .. }));
        let kind = properties.get("lengthKind")?;
        match (&*length, size) {
            (Length::Implicit, Some(size)) if is_binary => {
                *length = Length::Bytes(Count::Constant(size))
            }
            (Length::Implicit, _) => {
                return Err(kind.error("is supported for complex and binary elements only"));
            }
            (Length::Delimited, _) if is_binary => {
                return Err(kind.error("does not fit a binary number"));
            }
            (Length::Characters(_), _) if !simple.is_text() => {
                return Err(properties.get("lengthUnits")?.error("does not fit a binary element"));
            }
            (&Length::Bytes(Count::Constant(bytes)), _)
                if is_binary
                    && (!(1..=size.unwrap_or(16)).contains(&bytes)
                        || (is_float && Some(bytes) != size)) =>
            {
                return Err(properties.get("length")?.error("does not fit the element's type"));
            }
            _ => {}
        }
        if simple.is_text() {
            properties.require("textBidi", "no")?;
            simple.padding =
                padding(properties, if self.is_number() { "textNumber" } else { "textString" })?;
            let scheme = properties.get("escapeSchemeRef")?;
            if matches!(length, Length::Delimited) && !scheme.text.is_empty() {
                let scheme = documents.get(Global::EscapeScheme, scheme.text, scheme.part)?;
                simple.escape = Some(escape(&Properties::of_escape_scheme(scheme, documents)?)?);
            }
        }
        let is_plain_number = |text: &String| Number::parse(text.as_bytes()).is_some();
        match self {
            SimpleType::Text => Ok(simple),
            SimpleType::Number(..) if simple.default.iter().all(is_plain_number) => Ok(simple),
            SimpleType::Bytes
                if simple.default.is_none() || !matches!(length, Length::Delimited) =>
            {
                Ok(simple)
            }
            _ => Err(declaration.error("this `default` is not supported")),
        }
    }
}

fn padding(properties: &Properties<'_>, family: &str) -> Loaded<Option<Padding>> {
    if !properties.get("textTrimKind")?.choice(&[("none", false), ("padChar", true)])? {
        return Ok(None);
    }
    let sides = [("left", (false, true)), ("right", (true, false)), ("center", (true, true))];
    let (on_left, on_right) = properties.get(&format!("{family}Justification"))?.choice(&sides)?;
    let setting = properties.get(&format!("{family}PadCharacter"))?;
    let character = setting.literal()?.filter(|pieces| pieces.len() == 1);
    Ok(Some(Padding {
        character: character.ok_or_else(|| setting.error("is not one character"))?,
        on_left,
        on_right,
    }))
}

fn escape(scheme: &Properties<'_>) -> Loaded<Escape> {
    let required = |name: &str| {
        let setting = scheme.get(name)?;
        setting.literal()?.ok_or_else(|| setting.error("is empty"))
    };
    scheme.require("escapeCharacterPolicy", "all")?;
    let is_block =
        scheme.get("escapeKind")?.choice(&[("escapeCharacter", false), ("escapeBlock", true)])?;
    Ok(Escape {
        start: required(if is_block { "escapeBlockStart" } else { "escapeCharacter" })?,
        end: is_block.then(|| required("escapeBlockEnd")).transpose()?,
        of_escape: scheme
            .find("escapeEscapeCharacter")
            .map(Setting::literal)
            .transpose()?
            .flatten(),
    })
}

/// `None` if it is left to the message.
fn unless_left_to_message(setting: &Setting<'_>, [no, yes]: [&str; 2]) -> Loaded<Option<bool>> {
    (!setting.is_left_to_message()).then(|| setting.choice(&[(no, false), (yes, true)])).transpose()
}

fn number_form(number_type: NumberType, properties: &Properties<'_>) -> Loaded<NumberForm> {
    let is_strict = |name| properties.get(name)?.choice(&[("lax", false), ("strict", true)]);
    if properties.get("representation")?.choice(&[("text", true), ("binary", false)])? {
        let (pattern, representation) =
            (properties.get("textNumberPattern")?, properties.get("textNumberRep")?);
        return match representation.choice(&[("standard", false), ("zoned", true)])? {
            false => standard(pattern, is_strict("textNumberCheckPolicy")?, properties),
            true if matches!(number_type, NumberType::Float { .. }) => {
                Err(representation.error("does not fit a float"))
            }
            true => zoned(pattern, properties),
        };
    }
    let byte_order =
        || unless_left_to_message(properties.get("byteOrder")?, ["bigEndian", "littleEndian"]);
    let places = match number_type {
        NumberType::Float { .. } => {
            let is_hexadecimal =
                unless_left_to_message(properties.get("binaryFloatRep")?, ["ieee", "ibm390Hex"])?;
            return Ok(NumberForm::Float { is_little_endian: byte_order()?, is_hexadecimal });
        }
        NumberType::Decimal { .. } => {
            properties.get("binaryDecimalVirtualPoint")?.number::<i16>()?.into()
        }
        NumberType::Integer { .. } => 0,
    };
    let representation = properties.get("binaryNumberRep")?;
    Ok(match representation.text.trim() {
        "binary" => NumberForm::Binary { is_little_endian: byte_order()?, places },
        "bcd" => NumberForm::Bcd { places },
        "packed" if is_strict("binaryNumberCheckPolicy")? => {
            let setting = properties.get("binaryPackedSignCodes")?;
            let codes =
                setting.text.split_ascii_whitespace().map(|code| u8::from_str_radix(code, 16).ok());
            let codes = codes.collect::<Option<Vec<_>>>().and_then(|codes| codes.try_into().ok());
            NumberForm::Packed {
                places,
                signs: Some(codes.ok_or_else(|| setting.error("is not four hex digits"))?),
            }
        }
        "packed" => NumberForm::Packed { places, signs: None },
        _ => return Err(representation.unsupported()),
    })
}

/// How many digits follow a `V`.
fn virtual_places(digits: &str) -> Option<i32> {
    digits.split_once('V').map(|(_, fraction)| fraction.matches(['0', '#']).count() as i32)
}

fn zoned(pattern: &Setting<'_>, properties: &Properties<'_>) -> Loaded<NumberForm> {
    let text = pattern.text.trim();
    let (sign, digits) = match (text.strip_prefix('+'), text.strip_suffix('+')) {
        (Some(digits), _) => (Some(End::Leading), digits),
        (_, Some(digits)) => (Some(End::Trailing), digits),
        _ => (None, text),
    };
    if !digits.chars().all(|c| "0#V".contains(c)) {
        return Err(pattern.error("is not supported for a zoned number"));
    }
    let is_ebcdic = properties.encoding()?.is_some_and(|charset| charset.is_ebcdic());
    let styles = [
        ("asciiStandard", Zones::AsciiStandard),
        ("asciiTranslatedEBCDIC", Zones::AsciiTranslated),
    ];
    let style = properties
        .find("textZonedSignStyle")
        .filter(|_| !is_ebcdic)
        .map(|style| style.choice(&styles));
    let in_ascii = style.transpose()?.unwrap_or(Zones::AnyAscii);
    Ok(NumberForm::Zoned { sign, in_ascii, places: virtual_places(digits).unwrap_or(0) })
}

/// What stands before the digits of a pattern, the digits, and what stands after them.
fn affixes(pattern: &str) -> Option<([String; 2], &str)> {
    let after_prefix = pattern.trim_start_matches(['+', '-']);
    let digits = after_prefix.trim_end_matches(['+', '-']);
    let is_supported = digits.contains(['0', '#'])
        && digits.replace("E+", "E").chars().all(|c| "0#,.VE".contains(c));
    let prefix = &pattern[..pattern.len() - after_prefix.len()];
    is_supported.then(|| ([prefix.to_owned(), after_prefix[digits.len()..].to_owned()], digits))
}

fn standard(
    pattern: &Setting<'_>,
    is_strict: bool,
    properties: &Properties<'_>,
) -> Loaded<NumberForm> {
    properties.require("textStandardBase", "10")?;
    let unsupported = || pattern.error("is not supported: a pattern is made of `0#,.VE+-;`");
    let (first, second) =
        pattern.text.split_once(';').map_or((pattern.text, None), |(a, b)| (a, Some(b)));
    let (plus, digits) = affixes(first).ok_or_else(unsupported)?;
    let minus = match second {
        Some(second) => affixes(second).ok_or_else(unsupported)?.0,
        None if plus.concat().contains('+') => plus.clone().map(|affix| affix.replace('+', "-")),
        None => [format!("-{}", plus[0]), plus[1].clone()],
    };
    let whole = digits.split(['.', 'V', 'E']).next().unwrap_or(digits);
    let sizes: Vec<_> = whole.split(',').skip(1).map(str::len).collect();
    let texts = |name| properties.get(name)?.texts();
    let grouping = match (sizes.last(), sizes.iter().nth_back(1)) {
        (Some(&last), before) => texts("textStandardGroupingSeparator")?
            .pop()
            .map(|separator| (separator, last, *before.unwrap_or(&last))),
        (None, _) => None,
    };
    Ok(NumberForm::Standard(Box::new(Standard {
        is_strict,
        plus,
        minus,
        grouping,
        points: texts("textStandardDecimalSeparator")?,
        virtual_places: virtual_places(digits),
        exponent: texts("textStandardExponentRep")?.concat(),
        zeros: texts("textStandardZeroRep")?,
        infinity: texts("textStandardInfinityRep")?.concat(),
        not_a_number: texts("textStandardNaNRep")?.concat(),
    })))
}
