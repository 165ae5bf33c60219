//! Functions on CHARACTER, BLOB and BIT.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use trommel_message::internal::same_bytes;

use super::{Arguments, FIRST, Form, Function, NEXT, ONE, Slot, TWO, function};
use crate::error::Evaluated;
use crate::expr::Class::{Any, Boolean, Number, String as SameString, Text};
use crate::value::StringKind::{self, Bit, Blob, Character};
use crate::value::Value;

const FROM: Slot = Slot::after("FROM");
const FOR: Slot = Slot::after("FOR").optional();
const ENDS: &[&str] = &["LEADING", "TRAILING", "BOTH"];
const TWO_OR_THREE: Form = Form::Slots(&[FIRST, NEXT, NEXT.optional()]);

pub(super) static FUNCTIONS: &[Function] = &[
    function("LENGTH", ONE, Number, length),
    function("SUBSTRING", Form::Slots(&[FIRST, FROM, FOR]), SameString, substring),
    function("SUBSTRING", Form::Slots(&[FIRST, Slot::after("BEFORE"), FOR]), SameString, |call| {
        beside(call, true)
    }),
    function("SUBSTRING", Form::Slots(&[FIRST, Slot::after("AFTER"), FOR]), SameString, |call| {
        beside(call, false)
    }),
    function(
        "POSITION",
        Form::Slots(&[FIRST, Slot::after("IN"), FROM.optional(), Slot::after("REPEAT").optional()]),
        Number,
        position,
    ),
    function(
        "TRIM",
        Form::Slots(&[FIRST.one_of(ENDS).optional(), FIRST.optional(), FROM]),
        SameString,
        |call| trim(call, call.word(0, ENDS).unwrap_or("BOTH"), 2),
    ),
    function("LTRIM", ONE, SameString, |call| trim(call, "LEADING", 0)),
    function("RTRIM", ONE, SameString, |call| trim(call, "TRAILING", 0)),
    function(
        "OVERLAY",
        Form::Slots(&[FIRST, Slot::after("PLACING"), FROM, FOR]),
        SameString,
        overlay,
    ),
    function("REPLACE", TWO_OR_THREE, SameString, replace),
    function("TRANSLATE", TWO_OR_THREE, SameString, translate),
    function("UPPER", ONE, Text, |call| map_case(call, true)),
    function("UCASE", ONE, Text, |call| map_case(call, true)),
    function("LOWER", ONE, Text, |call| map_case(call, false)),
    function("LCASE", ONE, Text, |call| map_case(call, false)),
    function("LEFT", TWO, SameString, |call| end_of(call, true)),
    function("RIGHT", TWO, SameString, |call| end_of(call, false)),
    function("CONTAINS", TWO, Boolean, |call| {
        test(call, |text, part| memmem::find(text, part).is_some())
    }),
    function("STARTSWITH", TWO, Boolean, |call| test(call, <[u8]>::starts_with)),
    function("ENDSWITH", TWO, Boolean, |call| test(call, <[u8]>::ends_with)),
    function("REPLICATE", TWO, SameString, |call| {
        call.string(0).and_then(|(kind, unit)| repeat(call, kind, &unit, 1))
    }),
    function("SPACE", ONE, Text, |call| repeat(call, Character, b" ", 0)),
    function("BASE64ENCODE", ONE, Text, base64_encode),
    function("BASE64DECODE", ONE, Any, base64_decode),
];

/// Copies nothing if `bytes` is borrowed.
fn part<'v>(kind: StringKind, bytes: Cow<'v, [u8]>, range: Range<usize>) -> Evaluated<Value<'v>> {
    let range = range.start..range.end.max(range.start);
    Ok(Value::String(
        kind,
        match bytes {
            Cow::Borrowed(bytes) => Cow::Borrowed(&bytes[range]),
            Cow::Owned(bytes) => Cow::Owned(bytes[range].to_vec()),
        },
    ))
}

/// A negative count is none.
fn count(number: i64) -> usize {
    usize::try_from(number.max(0)).unwrap_or(usize::MAX)
}

fn offset_of_last(kind: StringKind, bytes: &[u8], units: usize) -> usize {
    kind.offset(bytes, kind.count(bytes).saturating_sub(units))
}

fn optional_length(call: &mut Arguments<'_, '_>, slot: usize) -> Evaluated<Option<i64>> {
    match call.optional_integer(slot)? {
        Some(..0) => call.refuse("takes no negative length"),
        length => Ok(length),
    }
}

fn length<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    call.string(0).map(|(kind, bytes)| Value::Integer(kind.count(&bytes) as i64))
}

fn substring<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    let ((kind, bytes), before) = (call.string(0)?, call.integer(1)?.saturating_sub(1));
    let end = optional_length(call, 2)?
        .map_or(bytes.len(), |length| kind.offset(&bytes, count(before.saturating_add(length))));
    let start = kind.offset(&bytes, count(before));
    part(kind, bytes, start..end)
}

fn beside<'v>(call: &mut Arguments<'v, '_>, is_before: bool) -> Evaluated<Value<'v>> {
    let (kind, bytes) = call.string(0)?;
    let (mark, units) =
        (call.string_of(kind, 1)?, optional_length(call, 2)?.map_or(usize::MAX, count));
    let range = match memmem::find(&bytes, &mark) {
        None => 0..0,
        Some(at) if is_before => offset_of_last(kind, &bytes[..at], units)..at,
        Some(at) => {
            at + mark.len()..at + mark.len() + kind.offset(&bytes[at + mark.len()..], units)
        }
    };
    part(kind, bytes, range)
}

fn position<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    let (kind, sought) = call.string(0)?;
    let (bytes, from, repeat) = (
        call.string_of(kind, 1)?,
        call.optional_integer(2)?,
        call.optional_integer(3)?.unwrap_or(1),
    );
    if repeat == 0 || from.is_some_and(|from| from < 1) {
        return call.refuse("takes a FROM of 1 or more, and a REPEAT other than 0");
    }
    if sought.is_empty() {
        return Ok(Value::Integer(1));
    }
    let from = from.map(|from| kind.offset(&bytes, count(from - 1)));
    let mut window = match repeat {
        1.. => from.unwrap_or(0)..bytes.len(),
        _ => 0..from.map_or(bytes.len(), |from| bytes.len().min(from + sought.len())),
    };
    let mut found = 0;
    for _ in 0..repeat.unsigned_abs() {
        // Matches may overlap, so each can cost the whole length of what is sought.
        call.env.charge(1 + sought.len() as u64 / 64)?;
        let rest = &bytes[window.clone()];
        let Some(at) =
            (if repeat > 0 { memmem::find(rest, &sought) } else { memmem::rfind(rest, &sought) })
        else {
            return Ok(Value::Integer(0));
        };
        found = window.start + at;
        window = if repeat > 0 { found + 1..window.end } else { 0..found + sought.len() - 1 };
    }
    Ok(Value::Integer(kind.count(&bytes[..found]) as i64 + 1))
}

fn trim<'v>(call: &mut Arguments<'v, '_>, ends: &str, slot: usize) -> Evaluated<Value<'v>> {
    let (kind, bytes) = call.string(slot)?;
    let unit = match (call.has(1), kind) {
        (true, _) => call.string_of(kind, 1)?,
        (_, Character) => b" ".into(),
        (_, Blob) => b"\0".into(),
        (_, Bit) => b"0".into(),
    };
    if kind.count(&unit) != 1 {
        return call.refuse("removes a single character, byte or bit");
    }
    let mut range = 0..bytes.len();
    while ends != "TRAILING" && bytes[range.clone()].starts_with(&unit) {
        range.start += unit.len();
    }
    while ends != "LEADING" && bytes[range.clone()].ends_with(&unit) {
        range.end -= unit.len();
    }
    part(kind, bytes, range)
}

fn overlay<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    let (kind, bytes) = call.string(0)?;
    let (placed, before) = (call.string_of(kind, 1)?, call.integer(2)?.saturating_sub(1));
    let length = optional_length(call, 3)?.unwrap_or(kind.count(&placed) as i64);
    let (head, tail) = (
        &bytes[..kind.offset(&bytes, count(before))],
        &bytes[kind.offset(&bytes, count(before.saturating_add(length)))..],
    );
    call.env.admit_value(head.len() + placed.len() + tail.len())?;
    let join = |out: &mut Vec<u8>| [head, &placed, tail].iter().for_each(|it| out.extend(*it));
    Ok(Value::String(kind, call.env.make_text(join)))
}

fn replace<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    let (kind, bytes) = call.string(0)?;
    let (old, new) = (call.string_of(kind, 1)?, call.string_of(kind, 2)?);
    if old.is_empty() {
        return Ok(Value::String(kind, bytes));
    }
    let found = memmem::find_iter(&bytes, &old).count();
    call.env.charge(found as u64 / 16)?;
    call.env.admit_value(
        (bytes.len() - found * old.len()).saturating_add(found.saturating_mul(new.len())),
    )?;
    let replaced = call.env.make_text(|out| {
        let mut copied = 0;
        for at in memmem::find_iter(&bytes, &old) {
            out.extend_from_slice(&bytes[copied..at]);
            out.extend_from_slice(&new);
            copied = at + old.len();
        }
        out.extend_from_slice(&bytes[copied..]);
    });
    Ok(Value::String(kind, replaced))
}

fn translate<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    let (kind, bytes) = call.string(0)?;
    let (from, to) = (call.string_of(kind, 1)?, call.string_of(kind, 2)?);
    call.env.charge((bytes.len() + from.len()) as u64 / 16)?;
    let pairs = || kind.units(&from).zip(kind.units(&to).chain(std::iter::repeat(&[][..])));
    // A table takes the heap, which a few units are not worth.
    let mut table = HashMap::new();
    for (unit, replacement) in pairs().take_while(|_| from.len() > 64) {
        table.entry(unit).or_insert(replacement);
    }
    let replace = |unit| match table.is_empty() {
        true => pairs().find(|pair| same_bytes(pair.0, unit)).map_or(unit, |pair| pair.1),
        false => table.get(unit).copied().unwrap_or(unit),
    };
    let translated = || kind.units(&bytes).map(replace);
    call.env.admit_value(translated().map(<[u8]>::len).fold(0, usize::saturating_add))?;
    Ok(Value::String(kind, call.env.make_text(|out| out.extend(translated().flatten()))))
}

/// One character for one, so `ß` stays.
fn map_case<'v>(call: &mut Arguments<'v, '_>, to_upper: bool) -> Evaluated<Value<'v>> {
    fn single(mut mapped: impl ExactSizeIterator<Item = char>) -> Option<char> {
        (mapped.len() == 1).then(|| mapped.next())?
    }
    let text = call.string_of(Character, 0)?;
    Ok(Value::text(call.env.make_text(|out| {
        if text.is_ascii() {
            out.extend_from_slice(&text);
        } else {
            for chunk in text.utf8_chunks() {
                for c in chunk.valid().chars() {
                    // Only U+0130 has several letters in lower case, and its simple mapping is the first.
                    let mapped = match to_upper {
                        _ if c.is_ascii() => {
                            out.push(c as u8);
                            continue;
                        }
                        true => single(c.to_uppercase()),
                        false => c.to_lowercase().next(),
                    };
                    out.extend_from_slice(mapped.unwrap_or(c).encode_utf8(&mut [0; 4]).as_bytes());
                }
                out.extend_from_slice(chunk.invalid());
            }
        }
        if to_upper { out.make_ascii_uppercase() } else { out.make_ascii_lowercase() }
    })))
}

fn end_of<'v>(call: &mut Arguments<'v, '_>, is_left: bool) -> Evaluated<Value<'v>> {
    let ((kind, bytes), units) = (call.string(0)?, count(call.integer(1)?));
    let range = if is_left {
        0..kind.offset(&bytes, units)
    } else {
        offset_of_last(kind, &bytes, units)..bytes.len()
    };
    part(kind, bytes, range)
}

fn test<'v>(call: &mut Arguments<'v, '_>, holds: fn(&[u8], &[u8]) -> bool) -> Evaluated<Value<'v>> {
    let (kind, bytes) = call.string(0)?;
    Ok(Value::Boolean(holds(&bytes, &call.string_of(kind, 1)?)))
}

fn repeat<'v>(
    call: &mut Arguments<'v, '_>,
    kind: StringKind,
    unit: &[u8],
    slot: usize,
) -> Evaluated<Value<'v>> {
    let times = count(call.integer(slot)?);
    call.env.admit_value(unit.len().saturating_mul(times))?;
    Ok(Value::String(kind, unit.repeat(if unit.is_empty() { 0 } else { times }).into()))
}

fn base64_encode<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    let bytes = call.string_of(Blob, 0)?;
    call.env.admit_value(bytes.len().div_ceil(3) * 4)?;
    Ok(Value::owned_text(STANDARD.encode(bytes)))
}

fn base64_decode<'v>(call: &mut Arguments<'v, '_>) -> Evaluated<Value<'v>> {
    let mut digits = call.string_of(Character, 0)?.into_owned();
    digits.retain(|byte| !byte.is_ascii_whitespace());
    STANDARD.decode(digits).map_or_else(
        |_| call.refuse("was given text that is not Base64"),
        |bytes| Ok(Value::String(Blob, bytes.into())),
    )
}
