//! The FORMAT clause between text and numbers.

use super::decimal::{Decimal, Rounding};
use crate::error::{Evaluated, Fault};

/// The positive or the negative half of a format.
#[derive(Clone, Default)]
struct Pattern {
    prefix: String,
    suffix: String,
    /// The `0`, `#`, `.` and `,` before any exponent.
    digits: String,
    /// `E` or `e`, whether a plus is shown, and the least digits.
    exponent: Option<(char, bool, usize)>,
    /// The character, and whether it goes before the prefix, after it, before the suffix or after.
    padding: Option<(char, usize)>,
}

struct Format<'f> {
    positive: Pattern,
    negative: Pattern,
    group_separator: &'f str,
    decimal_separator: &'f str,
}

fn invalid<T>(cause: &str) -> Evaluated<T> {
    Err(Fault::other(format!("a number FORMAT {cause}")))
}

impl Pattern {
    /// Reads up to an unquoted `;` or the end.
    fn parse(chars: &mut std::iter::Peekable<std::str::Chars<'_>>) -> Evaluated<Pattern> {
        let (mut pattern, mut is_quoted) = (Pattern::default(), false);
        while let Some(c) = chars.next() {
            let (past_digits, in_suffix) = (
                !pattern.digits.is_empty(),
                !pattern.suffix.is_empty() || pattern.exponent.is_some(),
            );
            match c {
                '\'' if chars.next_if_eq(&'\'').is_none() => is_quoted = !is_quoted,
                ';' if !is_quoted => break,
                '0' | '#' | '.' | ',' if !is_quoted && !in_suffix => pattern.digits.push(c),
                'E' | 'e'
                    if !is_quoted
                        && past_digits
                        && !in_suffix
                        && chars.peek().is_some_and(|next| "+-0#".contains(*next)) =>
                {
                    let sign = chars.next_if(|next| "+-".contains(*next));
                    let least = std::iter::from_fn(|| chars.next_if(|next| "0#".contains(*next)))
                        .filter(|&digit| digit == '0')
                        .count();
                    pattern.exponent = Some((c, sign == Some('+'), least));
                }
                '*' if !is_quoted => {
                    let place = if past_digits {
                        2 + usize::from(!pattern.suffix.is_empty())
                    } else {
                        usize::from(!pattern.prefix.is_empty())
                    };
                    pattern.padding = chars.next().map(|c| (c, place));
                }
                _ if past_digits => pattern.suffix.push(c),
                _ => pattern.prefix.push(c),
            }
        }
        match (is_quoted, pattern.digits.contains(['0', '#']), pattern.digits.matches('.').count())
        {
            (true, ..) => invalid("has a quote that is not closed"),
            (_, true, 0 | 1) => Ok(pattern),
            _ => invalid("needs `0` or `#`, and has one `.` at most"),
        }
    }
}

impl Format<'_> {
    fn parse(mut format: &str) -> Evaluated<Format<'_>> {
        if format.len() > 1024 {
            return invalid("is longer than 1024 bytes");
        }
        let (mut group_separator, mut decimal_separator) = (None, ".");
        while let Some(at) = format.rfind(":groupsep=").max(format.rfind(":decsep=")) {
            match format[at..].split_once('=') {
                Some((":groupsep", chars)) => group_separator = Some(chars),
                Some((_, chars)) if !chars.is_empty() => decimal_separator = chars,
                _ => return invalid("has an empty decsep"),
            }
            format = &format[..at];
        }
        let mut chars = format.chars().peekable();
        let positive = Pattern::parse(&mut chars)?;
        let negative = match chars.peek() {
            Some(_) => Pattern::parse(&mut chars)?,
            None if positive.prefix.contains('+') => {
                Pattern { prefix: positive.prefix.replacen('+', "-", 1), ..positive.clone() }
            }
            None if positive.suffix.contains('+') => {
                Pattern { suffix: positive.suffix.replacen('+', "-", 1), ..positive.clone() }
            }
            None => Pattern { prefix: format!("-{}", positive.prefix), ..positive.clone() },
        };
        let groups_by_comma = positive.digits.contains(',') && decimal_separator != ",";
        let group_separator = group_separator.unwrap_or(if groups_by_comma { "," } else { "" });
        Ok(Format { positive, negative, group_separator, decimal_separator })
    }
}

pub(super) fn write(number: Decimal, format: &str) -> Evaluated<String> {
    let format = Format::parse(format)?;
    let pattern = if number.signum() < 0 { &format.negative } else { &format.positive };
    let (whole_pattern, fraction_pattern) =
        pattern.digits.split_once('.').unwrap_or((&pattern.digits, ""));
    let (least_whole, least_places) =
        (whole_pattern.matches('0').count(), fraction_pattern.matches('0').count());
    let places = fraction_pattern.matches(['0', '#']).count();
    let mut shown_exponent = 0;
    let mut rounded = number.round(places as i64, Rounding::HalfEven);
    if pattern.exponent.is_some() && !number.is_zero() {
        let whole = least_whole.max(1) as i64;
        rounded = number.round(whole + places as i64 - number.magnitude(), Rounding::HalfEven);
        shown_exponent = rounded.map_or(0, |rounded| rounded.magnitude() - whole);
    }
    let Some(rounded) = rounded.filter(|rounded| rounded.magnitude() - shown_exponent < 1024)
    else {
        return Err(Fault::cast("the number is too large for a FORMAT without an exponent"));
    };
    let (coefficient, exponent) = rounded.parts();
    let mut digits = coefficient.to_string();
    digits.extend(std::iter::repeat_n('0', (exponent - shown_exponent).max(0) as usize));
    let scale = (shown_exponent - exponent).max(0) as usize;
    let digits = format!("{digits:0>scale$}");
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let fraction = format!("{:0<least_places$}", fraction.trim_end_matches('0'));
    let least_whole = least_whole.max(fraction.is_empty().into());
    let whole = format!("{:0>least_whole$}", whole.trim_start_matches('0'));

    let group = whole_pattern.rfind(',').map_or(0, |at| whole_pattern.len() - at - 1);
    let mut body = String::new();
    for (index, digit) in whole.chars().enumerate() {
        if index > 0 && group > 0 && (whole.len() - index) % group == 0 {
            body += format.group_separator;
        }
        body.push(digit);
    }
    if !fraction.is_empty() {
        body.extend([format.decimal_separator, &fraction]);
    }
    let mut width = pattern.digits.len();
    if let Some((letter, shows_plus, least)) = pattern.exponent {
        let sign = if shown_exponent < 0 {
            "-"
        } else if shows_plus {
            "+"
        } else {
            ""
        };
        body += &format!("{letter}{sign}{:0least$}", shown_exponent.abs());
        width += 1 + usize::from(shows_plus) + least;
    }
    let missing = width.saturating_sub(body.chars().count());
    let mut parts = vec![pattern.prefix.clone(), body, pattern.suffix.clone()];
    if let Some((c, place)) = pattern.padding {
        parts.insert(place, std::iter::repeat_n(c, missing).collect());
    }
    Ok(parts.concat())
}

/// `None` if the text does not fit the format.
pub(super) fn read(text: &[u8], format: &str) -> Evaluated<Option<Decimal>> {
    let format = Format::parse(format)?;
    let magnitude = |pattern: &Pattern| {
        let is_padding = |c: char| {
            c == ' '
                || pattern.padding.is_some_and(|(padding, _)| padding == c && !c.is_ascii_digit())
        };
        let (prefix, suffix) =
            (pattern.prefix.trim_matches(is_padding), pattern.suffix.trim_matches(is_padding));
        let body = str::from_utf8(text.trim_ascii())
            .ok()?
            .trim_matches(is_padding)
            .strip_prefix(prefix)?
            .strip_suffix(suffix)?;
        let body = body.trim_matches(is_padding);
        let (whole, fraction) = body.split_once(format.decimal_separator).unwrap_or((body, ""));
        let whole = if format.group_separator.is_empty() {
            whole.to_owned()
        } else {
            // Otherwise `12,50`, from a country with a decimal comma, would be read as 1250.
            let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
            let places = pattern.digits.split('.').next()?.rsplit_once(',');
            let (size, last) = (
                places.map_or(3, |(_, last)| last.len()),
                whole.rsplit_once(format.group_separator),
            );
            last.is_none_or(|(_, last)| digits(last) == size).then_some(())?;
            whole.replace(format.group_separator, "")
        };
        if whole.starts_with(['+', '-'])
            || whole.contains('.')
            || (pattern.exponent.is_none() && body.contains(['e', 'E']))
        {
            return None;
        }
        Decimal::parse(
            if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") }.as_bytes(),
        )
    };
    Ok(magnitude(&format.positive).or_else(|| magnitude(&format.negative).map(Decimal::negate)))
}
