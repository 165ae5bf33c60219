//! Splitting an MQSC script into commands, and a command into keywords and values.

/// One command with its lines joined.
#[derive(Default)]
pub(super) struct Command {
    text: String,
    /// Where in `text` each line starts, and its number.
    lines: Vec<(usize, usize)>,
    /// The script ended where a continuation was promised.
    pub is_cut: bool,
}

/// A z/OS data set has a sequence number in columns 73 to 80 of every line.
fn unnumbered(line: &str) -> Option<&str> {
    let (text, number) = line.split_at(line.char_indices().nth(72)?.0);
    (number.len() == 8 && number.bytes().all(|byte| byte.is_ascii_digit())).then_some(text)
}

/// The queue manager that `dmpmqcfg` names in its banner.
pub(super) fn dumped_manager(script: &str) -> Option<&str> {
    let lines = script.trim_start_matches('\u{FEFF}').lines();
    let mut banner = lines.take_while(|line| line.starts_with('*') || line.trim().is_empty());
    banner.find_map(|line| line.split_once("Queue manager name:")?.1.split_whitespace().next())
}

pub(super) fn commands(script: &str) -> impl Iterator<Item = Command> {
    let has_content = |(line, _): &(&str, usize)| !line.starts_with('*') && !line.trim().is_empty();
    // Files that were joined have byte order marks inside, and DOS editors end with Ctrl-Z.
    let lines = script.lines().flat_map(|line| line.split('\r'));
    let lines = lines.map(|line| line.trim_matches(['\u{FEFF}', '\x1A']));
    let is_numbered =
        lines.clone().all(|line| line.trim().is_empty() || unnumbered(line).is_some());
    let lines = lines.map(move |line| unnumbered(line).filter(|_| is_numbered).unwrap_or(line));
    let mut lines = lines.zip(1..).filter(has_content);
    std::iter::from_fn(move || {
        let (mut command, mut skips_blanks) = (Command::default(), true);
        for (line, number) in lines.by_ref() {
            let line = if skips_blanks { line.trim() } else { line.trim_end() };
            if command.lines.is_empty() && line.starts_with('*') {
                continue;
            }
            let continued = line.strip_suffix(['+', '-']);
            command.lines.push((command.text.len(), number));
            command.text.push_str(continued.unwrap_or(line));
            (command.is_cut, skips_blanks) = (continued.is_some(), line.ends_with('+'));
            if !command.is_cut {
                break;
            }
        }
        Some(command).filter(|command| !command.lines.is_empty())
    })
}

/// `KEYWORD` or `KEYWORD(value)`.
pub(super) struct Parameter {
    /// In upper case.
    pub keyword: String,
    /// What stands between the parentheses: unquoted words in upper case, quoted ones exactly.
    pub values: Option<Vec<String>>,
    /// Whether a value without quotes had lower-case letters.
    pub is_folded: bool,
    /// Whether a value has signs around it that only look like MQSC's quotes.
    pub has_false_quotes: bool,
    pub line: usize,
}

/// A line and what is wrong on it.
pub(super) type Mistake = (usize, String);

impl Command {
    pub fn first_line(&self) -> usize {
        self.lines[0].1
    }

    pub fn parameters(&self) -> Parameters<'_> {
        Parameters { command: self, rest: &self.text }
    }
}

pub(super) struct Parameters<'c> {
    command: &'c Command,
    rest: &'c str,
}

fn separates(c: char) -> bool {
    c.is_whitespace() || c == ','
}

fn is_false_quote(c: char) -> bool {
    matches!(c, '"' | '`' | '\u{B4}' | '\u{2018}'..='\u{201F}')
}

impl<'c> Parameters<'c> {
    fn line(&self) -> usize {
        let (lines, at) = (&self.command.lines, self.command.text.len() - self.rest.len());
        lines[lines.partition_point(|(start, _)| *start <= at) - 1].1
    }

    fn eat(&mut self, sign: char) -> bool {
        self.rest = self.rest.trim_start_matches(separates);
        self.rest.strip_prefix(sign).inspect(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'c str {
        let end = self.rest.find(|c| separates(c) || matches!(c, '(' | ')' | '\'' | ';'));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    /// From just after the opening quote.
    fn quoted(&mut self) -> Result<String, Mistake> {
        let (mut text, line) = (String::new(), self.line());
        loop {
            let (piece, rest) =
                self.rest.split_once('\'').ok_or((line, "a quote is not closed".to_owned()))?;
            text.push_str(piece);
            self.rest = rest;
            match rest.strip_prefix('\'') {
                Some(rest) => self.rest = rest,
                None => return Ok(text),
            }
            text.push('\'');
        }
    }

    fn parameter(&mut self) -> Result<Parameter, Mistake> {
        let (line, keyword) = (self.line(), self.word().to_ascii_uppercase());
        if keyword.is_empty() {
            return Err((line, "a keyword is missing before a quote or parenthesis".into()));
        }
        let (mut values, mut is_folded) = (self.eat('(').then(Vec::new), false);
        let mut has_false_quotes = false;
        while let Some(values) = values.as_mut().filter(|_| !self.eat(')')) {
            let unclosed = || (line, "a parenthesis is not closed".to_owned());
            values.push(match self.eat('\'') {
                true => self.quoted()?,
                false => {
                    let word =
                        Some(self.word()).filter(|it| !it.is_empty()).ok_or_else(unclosed)?;
                    is_folded |= word.bytes().any(|byte| byte.is_ascii_lowercase());
                    has_false_quotes |= word.contains(is_false_quote);
                    word.to_ascii_uppercase()
                }
            });
        }
        Ok(Parameter { keyword, values, is_folded, has_false_quotes, line })
    }
}

impl Iterator for Parameters<'_> {
    type Item = Result<Parameter, Mistake>;

    fn next(&mut self) -> Option<Self::Item> {
        let parameter = match self.eat(';') {
            _ if self.rest.trim().is_empty() => return None,
            true => Err((self.line(), "text follows the `;` that ends the command".into())),
            false => self.parameter(),
        };
        if parameter.is_err() {
            self.rest = "";
        }
        Some(parameter)
    }
}
