//! What a PICTURE says of a field.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Picture {
    /// Letters, or a number that is edited for print. So many bytes.
    Text(usize),
    Number {
        digits: usize,
        numeric: Numeric,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Numeric {
    pub is_signed: bool,
    pub is_decimal: bool,
    /// Below zero for `P`s on the right.
    pub places: i32,
}

const MOST_DIGITS: usize = 31;

/// Each symbol, and how often it stands in a row.
fn runs(text: &str) -> Result<Vec<(char, usize)>, String> {
    let (mut runs, mut rest) = (Vec::<(char, usize)>::new(), text);
    while let Some(symbol) = rest.chars().next() {
        rest = &rest[symbol.len_utf8()..];
        let mut count = 1;
        if let Some(bracketed) = rest.strip_prefix('(') {
            let written;
            (written, rest) = bracketed.split_once(')').ok_or("lacks a `)`")?;
            let number = crate::reader::small_number(written.as_bytes()).filter(|&count| count > 0);
            count = number.ok_or("needs a count of 1 or more in its brackets")? as usize;
        }
        match runs.last_mut() {
            Some((last, known)) if *last == symbol => *known += count,
            _ => runs.push((symbol, count)),
        }
    }
    Ok(runs)
}

impl Picture {
    /// The error goes on from "the picture".
    pub fn parse(text: &str) -> Result<Picture, String> {
        // These two take a byte for each letter.
        let runs = runs(&text.to_uppercase().replace("CR", "BB").replace("DB", "BB"))?;
        let count = |symbols: &str| -> usize {
            runs.iter().filter(|run| symbols.contains(run.0)).map(|run| run.1).sum()
        };
        if count("GN") > 0 {
            return Err("has `G` or `N`, and double-byte fields are not supported".into());
        }
        if let Some((symbol, _)) = runs.iter().find(|run| !"9SVPXAZB0/,.+-*$£€¥E".contains(run.0))
        {
            return Err(format!("has the unknown symbol `{}`", symbol.escape_default()));
        }
        let (digits, all) = (count("9"), runs.iter().map(|run| run.1).sum::<usize>());
        if count("9SVP") < all {
            return match count("S") {
                0 => Ok(Picture::Text(all - count("VP"))),
                _ => Err("has `S` beside letters or editing symbols".into()),
            };
        }
        let (shape, zeros) = (runs.iter().map(|run| run.0).collect::<String>(), count("P"));
        if digits + zeros > MOST_DIGITS {
            return Err(format!("has more than {MOST_DIGITS} digits"));
        }
        let places = match shape.strip_prefix('S').unwrap_or(&shape) {
            _ if count("S") > 1 || count("V") > 1 => None,
            "9" | "9V" => Some(0),
            "V9" | "9V9" => runs.last().map(|run| run.1 as i32),
            "P9" | "VP9" => Some((zeros + digits) as i32),
            "9P" | "9PV" => Some(-(zeros as i32)),
            _ => None,
        };
        let places = places.ok_or("has its `S`, `V`, `P` and `9` in no order that COBOL allows")?;
        let (is_signed, is_decimal) = (count("S") == 1, count("VP") > 0 || digits > 18);
        Ok(Picture::Number { digits, numeric: Numeric { is_signed, is_decimal, places } })
    }
}
