//! The tokens of both dialects.

use std::borrow::Cow;

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while, take_while1};
use nom::character::complete::{char, one_of, satisfy};
use nom::combinator::{not, opt, recognize};
use nom::multi::many0_count;
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};
use trommel_message::internal::decode_hex;

use crate::Dialect;
use crate::expr::Span;
use crate::value::decimal::Decimal;
use crate::value::{StringKind, Value};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum TokenKind<'t> {
    /// A name or a keyword. In SQL92 it may hold dots.
    Word(&'t str),
    /// ESQL's `$name`, without the sign. In SQL92 a word may start with one.
    ListName(&'t str),
    QuotedName(Cow<'t, str>),
    Text(Cow<'t, str>),
    /// SQL92's one integer that only fits with a minus before it.
    MinimumMagnitude,
    Literal(Value<'static>),
    Symbol(&'t str),
    /// The cause, and a hint. Nothing follows it.
    Invalid(&'static str, Option<&'static str>),
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'t> {
    pub kind: TokenKind<'t>,
    pub span: Span,
}

pub(super) const TYPOGRAPHIC_QUOTES: [char; 2] = ['\u{2018}', '\u{2019}'];

type Lexed<'t, T> = IResult<&'t str, T, ()>;

/// The last token is `End` or `Invalid`.
pub(super) fn tokens(text: &str, dialect: Dialect) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::with_capacity(32), text);
    loop {
        rest = skip_space(rest, dialect);
        let start = (text.len() - rest.len()) as u32;
        let kind;
        (rest, kind) = token(rest, dialect).unwrap_or_else(|_| unknown_character(rest));
        let is_last = matches!(kind, TokenKind::End | TokenKind::Invalid(..));
        tokens.push(Token { kind, span: Span { start, end: (text.len() - rest.len()) as u32 } });
        if is_last {
            return tokens;
        }
    }
}

fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r' | '\u{1C}'..='\u{1F}' | '\u{1680}' | '\u{180E}' | '\u{2000}'..='\u{200A}'
        | '\u{2028}' | '\u{2029}' | '\u{202F}' | '\u{205F}' | '\u{3000}')
}

fn skip_space(mut input: &str, dialect: Dialect) -> &str {
    loop {
        input = input.trim_start_matches(is_space);
        let after_comment = match input.as_bytes() {
            _ if dialect != Dialect::Esql => None,
            [b'-', b'-', ..] => Some(input.trim_start_matches(|c| c != '\n' && c != '\r')),
            [b'/', b'*', ..] => input[2..].split_once("*/").map(|(_, rest)| rest),
            _ => None,
        };
        let Some(rest) = after_comment else { return input };
        input = rest;
    }
}

fn token(input: &str, dialect: Dialect) -> Lexed<'_, TokenKind<'_>> {
    let is_esql = dialect == Dialect::Esql;
    match input.as_bytes() {
        [] => Ok((input, TokenKind::End)),
        [b'\'', ..] => Ok(quoted(input, &['\''], TokenKind::Text)),
        [b'"', ..] if is_esql => Ok(quoted(input, &['"'], TokenKind::QuotedName)),
        [b'"', ..] => Ok(quoted(input, &['"'], byte_string)),
        [b'x' | b'X' | b'b' | b'B', b'\'', ..] if is_esql => Ok(quoted(
            &input[1..],
            &['\''],
            if input.starts_with(['x', 'X']) { blob } else { bits },
        )),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(input, dialect),
        _ if input.starts_with(TYPOGRAPHIC_QUOTES) => {
            Ok(quoted(input, &['\'', '\u{2018}', '\u{2019}'], TokenKind::Text))
        }
        _ if is_esql => {
            let list = preceded(char('$'), identifier).map(TokenKind::ListName);
            alt((identifier.map(TokenKind::Word), list, |input| symbol(input, dialect)))
                .parse(input)
        }
        _ => alt((dotted_name.map(TokenKind::Word), |input| symbol(input, dialect))).parse(input),
    }
}

/// Any of `quotes` opens and closes it, and two in a row stand for the first of them.
fn quoted<'t>(
    input: &'t str,
    quotes: &'static [char],
    make: fn(Cow<'t, str>) -> TokenKind<'t>,
) -> (&'t str, TokenKind<'t>) {
    let (is_quote, quote) = (|c: char| quotes.contains(&c), || one_of::<_, _, ()>(quotes));
    let content =
        recognize((take_till(is_quote), many0_count((quote(), quote(), take_till(is_quote)))));
    match delimited(quote(), content, quote()).parse(input) {
        Ok((rest, content)) if content.contains(quotes) => {
            let pieces: Vec<_> = content.split(quotes).step_by(2).collect();
            (rest, make(pieces.join(&quotes[0].to_string()).into()))
        }
        Ok((rest, content)) => (rest, make(content.into())),
        Err(_) if input.contains(TYPOGRAPHIC_QUOTES) && quotes == ['\''] => (
            "",
            TokenKind::Invalid(
                "this string is not closed",
                Some("it starts with a straight quote ('), so it must end with one"),
            ),
        ),
        Err(_) => ("", TokenKind::Invalid("this quote is not closed", None)),
    }
}

fn string_of(kind: StringKind, bytes: Vec<u8>) -> TokenKind<'static> {
    TokenKind::Literal(Value::String(kind, bytes.into()))
}

fn byte_string(content: Cow<'_, str>) -> TokenKind<'_> {
    let Some(digits) = content.strip_prefix("0x").or(content.strip_prefix("0X")) else {
        return TokenKind::Invalid(
            "double quotes hold only a byte string, such as \"0x0AFF\"",
            Some("put text in single quotes"),
        );
    };
    let bytes = decode_hex(digits.as_bytes()).filter(|bytes| !bytes.is_empty());
    bytes.map_or(TokenKind::Invalid("a byte string takes hex digits, two a byte", None), |bytes| {
        string_of(StringKind::Blob, bytes)
    })
}

fn blob(digits: Cow<'_, str>) -> TokenKind<'_> {
    decode_hex(digits.as_bytes())
        .map_or(TokenKind::Invalid("a BLOB takes hex digits, two a byte", None), |bytes| {
            string_of(StringKind::Blob, bytes)
        })
}

fn bits(digits: Cow<'_, str>) -> TokenKind<'_> {
    match digits.bytes().all(|digit| matches!(digit, b'0' | b'1')) {
        true => string_of(StringKind::Bit, digits.as_bytes().to_vec()),
        false => TokenKind::Invalid("a BIT string takes only 0 and 1", None),
    }
}

fn is_identifier_part(c: char) -> bool {
    // Combining accents are not alphabetic, but are part of the letter before them.
    c.is_alphanumeric() || matches!(c, '_' | '\u{300}'..='\u{36F}')
}

fn identifier(input: &str) -> Lexed<'_, &str> {
    recognize((satisfy(|c| c.is_alphabetic() || c == '_'), take_while(is_identifier_part)))
        .parse(input)
}

/// Whether ESQL can write this name without double quotes.
pub(crate) fn is_plain_identifier(name: &str) -> bool {
    identifier(name).is_ok_and(|(rest, _)| rest.is_empty())
}

fn dotted_name(input: &str) -> Lexed<'_, &str> {
    // Java counts currency signs as letters.
    let is_sign = |c: char| matches!(c, '_' | '$' | '\u{A2}'..='\u{A5}' | '\u{20A0}'..='\u{20BF}');
    let first = satisfy(|c| (c.is_alphabetic() || is_sign(c)) && c <= '\u{FFFF}');
    recognize((
        first,
        take_while(|c| (is_identifier_part(c) || c == '.' || is_sign(c)) && c <= '\u{FFFF}'),
    ))
    .parse(input)
}

fn number(input: &str, dialect: Dialect) -> Lexed<'_, TokenKind<'_>> {
    let hex = preceded(alt((tag("0x"), tag("0X"))), take_while1(|c: char| c.is_ascii_hexdigit()))
        .map(|digits| (digits, 16));
    let exponent = (one_of("eE"), opt(one_of("+-")), take_while1(|c: char| c.is_ascii_digit()));
    // nom's own `digit0` loses its place at the end of the input, and `recognize` then sees nothing.
    let digits = || take_while(|c: char| c.is_ascii_digit());
    let decimal =
        recognize((digits(), opt((char('.'), digits())), opt(exponent))).map(|digits| (digits, 10));
    let (rest, ((digits, radix), suffix)) =
        (alt((hex, decimal)), take_while(|c| is_identifier_part(c) || c == '$')).parse(input)?;
    let is_whole = radix == 16 || digits.bytes().all(|byte| byte.is_ascii_digit());
    let float = || digits.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float);
    let exact = || Decimal::parse(digits.as_bytes()).map(Value::Decimal);
    let underflows = || {
        digits.parse() == Ok(0.0)
            && exact().is_none_or(|exact| exact.as_decimal().is_some_and(|exact| !exact.is_zero()))
    };
    let value = match (dialect, suffix) {
        (Dialect::Esql, "") if radix == 16 => {
            i64::from_str_radix(digits, 16).ok().map(Value::Integer)
        }
        (Dialect::Esql, "") if is_whole => digits.parse().ok().map(Value::Integer).or_else(exact),
        (Dialect::Esql, "") => float().filter(|_| !underflows()).or_else(exact),
        (Dialect::Sql92, "" | "l" | "L") if is_whole => {
            let radix = if radix == 10 && digits.starts_with('0') { 8 } else { radix };
            if radix == 8 && digits.contains(['8', '9']) {
                return Ok((
                    rest,
                    TokenKind::Invalid(
                        "a number that starts with 0 is octal",
                        Some("drop the leading zero"),
                    ),
                ));
            }
            match u64::from_str_radix(digits, radix) {
                Ok(magnitude) if magnitude == 1 << 63 => {
                    return Ok((rest, TokenKind::MinimumMagnitude));
                }
                magnitude => magnitude
                    .ok()
                    .and_then(|magnitude| magnitude.try_into().ok())
                    .map(Value::Integer),
            }
        }
        (Dialect::Sql92, "" | "f" | "F" | "d" | "D") if radix == 10 => {
            float().filter(|_| !underflows())
        }
        _ => {
            return Ok((
                rest,
                TokenKind::Invalid(
                    "a letter touches this number",
                    Some("put a space between them, or quotes around text"),
                ),
            ));
        }
    };
    let hint = (radix == 16).then_some(match dialect {
        Dialect::Sql92 => {
            "for a byte string, put it in double quotes, as in \"0x0AFF\"; in ESQL, write X'0AFF'"
        }
        Dialect::Esql => "for a byte string, write X'0AFF'",
    });
    Ok((
        rest,
        value.map_or(TokenKind::Invalid("this number is out of range", hint), TokenKind::Literal),
    ))
}

fn symbol(input: &str, dialect: Dialect) -> Lexed<'_, TokenKind<'_>> {
    let single = if dialect == Dialect::Esql { "=<>+-*/(),[]{}.:" } else { "=<>+-*/()," };
    let mistakes = alt((tag("=="), tag("/*"), tag("=<"), tag("=>")));
    let concatenation = tag("||").map_opt(|symbol| (dialect == Dialect::Esql).then_some(symbol));
    let symbols = alt((tag("<>"), tag("<="), tag(">="), concatenation, recognize(one_of(single))));
    preceded(not(mistakes), symbols).map(TokenKind::Symbol).parse(input)
}

/// What people write who know other languages, or who paste from a word processor.
#[cold]
fn unknown_character(input: &str) -> (&str, TokenKind<'_>) {
    const MISTAKES: [(&str, &str, &str); 14] = [
        ("==", "there is no `==`", "write `=`"),
        ("!=", "there is no `!=`", "write `<>`"),
        ("=<", "there is no `=<`", "write `<=`"),
        ("=>", "there is no `=>`", "write `>=`"),
        ("&&", "there is no `&&`", "write `AND`"),
        ("||", "`||` does not mean or", "write `OR`"),
        (
            "&",
            "there is no `&`",
            "write `AND`; in an MQRFH2 folder, `&lt;` is decoded before it gets here",
        ),
        ("|", "there is no `|`", "write `OR`"),
        ("!", "there is no `!`", "write `NOT`"),
        ("%", "there is no `%` operator", "in ESQL, write `MOD(a, b)`"),
        (
            "/*",
            "this comment is not closed, or not allowed",
            "only ESQL has comments, and `/*` ends with `*/`",
        ),
        ("@", "there is no `@`", "write an attribute as `.name` or `.(XMLNSC.Attribute)name`"),
        (";", "a filter is one expression, without `;`", "remove it"),
        ("\u{A0}", "this is a no-break space", "retype it as a plain space"),
    ];
    let mut typographic =
        take_while1::<_, _, ()>(|c| matches!(c, '\u{2018}'..='\u{201F}' | '`' | '\u{B4}'));
    if let Some((rest, cause, hint)) = MISTAKES
        .iter()
        .find_map(|(text, cause, hint)| Some((input.strip_prefix(text)?, cause, hint)))
    {
        (rest, TokenKind::Invalid(cause, Some(hint)))
    } else if let Ok((rest, _)) = typographic.parse(input) {
        (
            rest,
            TokenKind::Invalid(
                "this is a typographic quote",
                Some("put text in straight single quotes (')"),
            ),
        )
    } else {
        (
            &input[input.ceil_char_boundary(1)..],
            TokenKind::Invalid("this character means nothing here", None),
        )
    }
}
