//! DFDL's string literals, with their entities.

use trommel_message::internal::model::Span;
use trommel_message::internal::{Quoted, decode_hex};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Piece {
    Char(char),
    /// `%#rXX;`: this byte, whatever the encoding.
    Byte(u8),
    /// `%NL;`
    LineEnd,
    /// `%WSP;`
    Space,
    /// `%WSP*;`
    AnySpaces,
    /// Between the alternatives of a [`Pattern`].
    Or,
}

/// `%ES;` has no piece.
pub(super) type Literal = Vec<Piece>;

/// The names of the characters from U+0000 to U+0020.
const CONTROLS: &str = "NUL SOH STX ETX EOT ENQ ACK BEL BS HT LF VT FF CR SO SI DLE DC1 DC2 DC3 DC4 \
                        NAK SYN ETB CAN EM SUB ESC FS GS RS US SP";

fn entity(name: &str, out: &mut Vec<Piece>) -> Option<()> {
    let mut add = |pieces: &[Piece]| {
        out.extend_from_slice(pieces);
        Some(())
    };
    let code = match name {
        "ES" => return add(&[]),
        "NL" => return add(&[Piece::LineEnd]),
        "WSP" => return add(&[Piece::Space]),
        "WSP*" => return add(&[Piece::AnySpaces]),
        "WSP+" => return add(&[Piece::Space, Piece::AnySpaces]),
        "DEL" => 0x7F,
        "NEL" => 0x85,
        "NBSP" => 0xA0,
        "LS" => 0x2028,
        _ if let Some(digits) = name.strip_prefix("#r") => {
            let [byte] = decode_hex(digits.as_bytes())?[..] else { return None };
            return add(&[Piece::Byte(byte)]);
        }
        _ if let Some(digits) = name.strip_prefix("#x") => u32::from_str_radix(digits, 16).ok()?,
        _ if let Some(digits) = name.strip_prefix('#') => digits.parse().ok()?,
        _ => CONTROLS.split(' ').position(|control| control == name)? as u32,
    };
    add(&[Piece::Char(char::from_u32(code)?)])
}

fn add_literal(mut text: &str, pieces: &mut Vec<Piece>) -> Result<(), String> {
    while let Some((plain, rest)) = text.split_once('%') {
        pieces.extend(plain.chars().map(Piece::Char));
        if let Some(rest) = rest.strip_prefix('%') {
            pieces.push(Piece::Char('%'));
            text = rest;
            continue;
        }
        let name;
        (name, text) = rest.split_once(';').ok_or("has a lone `%`; write `%%`")?;
        entity(name, pieces).ok_or_else(|| format!("has the unknown entity {}", Quoted(name)))?;
    }
    pieces.extend(text.chars().map(Piece::Char));
    Ok(())
}

pub(super) fn literal(text: &str) -> Result<Literal, String> {
    let mut pieces = Vec::new();
    add_literal(text, &mut pieces).map(|()| pieces)
}

/// Alternatives, with white space between them.
pub(super) fn literals(text: &str) -> Result<Vec<Literal>, String> {
    text.split_ascii_whitespace().map(literal).collect()
}

/// For properties that take no character classes and no bytes.
pub(super) fn plain_text(literal: &[Piece]) -> Result<String, String> {
    let plain = |piece: &Piece| if let Piece::Char(c) = piece { Some(*c) } else { None };
    literal
        .iter()
        .map(plain)
        .collect::<Option<_>>()
        .ok_or_else(|| "must be plain characters".into())
}

/// The bytes that something may start with, in a character set that extends ASCII.
#[derive(Clone, Copy, Default)]
pub(super) struct Starts([u64; 2]);

impl Starts {
    pub const ANY: Starts = Starts([u64::MAX; 2]);

    fn add(&mut self, byte: u8) {
        if let Some(word) = self.0.get_mut(usize::from(byte / 64)) {
            *word |= 1 << (byte % 64);
        }
    }

    /// In either case. What it is when it takes nothing does not count.
    fn of(pieces: &[Piece]) -> Starts {
        let (mut starts, mut is_first) = (Starts::default(), true);
        for piece in pieces {
            match *piece {
                _ if !is_first => {}
                Piece::Char(c) => {
                    let cases = [c].into_iter().chain(c.to_lowercase()).chain(c.to_uppercase());
                    cases.filter_map(|c| u8::try_from(c).ok()).for_each(|byte| starts.add(byte));
                }
                Piece::Byte(byte) => starts.add(byte),
                Piece::LineEnd => b"\r\n".iter().for_each(|&byte| starts.add(byte)),
                Piece::Space | Piece::AnySpaces => {
                    (9..=13).chain([b' ']).for_each(|byte| starts.add(byte))
                }
                Piece::Or => {}
            }
            is_first = *piece == Piece::Or || (is_first && *piece == Piece::AnySpaces);
        }
        starts
    }

    #[inline]
    pub fn or(self, other: Starts) -> Starts {
        Starts([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }

    #[inline]
    pub fn may_be(self, byte: u8) -> bool {
        self.0.get(usize::from(byte / 64)).is_none_or(|word| word >> (byte % 64) & 1 == 1)
    }
}

/// Alternatives, whose pieces lie among the grammar's or among those made for one body.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    place: Span,
    is_made: bool,
    pub starts: Starts,
    /// Whether an alternative may take nothing.
    pub may_be_empty: bool,
}

impl Pattern {
    fn since(start: usize, all: &[Piece], is_made: bool) -> Pattern {
        let pieces = &all[start..];
        let mut alternatives = pieces.split(|piece| *piece == Piece::Or);
        let may_be_empty = alternatives.any(|it| it.iter().all(|piece| *piece == Piece::AnySpaces));
        Pattern {
            place: Span::of(start..all.len()),
            is_made,
            starts: Starts::of(pieces),
            may_be_empty,
        }
    }

    /// For a property's constant text. `None` if that is blank.
    pub fn new(text: &str, all: &mut Vec<Piece>) -> Result<Option<Pattern>, String> {
        let (start, mut count) = (all.len(), 0);
        for alternative in text.split_ascii_whitespace() {
            all.extend((count > 0).then_some(Piece::Or));
            add_literal(alternative, all)?;
            count += 1;
        }
        Ok((count > 0).then(|| Pattern::since(start, all, false)))
    }

    /// For an expression's value. A blank or a lone `%`, as data may have them, stands for itself.
    pub fn of_value(text: &str, all: &mut Vec<Piece>) -> Option<Pattern> {
        let start = all.len();
        if let Ok(Some(pattern)) = Pattern::new(text, all) {
            return Some(Pattern { is_made: true, ..pattern });
        }
        all.truncate(start);
        all.extend(text.chars().map(Piece::Char));
        (!text.is_empty()).then(|| Pattern::since(start, all, true))
    }

    #[inline]
    pub fn pieces<'p>(self, constant: &'p [Piece], made: &'p [Piece]) -> &'p [Piece] {
        &(if self.is_made { made } else { constant })[self.place.range()]
    }

    /// Whether the data gave a blank for it, as EDIFACT does for an escape that it does not use.
    pub fn is_given_blank(self, made: &[Piece]) -> bool {
        self.is_made && made[self.place.range()] == [Piece::Char(' ')]
    }
}
