//! DFDL's string literals, with their entities.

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
}

/// `%ES;` has no piece.
pub(super) type Literal = Vec<Piece>;

/// The names of the characters from U+0000 to U+0020.
const CONTROLS: &str = "NUL SOH STX ETX EOT ENQ ACK BEL BS HT LF VT FF CR SO SI DLE DC1 DC2 DC3 DC4 \
                        NAK SYN ETB CAN EM SUB ESC FS GS RS US SP";

fn entity(name: &str) -> Option<Vec<Piece>> {
    let code = match name {
        "ES" => return Some(vec![]),
        "NL" => return Some(vec![Piece::LineEnd]),
        "WSP" => return Some(vec![Piece::Space]),
        "WSP*" => return Some(vec![Piece::AnySpaces]),
        "WSP+" => return Some(vec![Piece::Space, Piece::AnySpaces]),
        "DEL" => 0x7F,
        "NEL" => 0x85,
        "NBSP" => 0xA0,
        "LS" => 0x2028,
        _ if let Some(digits) = name.strip_prefix("#r") => {
            let [byte] = decode_hex(digits.as_bytes())?[..] else { return None };
            return Some(vec![Piece::Byte(byte)]);
        }
        _ if let Some(digits) = name.strip_prefix("#x") => u32::from_str_radix(digits, 16).ok()?,
        _ if let Some(digits) = name.strip_prefix('#') => digits.parse().ok()?,
        _ => CONTROLS.split(' ').position(|control| control == name)? as u32,
    };
    Some(vec![Piece::Char(char::from_u32(code)?)])
}

pub(super) fn literal(mut text: &str) -> Result<Literal, String> {
    let mut pieces = Vec::new();
    while let Some((plain, rest)) = text.split_once('%') {
        pieces.extend(plain.chars().map(Piece::Char));
        if let Some(rest) = rest.strip_prefix('%') {
            pieces.push(Piece::Char('%'));
            text = rest;
            continue;
        }
        let name;
        (name, text) = rest.split_once(';').ok_or("has a lone `%`; write `%%`")?;
        pieces.extend(
            entity(name).ok_or_else(|| format!("has the unknown entity {}", Quoted(name)))?,
        );
    }
    pieces.extend(text.chars().map(Piece::Char));
    Ok(pieces)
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
