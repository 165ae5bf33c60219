//! A copybook's lines as words, literals and periods.

use trommel_message::internal::{Quoted, decode_hex};

use crate::error::Loaded;
use crate::{ModelError, SourceFormat};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Lexeme {
    Word(String),
    Text(String),
    Hex(Vec<u8>),
    Period,
}

pub(super) struct Token {
    pub lexeme: Lexeme,
    pub line: usize,
}

pub(super) struct CopybookText {
    pub tokens: Vec<Token>,
    format: SourceFormat,
    is_guessed: bool,
    /// The lines that have text in columns 72 and 73.
    cut_lines: Vec<usize>,
}

const INDICATOR: usize = 6;
const MARGIN: usize = 72;

fn columns(line: &str) -> Vec<char> {
    let mut columns = Vec::new();
    for c in line.chars() {
        match c {
            '\t' => columns.resize((columns.len() + 1).next_multiple_of(8), ' '),
            // A no-break space from a document, and the end-of-file mark of a transfer.
            '\u{A0}' | '\u{1A}' => columns.push(' '),
            c => columns.push(c),
        }
    }
    columns
}

/// Whether a level number stands where the fixed format has its sequence numbers.
fn is_free(line: &[char]) -> bool {
    let blanks = line.iter().take_while(|&&c| c == ' ').count();
    let digits = line[blanks..].iter().take_while(|c| c.is_ascii_digit()).count();
    blanks <= 5 && (1..=2).contains(&digits) && line.get(blanks + digits) == Some(&' ')
}

/// Whether a `*` starts the line, in whichever column. Only a picture starts so otherwise.
fn is_comment(line: &[char], format: SourceFormat, before: &str) -> bool {
    let first_from = |start: usize| line.iter().skip(start).find(|&&c| c != ' ');
    let is_starred = match (format, first_from(INDICATOR)) {
        (SourceFormat::Fixed, Some('*')) => true,
        // Then the `*` is part of the sequence number.
        (SourceFormat::Fixed, Some('0'..='9')) if line[INDICATOR] == ' ' => false,
        _ => first_from(0) == Some(&'*'),
    };
    let last_word = before.split_ascii_whitespace().next_back().unwrap_or_default();
    is_starred && !["PIC", "PICTURE", "IS"].iter().any(|word| last_word.eq_ignore_ascii_case(word))
}

impl CopybookText {
    pub fn read(text: &str, format: Option<SourceFormat>) -> Loaded<CopybookText> {
        let lines: Vec<_> = text.replace("\r\n", "\n").split(['\n', '\r']).map(columns).collect();
        let is_free = lines.iter().any(|line| is_free(line));
        let guess = if is_free { SourceFormat::Free } else { SourceFormat::Fixed };
        let (is_guessed, format) = (format.is_none(), format.unwrap_or(guess));
        let mut source =
            CopybookText { tokens: Vec::new(), format, is_guessed, cut_lines: Vec::new() };
        match source.read_lines(&lines) {
            Ok(()) => Ok(source),
            Err(cause) => Err(source.with_advice(cause)),
        }
    }

    fn read_lines(&mut self, lines: &[Vec<char>]) -> Loaded<()> {
        let mut joined: Vec<(usize, String)> = Vec::new();
        for (line, number) in lines.iter().zip(1..) {
            if is_comment(line, self.format, joined.last().map_or("", |(_, before)| before)) {
                continue;
            }
            match (self.program_text(line, number)?, joined.last_mut()) {
                (Some((true, text)), Some((_, before))) => continue_line(before, &text),
                (Some((_, text)), _) if !text.trim().is_empty() => joined.push((number, text)),
                _ => {}
            }
        }
        joined.iter().try_for_each(|(line, text)| self.split(text, *line))
    }

    /// Whether the line continues the one before, and its text. `None` for a comment.
    fn program_text(&mut self, line: &[char], number: usize) -> Loaded<Option<(bool, String)>> {
        if self.format == SourceFormat::Free {
            let is_comment = line.iter().find(|&&c| c != ' ') == Some(&'/');
            return Ok((!is_comment).then(|| (false, line.iter().collect())));
        }
        if line.get(MARGIN - 1..=MARGIN).is_some_and(|ends| !ends.contains(&' ')) {
            self.cut_lines.push(number);
        }
        // A literal that is continued takes the blanks up to the margin.
        let from = |start: usize| (start..MARGIN).map(|at| line.get(at).unwrap_or(&' ')).collect();
        Ok(match line.get(INDICATOR) {
            None | Some('*' | '/' | 'D' | 'd') => None,
            Some(indicator @ (' ' | '-')) => Some((*indicator == '-', from(INDICATOR + 1))),
            Some(_) if line[..INDICATOR] == [' '; INDICATOR] => Some((false, from(INDICATOR))),
            Some(_) => {
                return Err(ModelError::at(number, "column 7 must be blank, `*`, `/` or `-`"));
            }
        })
    }

    fn split(&mut self, mut text: &str, line: usize) -> Loaded<()> {
        let mut push = |lexeme| self.tokens.push(Token { lexeme, line });
        loop {
            text = text.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, ',' | ';'));
            if text.is_empty() || text.starts_with("*>") {
                return Ok(());
            }
            let ends_word = |(at, c): &(usize, char)| {
                c.is_whitespace() || matches!(c, '\'' | '"') || text[*at..].starts_with("*>")
            };
            let length = text.char_indices().find(ends_word).map_or(text.len(), |(at, _)| at);
            let (word, rest) = text.split_at(length);
            if rest.starts_with(['\'', '"']) && word.len() <= 1 {
                let value;
                (value, text) =
                    literal(rest).ok_or_else(|| ModelError::at(line, "a literal is not closed"))?;
                push(match word {
                    "" => Lexeme::Text(value),
                    "X" | "x" if let Some(bytes) = decode_hex(value.as_bytes()) => {
                        Lexeme::Hex(bytes)
                    }
                    "X" | "x" => {
                        return Err(ModelError::at(line, "X'' takes hex digits, two a byte"));
                    }
                    _ => {
                        let text = format!("a literal after {} is not supported", Quoted(word));
                        return Err(ModelError::at(line, text));
                    }
                });
                continue;
            }
            let before_period = word.strip_suffix('.');
            match before_period.unwrap_or(word.trim_end_matches([',', ';'])) {
                "" => {}
                word => push(Lexeme::Word(word.to_owned())),
            }
            before_period.inspect(|_| push(Lexeme::Period));
            text = rest;
        }
    }

    /// A copybook that is read in the wrong format fails in ways that do not show it.
    pub fn with_advice(&self, cause: ModelError) -> ModelError {
        let Some(line) = cause.line() else { return cause };
        let advice = match self.format {
            _ if let Some(cut) =
                self.cut_lines.iter().find(|&&cut| cut == line || cut + 1 == line) =>
            {
                format!("line {cut} runs past column 72; set `source_format` to \"free\"")
            }
            SourceFormat::Free if self.is_guessed => {
                "it is read in free format; `source_format` can say otherwise".to_owned()
            }
            SourceFormat::Fixed if self.is_guessed => {
                "only columns 7 to 72 are read; `source_format` can say otherwise".to_owned()
            }
            _ => return cause,
        };
        ModelError::at(line, format!("{} ({advice})", cause.text()))
    }
}

/// The value of the literal that `text` starts with, and what follows it.
fn literal(text: &str) -> Option<(String, &str)> {
    let (quote, mut rest) = text.split_at(1);
    let mut value = String::new();
    loop {
        let (part, after) = rest.split_once(quote)?;
        value += part;
        match after.strip_prefix(quote) {
            Some(after) => (value, rest) = (value + quote, after),
            None => return Some((value, after)),
        }
    }
}

fn continue_line(before: &mut String, text: &str) {
    let text = text.trim_start();
    match text.strip_prefix(['\'', '"']) {
        Some(rest_of_literal) => before.push_str(rest_of_literal),
        None => {
            before.truncate(before.trim_end().len());
            before.push_str(text);
        }
    }
}
