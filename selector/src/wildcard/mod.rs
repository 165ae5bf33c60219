//! The one wildcard matcher: LIKE, character-based topics and queue-name patterns.

mod set;
pub(crate) mod trie;

use memchr::memmem;
use trommel_message::internal::same_bytes;

pub use self::set::WildcardSet;
use crate::value::StringKind::Character;

/// One element of a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    /// This character.
    Char(char),
    /// Any one character.
    One,
    /// Any run of characters, even none.
    Many,
}

impl Token {
    /// `*` is any run and `?` any one character.
    pub fn of_glob(c: char) -> Token {
        match c {
            '*' => Token::Many,
            '?' => Token::One,
            _ => Token::Char(c),
        }
    }
}

/// Some characters of any kind, then a literal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Part {
    skipped: usize,
    literal: Vec<u8>,
}

/// What stands between two [`Token::Many`]. It has one part at least.
type Piece = Vec<Part>;

/// Takes time linear in the text, unless a piece in the middle has a [`Token::One`] inside it;
/// then the text's length times that piece's at worst.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wildcard {
    pieces: Vec<Piece>,
}

/// Where in a text a literal must stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Placement {
    Whole,
    Start,
    End,
    Anywhere,
}

impl Wildcard {
    /// Compiles a pattern.
    pub fn new(tokens: impl IntoIterator<Item = Token>) -> Wildcard {
        let (mut pieces, mut piece, mut part) = (Vec::new(), Piece::new(), Part::default());
        for token in tokens {
            match token {
                Token::Char(c) => {
                    part.literal.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes())
                }
                Token::One if part.literal.is_empty() => part.skipped += 1,
                Token::One => piece
                    .push(std::mem::replace(&mut part, Part { skipped: 1, literal: Vec::new() })),
                Token::Many
                    if !pieces.is_empty() && piece.is_empty() && part == Part::default() => {}
                Token::Many => {
                    piece.push(std::mem::take(&mut part));
                    pieces.push(std::mem::take(&mut piece));
                }
            }
        }
        piece.push(part);
        pieces.push(piece);
        Wildcard { pieces }
    }

    /// `*` is any run and `?` any one character.
    pub fn glob(pattern: &str) -> Wildcard {
        Wildcard::new(pattern.chars().map(Token::of_glob))
    }

    /// Also says whether an escape stood before anything but `%`, `_` or itself. It is then literal.
    pub(crate) fn like(pattern: &str, escape: Option<char>) -> (Wildcard, bool) {
        let (mut chars, mut has_stray_escape) = (pattern.chars().peekable(), false);
        let wildcard = Wildcard::new(std::iter::from_fn(|| {
            Some(match chars.next()? {
                c if Some(c) == escape => Token::Char(
                    chars.next_if(|&next| next == c || next == '%' || next == '_').unwrap_or_else(
                        || {
                            has_stray_escape = true;
                            c
                        },
                    ),
                ),
                '%' => Token::Many,
                '_' => Token::One,
                c => Token::Char(c),
            })
        }));
        (wildcard, has_stray_escape)
    }

    /// Whether the whole of `text` fits.
    pub fn matches(&self, text: &[u8]) -> bool {
        self.matches_charging(text, |_| Ok::<(), std::convert::Infallible>(()))
            .is_ok_and(|fits| fits)
    }

    /// Calls `charge` with the bytes spent on each false start, which is all the non-linear work.
    pub(crate) fn matches_charging<E>(
        &self,
        text: &[u8],
        mut charge: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<bool, E> {
        let [first, middle @ .., last] = self.pieces.as_slice() else {
            return Ok(self
                .pieces
                .iter()
                .all(|only| after(only, text).is_some_and(<[u8]>::is_empty)));
        };
        let Some(mut text) = after(first, text).and_then(|text| before(last, text)) else {
            return Ok(false);
        };
        for (head, tail) in middle.iter().filter_map(|piece| piece.split_first()) {
            let Some(mut rest) = skip(text, head.skipped) else { return Ok(false) };
            text = loop {
                let Some(at) = memmem::find(rest, &head.literal) else { return Ok(false) };
                if let Some(left) = after(tail, &rest[at + head.literal.len()..]) {
                    break left;
                }
                charge(
                    head.literal.len()
                        + tail
                            .iter()
                            .map(|part| 8 + part.skipped + part.literal.len())
                            .sum::<usize>(),
                )?;
                rest = &rest[at + 1..];
            };
        }
        Ok(true)
    }

    fn placed_parts(&self) -> impl DoubleEndedIterator<Item = (Placement, &Part)> + Clone {
        let last_piece = self.pieces.len() - 1;
        self.pieces.iter().enumerate().flat_map(move |(index, piece)| {
            piece.iter().enumerate().map(move |(position, part)| {
                let starts = index == 0 && position == 0 && part.skipped == 0;
                let placement = match (starts, index == last_piece && position == piece.len() - 1) {
                    (true, true) => Placement::Whole,
                    (true, false) => Placement::Start,
                    (false, true) => Placement::End,
                    (false, false) => Placement::Anywhere,
                };
                (placement, part)
            })
        })
    }

    /// The literals that every match holds.
    pub(crate) fn literals(&self) -> impl Iterator<Item = (Placement, &[u8])> {
        let placed = self.placed_parts().map(|(placement, part)| (placement, &*part.literal));
        placed.filter(|(_, literal)| !literal.is_empty())
    }

    /// For a pattern such as `____DE%`: how many characters it passes over, and its literal.
    pub(crate) fn as_prefix(&self) -> Option<(usize, &[u8])> {
        match self.pieces.as_slice() {
            [first, last]
                if *last == [Part::default()]
                    && let [only] = first.as_slice() =>
            {
                Some((only.skipped, &only.literal))
            }
            _ => None,
        }
    }

    /// The longest literal that every match holds, and whether holding it is all it takes.
    pub(crate) fn best_literal(&self) -> (Placement, &[u8], bool) {
        let parts = self.placed_parts();
        let demands = parts
            .clone()
            .map(|(_, part)| part.skipped + usize::from(!part.literal.is_empty()))
            .sum::<usize>();
        let best = parts.rev().max_by_key(|(_, part)| part.literal.len());
        best.map_or((Placement::Whole, &[], false), |(placement, part)| {
            (placement, &part.literal, demands == usize::from(!part.literal.is_empty()))
        })
    }
}

/// What is left after so many characters.
pub(crate) fn skip(mut text: &[u8], characters: usize) -> Option<&[u8]> {
    for _ in 0..characters {
        text = &text[Character.units(text).next()?.len()..];
    }
    Some(text)
}

/// What is left if `text` starts with these parts.
fn after<'t>(parts: &[Part], text: &'t [u8]) -> Option<&'t [u8]> {
    parts.iter().try_fold(text, |text, part| {
        let (start, rest) = skip(text, part.skipped)?.split_at_checked(part.literal.len())?;
        same_bytes(start, &part.literal).then_some(rest)
    })
}

/// What is left if `text` ends with these parts.
fn before<'t>(parts: &[Part], text: &'t [u8]) -> Option<&'t [u8]> {
    parts.iter().rev().try_fold(text, |text, part| {
        let (rest, end) = text.split_at(text.len().checked_sub(part.literal.len())?);
        (0..part.skipped).try_fold(same_bytes(end, &part.literal).then_some(rest)?, |text, _| {
            text.first().map(|_| {
                &text[..text.iter().rposition(|&byte| Character.starts_unit(byte)).unwrap_or(0)]
            })
        })
    })
}
