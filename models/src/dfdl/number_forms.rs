//! From a number's properties to the way that it is written.

use super::numbers::{NumberForm, NumberType, Standard, byte_order};
use super::properties::{Properties, Setting};
use crate::error::Loaded;
use crate::number::{End, Zones};

pub(super) fn number_form(
    number_type: NumberType,
    properties: &Properties<'_>,
) -> Loaded<NumberForm> {
    let is_strict = |name| properties.get(name)?.choice(&[("lax", false), ("strict", true)]);
    if properties.is_text()? {
        let (pattern, representation) =
            (properties.get("textNumberPattern")?, properties.get("textNumberRep")?);
        return match representation.choice(&[("standard", false), ("zoned", true)])? {
            false => standard(&pattern, is_strict("textNumberCheckPolicy")?, properties),
            true if matches!(number_type, NumberType::Float { .. }) => {
                Err(representation.error("does not fit a float"))
            }
            true => zoned(&pattern, properties),
        };
    }
    let places = match number_type {
        NumberType::Float { .. } => {
            let setting =
                Some(properties.get("binaryFloatRep")?).filter(|it| !it.is_left_to_message());
            let is_hexadecimal =
                setting.map(|it| it.choice(&[("ieee", false), ("ibm390Hex", true)]));
            let (order, is_hexadecimal) = (byte_order(properties)?, is_hexadecimal.transpose()?);
            return Ok(NumberForm::Float { order, is_hexadecimal });
        }
        NumberType::Decimal { .. } => {
            properties.get("binaryDecimalVirtualPoint")?.number::<i16>()?.into()
        }
        NumberType::Integer { .. } => 0,
    };
    let representation = properties.get("binaryNumberRep")?;
    Ok(match representation.text.trim() {
        "binary" => NumberForm::Binary { order: byte_order(properties)?, places },
        "bcd" => NumberForm::Bcd { places },
        "ibm4690Packed" => NumberForm::TillPacked { places },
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
    let point = properties.get("textStandardDecimalSeparator")?;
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
        points: if point.is_computed() { Vec::new() } else { point.texts()? },
        virtual_places: virtual_places(digits),
        exponent: texts("textStandardExponentRep")?.concat(),
        zeros: texts("textStandardZeroRep")?,
        ignores_case: properties.is_yes("ignoreCase")?,
        infinity: texts("textStandardInfinityRep")?.concat(),
        not_a_number: texts("textStandardNaNRep")?.concat(),
    })))
}
