//! Topic strings, and the two wildcard schemes.

use std::borrow::Cow;

use trommel_definitions::internal::error;
use trommel_message::Reason;
use trommel_selector::internal::{Level, Syntax, Token, TrieBuilder, Wildcard};

use crate::{Error, Scheme};

/// For topic strings and subscription names.
const MOST_CHARACTERS: usize = 10_240;

#[inline]
pub(crate) fn is_too_long(text: &str) -> bool {
    text.len() > MOST_CHARACTERS && text.chars().nth(MOST_CHARACTERS).is_some()
}

#[inline]
pub(crate) fn check_length(topic: &str) -> Result<(), Error> {
    if is_too_long(topic) {
        let text = "the topic string has more than 10,240 characters";
        return Err(error(Reason::TOPIC_STRING_ERROR, text));
    }
    Ok(())
}

/// A topic object's string and the caller's as one.
pub(crate) fn join<'a>(object: &'a str, string: &'a str) -> Cow<'a, str> {
    let is_absent = |part: &str| part.is_empty() || part.starts_with([' ', '\0']);
    match (is_absent(object), is_absent(string)) {
        (true, true) => "".into(),
        (true, false) => string.into(),
        (false, true) => object.into(),
        (false, false) => format!("{object}/{string}").into(),
    }
}

/// `topic`, then its parent and so on, without the root and without any over `longest` bytes.
#[inline]
pub(crate) fn lineage(topic: &str, longest: usize) -> impl Iterator<Item = &str> {
    let ends = 1..topic.len().min(longest) + 1;
    let ends_level = move |&end: &usize| topic.as_bytes().get(end).is_none_or(|&next| next == b'/');
    ends.rev().filter(ends_level).map(move |end| &topic[..end])
}

/// A subscription's topic string, read by its scheme.
pub(crate) struct Pattern<'a> {
    text: &'a str,
    scheme: Scheme,
    /// The complete levels before the first wildcard, unescaped. `Some("")` is one empty level.
    prefix: Option<Cow<'a, str>>,
    pub is_wild: bool,
}

impl<'a> Pattern<'a> {
    pub fn check(text: &str, scheme: Scheme) -> Result<(), Error> {
        check_length(text)?;
        if scheme == Scheme::Char && tokens(text).any(|token| token.is_none()) {
            let text = "in a character-based topic, `%` must be followed by `*`, `?` or `%`";
            return Err(error(Reason::TOPIC_STRING_ERROR, text));
        }
        Ok(())
    }

    /// The text must have passed [`check`](Pattern::check).
    pub fn new(text: &'a str, scheme: Scheme) -> Pattern<'a> {
        let (prefix, is_wild) = match scheme {
            Scheme::Topic => {
                let literal = text.split('/').take_while(|level| !matches!(*level, "+" | "#"));
                let length: usize = literal.map(|level| level.len() + 1).sum();
                (length.checked_sub(1).map(|end| text[..end].into()), length <= text.len())
            }
            Scheme::Char => {
                let as_char = |token| match token {
                    Some(Token::Char(c)) => Some(c),
                    _ => None,
                };
                let literal: String = tokens(text).map_while(as_char).collect();
                match tokens(text).any(|token| as_char(token).is_none()) {
                    true => (literal.rfind('/').map(|end| literal[..end].to_owned().into()), true),
                    false => (Some(literal.into()), false),
                }
            }
        };
        Pattern { text, scheme, prefix, is_wild }
    }

    pub fn prefix(&self) -> Option<&str> {
        self.prefix.as_deref()
    }

    /// Files it in the trie. With a `wildcard`, what is found there must still match that.
    pub fn insert_into(&self, trie: &mut TrieBuilder) -> u32 {
        match self.scheme {
            Scheme::Topic => trie.insert(Syntax::MQ.levels(self.text.as_bytes())),
            Scheme::Char => {
                let words = self.prefix().into_iter().flat_map(|prefix| prefix.split('/'));
                let levels = words.map(|word| Level::Word(word.as_bytes()));
                trie.insert(levels.chain(self.is_wild.then_some(Level::Many)))
            }
        }
    }

    pub fn needs_wildcard(&self) -> bool {
        self.scheme == Scheme::Char && self.is_wild
    }

    pub fn wildcard(&self) -> Wildcard {
        Wildcard::new(tokens(self.text).flatten())
    }

    /// The same or a wider pattern in the topic scheme, which is all that proxies know.
    pub fn widened(&self) -> Cow<'_, str> {
        match (self.scheme, self.prefix()) {
            (Scheme::Topic, _) => self.text.into(),
            (Scheme::Char, Some(prefix)) if self.is_wild => format!("{prefix}/#").into(),
            (Scheme::Char, prefix) => prefix.unwrap_or("#").into(),
        }
    }
}

/// Whether a topic-scheme pattern matches `topic` or anything below it.
pub(crate) fn reaches(pattern: &str, topic: &str) -> bool {
    let mut wanted = pattern.split('/');
    for level in topic.split('/') {
        match wanted.next() {
            Some("#") => return true,
            Some(word) if word == "+" || word == level => {}
            _ => return false,
        }
    }
    true
}

/// `None` for a `%` that escapes nothing.
fn tokens(text: &str) -> impl Iterator<Item = Option<Token>> {
    let mut chars = text.chars();
    std::iter::from_fn(move || {
        Some(match chars.next()? {
            '*' => Some(Token::Many),
            '?' => Some(Token::One),
            '%' => chars.next().filter(|c| matches!(c, '*' | '?' | '%')).map(Token::Char),
            c => Some(Token::Char(c)),
        })
    })
}
