//! A copybook's entries: a level, a name and clauses.

use trommel_message::internal::Quoted;

use super::picture::Picture;
use super::source::{Lexeme, Token};
use crate::ModelError;
use crate::error::Loaded;
use crate::number::End;
use crate::reader::small_number;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Usage {
    Display,
    Packed,
    Binary,
    /// COMP-5.
    Native,
    Float(usize),
    /// A pointer or an index, of the length that it has on z/OS.
    Address(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sign {
    pub end: End,
    pub is_separate: bool,
}

/// A name, and then those of groups around it.
pub(super) type Qualified = Vec<String>;

pub(super) struct Occurs {
    pub least: usize,
    pub most: usize,
    pub depending_on: Option<Qualified>,
}

#[derive(Clone)]
pub(super) enum Literal {
    Text(String),
    Hex(Vec<u8>),
    Number(String),
    Zero,
    /// Repeated to fill the field.
    All(Box<Literal>),
}

#[derive(Default)]
pub(super) struct Entry {
    pub line: usize,
    pub level: u32,
    /// As written. A filler has the name that it gets in the tree.
    pub name: String,
    pub redefines: Option<String>,
    pub occurs: Option<Occurs>,
    pub picture: Option<Picture>,
    pub usage: Option<Usage>,
    pub sign: Option<Sign>,
    pub is_synchronised: bool,
    pub is_justified: bool,
    pub is_blank_when_zero: bool,
    /// Each with the other end of its range.
    pub values: Vec<(Literal, Option<Literal>)>,
    pub renames: Option<(Qualified, Option<Qualified>)>,
}

impl Entry {
    pub fn error(&self, cause: impl std::fmt::Display) -> ModelError {
        ModelError::at(self.line, format!("{}: {cause}", Quoted(&self.name)))
    }
}

fn usage_named(word: &str) -> Option<Usage> {
    Some(match word.replace("COMPUTATIONAL", "COMP").as_str() {
        "DISPLAY" => Usage::Display,
        "COMP-3" | "PACKED-DECIMAL" => Usage::Packed,
        "COMP" | "COMP-4" | "BINARY" => Usage::Binary,
        "COMP-5" => Usage::Native,
        "COMP-1" => Usage::Float(4),
        "COMP-2" => Usage::Float(8),
        "POINTER" | "FUNCTION-POINTER" | "INDEX" => Usage::Address(4),
        "PROCEDURE-POINTER" => Usage::Address(8),
        _ => return None,
    })
}

/// Those that can start a clause, beside the usages. The last ones are there to be refused.
const KEYWORDS: &str = "REDEFINES OCCURS PIC PICTURE USAGE SIGN LEADING TRAILING SYNC SYNCHRONIZED \
    SYNCHRONISED JUST JUSTIFIED BLANK VALUE VALUES ASCENDING DESCENDING INDEXED RENAMES DEPENDING \
    IS EXTERNAL GLOBAL VOLATILE COPY NATIONAL \
    DISPLAY-1 COMP-X COMP-N COMP-6 GROUP-USAGE BINARY-CHAR BINARY-SHORT BINARY-LONG BINARY-DOUBLE \
    FLOAT-SHORT FLOAT-LONG";

fn is_keyword(word: &str) -> bool {
    let word = word.to_ascii_uppercase();
    usage_named(&word).is_some() || KEYWORDS.split(' ').any(|keyword| keyword == word)
}

fn is_name(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "-_:#$@".contains(c))
        && word.contains(char::is_alphabetic)
        && !is_keyword(word)
}

struct Clauses<'t> {
    tokens: Vec<&'t Token>,
    at: usize,
    fillers: usize,
}

pub(super) fn entries(tokens: &[Token]) -> Loaded<Vec<Entry>> {
    let is_for_listing = |token: &Token| {
        matches!(&token.lexeme, Lexeme::Word(word)
            if ["EJECT", "SKIP1", "SKIP2", "SKIP3"].iter().any(|it| word.eq_ignore_ascii_case(it)))
    };
    let tokens = tokens.iter().filter(|token| !is_for_listing(token)).collect();
    let (mut clauses, mut entries) = (Clauses { tokens, at: 0, fillers: 0 }, Vec::new());
    while let Some(lexeme) = clauses.peek() {
        if *lexeme == Lexeme::Period {
            clauses.at += 1;
        } else if clauses.eat("EXEC") {
            clauses.skip_declaration()?;
        } else {
            entries.push(clauses.entry()?);
        }
    }
    Ok(entries)
}

impl<'t> Clauses<'t> {
    fn peek(&self) -> Option<&'t Lexeme> {
        self.tokens.get(self.at).map(|token| &token.lexeme)
    }

    fn word(&self) -> Option<&'t str> {
        if let Some(Lexeme::Word(word)) = self.peek() { Some(word) } else { None }
    }

    fn line(&self) -> usize {
        self.tokens.get(self.at).or(self.tokens.last()).map_or(1, |token| token.line)
    }

    fn take<T>(&mut self, read: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        self.word().and_then(read).inspect(|_| self.at += 1)
    }

    /// Takes the next word if it is one of these, which stand between spaces.
    fn eat(&mut self, words: &str) -> bool {
        self.take(|next| words.split(' ').find(|word| next.eq_ignore_ascii_case(word))).is_some()
    }

    fn expected(&self, what: &str) -> ModelError {
        let found = match self.peek() {
            Some(Lexeme::Word(word)) if word.eq_ignore_ascii_case("COPY") => {
                let text = "`COPY` is not supported; put that copybook's text in its place";
                return ModelError::at(self.line(), text);
            }
            Some(Lexeme::Word(word)) => Quoted(word).to_string(),
            Some(Lexeme::Period) => "a period".to_owned(),
            Some(_) => "a literal".to_owned(),
            None => "the end".to_owned(),
        };
        ModelError::at(self.line(), format!("expected {what}, not {found}"))
    }

    /// The table that DCLGEN declares before its record.
    fn skip_declaration(&mut self) -> Loaded<()> {
        if !(self.eat("SQL") && self.eat("DECLARE")) {
            return Err(ModelError::at(self.line(), "of `EXEC`, only `SQL DECLARE` is supported"));
        }
        while !self.eat("END-EXEC") {
            self.peek().ok_or_else(|| self.expected("END-EXEC"))?;
            self.at += 1;
        }
        Ok(())
    }

    fn optional_name(&mut self) -> Option<String> {
        self.take(|word| is_name(word).then(|| word.to_owned()))
    }

    fn name(&mut self) -> Loaded<String> {
        self.optional_name().ok_or_else(|| self.expected("a name"))
    }

    fn qualified(&mut self) -> Loaded<Qualified> {
        let mut names = vec![self.name()?];
        while self.eat("OF IN") {
            names.push(self.name()?);
        }
        Ok(names)
    }

    fn count(&mut self) -> Loaded<usize> {
        let count = self.take(|word| small_number(word.as_bytes()));
        count.map(|count| count as usize).ok_or_else(|| self.expected("a number of occurrences"))
    }

    fn entry(&mut self) -> Loaded<Entry> {
        let line = self.line();
        let is_level = |level: &u32| matches!(level, 1..=49 | 66 | 77 | 88);
        let level = self.take(|word| {
            small_number(word.as_bytes()).filter(|_| word.len() <= 2).filter(is_level)
        });
        let level = level.ok_or_else(|| self.expected("a level of 01 to 49, 66, 77 or 88"))?;
        let written = self.optional_name().filter(|name| !name.eq_ignore_ascii_case("FILLER"));
        let name = written.unwrap_or_else(|| {
            self.fillers += 1;
            format!("fill_{}", self.fillers - 1)
        });
        let mut entry = Entry { line, level, name, ..Entry::default() };
        while self.peek() != Some(&Lexeme::Period) {
            self.clause(&mut entry)?;
        }
        Ok(entry)
    }

    fn clause(&mut self, entry: &mut Entry) -> Loaded<()> {
        let (line, word) = (self.line(), self.word().unwrap_or_default().to_ascii_uppercase());
        let once = |was_there: bool| match was_there {
            true => Err(ModelError::at(
                line,
                format!("`{word}` repeats a clause; is a period missing?"),
            )),
            false => Ok(()),
        };
        if self.eat("PIC PICTURE") {
            self.eat("IS");
            let text = self.take(Some).ok_or_else(|| self.expected("a picture"))?;
            let picture = Picture::parse(text).map_err(|cause| {
                ModelError::at(line, format!("the picture {} {cause}", Quoted(text)))
            })?;
            once(entry.picture.replace(picture).is_some())?;
        } else if let Some(usage) = self.take(|_| usage_named(&word)) {
            once(entry.usage.replace(usage).is_some())?;
        } else if self.eat("USAGE") {
            self.eat("IS");
            let usage = self.take(|word| usage_named(&word.to_ascii_uppercase()));
            once(entry.usage.replace(usage.ok_or_else(|| self.unsupported("a usage"))?).is_some())?;
        } else if self.eat("REDEFINES") {
            once(entry.redefines.replace(self.name()?).is_some())?;
        } else if self.eat("OCCURS") {
            once(entry.occurs.replace(self.occurs()?).is_some())?;
        } else if let Some(occurs) = entry.occurs.as_mut().filter(|_| self.eat("DEPENDING")) {
            self.eat("ON");
            once(occurs.depending_on.replace(self.qualified()?).is_some())?;
        } else if self.eat("SIGN") || matches!(word.as_str(), "LEADING" | "TRAILING") {
            once(entry.sign.replace(self.sign()?).is_some())?;
        } else if self.eat("SYNC SYNCHRONIZED SYNCHRONISED") {
            self.eat("LEFT RIGHT");
            entry.is_synchronised = true;
        } else if self.eat("JUST JUSTIFIED") {
            self.eat("RIGHT");
            entry.is_justified = true;
        } else if self.eat("BLANK") {
            self.eat("WHEN");
            self.eat("ZERO ZEROS ZEROES").then_some(()).ok_or_else(|| self.expected("ZERO"))?;
            entry.is_blank_when_zero = true;
        } else if self.eat("VALUE VALUES") {
            self.values(entry)?;
        } else if self.eat("ASCENDING DESCENDING INDEXED") {
            _ = (self.eat("KEY BY"), self.eat("IS"));
            while self.optional_name().is_some() {}
        } else if entry.level == 66 && self.eat("RENAMES") {
            let first = self.qualified()?;
            let last = self.eat("THRU THROUGH").then(|| self.qualified()).transpose()?;
            entry.renames = Some((first, last));
        } else if !self.eat("IS EXTERNAL GLOBAL VOLATILE") {
            return Err(self.unsupported("a clause or a period"));
        }
        Ok(())
    }

    fn unsupported(&self, expected: &str) -> ModelError {
        match self.word().filter(|word| is_keyword(word) && !word.eq_ignore_ascii_case("COPY")) {
            Some(word) => {
                ModelError::at(self.line(), format!("{} is not supported here", Quoted(word)))
            }
            None => self.expected(expected),
        }
    }

    fn occurs(&mut self) -> Loaded<Occurs> {
        let first = self.count()?;
        let (least, most) = match self.eat("TO") {
            true if self.eat("UNBOUNDED") => (first, usize::MAX),
            true => (first, self.count()?),
            false => (0, first),
        };
        self.eat("TIMES");
        Ok(Occurs { least, most, depending_on: None })
    }

    fn sign(&mut self) -> Loaded<Sign> {
        self.eat("IS");
        let end = match self.eat("LEADING") {
            true => End::Leading,
            false if self.eat("TRAILING") => End::Trailing,
            false => return Err(self.expected("LEADING or TRAILING")),
        };
        let is_separate = self.eat("SEPARATE");
        self.eat("CHARACTER");
        Ok(Sign { end, is_separate })
    }

    /// Outside level 88 there is one, so that a missing period does not swallow the next level.
    fn values(&mut self, entry: &mut Entry) -> Loaded<()> {
        self.eat("IS ARE");
        loop {
            let first = self.literal()?;
            let last = self.eat("THRU THROUGH").then(|| self.literal()).transpose()?;
            entry.values.push((first, last));
            if entry.level == 88 && self.eat("WHEN FALSE") {
                while self.eat("SET TO FALSE IS") {}
                return self.literal().map(drop);
            }
            if entry.level != 88 || self.peek() == Some(&Lexeme::Period) {
                return Ok(());
            }
        }
    }

    fn literal(&mut self) -> Loaded<Literal> {
        let is_repeated = self.eat("ALL");
        let all = |literal| Literal::All(Box::new(literal));
        let is_numeric = |word: &str| {
            word.contains(|c: char| c.is_ascii_digit())
                && word.chars().all(|c| c.is_ascii_digit() || "+-.,Ee".contains(c))
        };
        let literal = match self.peek() {
            Some(Lexeme::Text(text)) => Literal::Text(text.clone()),
            Some(Lexeme::Hex(bytes)) => Literal::Hex(bytes.clone()),
            Some(Lexeme::Word(word)) if is_numeric(word) => Literal::Number(word.clone()),
            _ => match self.word().unwrap_or_default().to_ascii_uppercase().trim_end_matches('S') {
                "ZERO" | "ZEROE" => Literal::Zero,
                "SPACE" => all(Literal::Text(" ".into())),
                "QUOTE" => all(Literal::Text("\"".into())),
                "LOW-VALUE" | "NULL" => all(Literal::Hex(vec![0])),
                "HIGH-VALUE" => all(Literal::Hex(vec![0xFF])),
                _ => return Err(self.expected("a literal")),
            },
        };
        self.at += 1;
        let can_repeat = matches!(literal, Literal::Text(_) | Literal::Hex(_));
        Ok(if is_repeated && can_repeat { all(literal) } else { literal })
    }
}
