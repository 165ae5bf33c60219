//! Rules as an ini file.

use trommel_definitions::internal::{Place, error};
use trommel_message::Reason;
use trommel_message::internal::{Quoted, decode_text_file};

use crate::keys::{Given, Value, unquoted};
use crate::rule::check_source;
use crate::{Error, Rule};

/// Reads a rule from each `[SOURCE]` section. Keys before the first are defaults for all.
///
/// Keys take any letter case, and switches `Y`, `yes`, `true` and their opposites. The text is
/// UTF-8 or UTF-16, with any line ends. `#` and `;` start comments.
///
/// ```
/// use trommel_replication::{Flag, Rule, read_ini};
///
/// let rules = read_ini("[REPLIES]\nTargetQueues = AUDIT\nclearrocoa = yes ; counted once")?;
/// assert_eq!(rules, [Rule::new("REPLIES", ["AUDIT"]).flags([Flag::ClearRoCoa])]);
/// # Ok::<(), trommel_replication::Error>(())
/// ```
pub fn read_ini(file: impl AsRef<[u8]>) -> Result<Vec<Rule>, Error> {
    Rule::read_ini_at(file.as_ref(), &Place::default())
}

impl Rule {
    #[doc(hidden)]
    pub fn read_ini_at(bytes: &[u8], file: &Place) -> Result<Vec<Rule>, Error> {
        let refuse =
            |line: usize, text: &str| file.on_line(line).mark(error(Reason::OPTIONS_ERROR, text));
        let text = decode_text_file(bytes).map_err(|cause| refuse(cause.line(), cause.text()))?;
        let defaults = Rule::blank().at(file.clone());
        let mut reader = IniReader { defaults, rules: Vec::new(), given: Given::default() };
        for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
            reader.read(number, line).map_err(|text| refuse(number, &text))?;
        }
        match reader.first_default_line() {
            None => Ok(reader.rules),
            Some(line) => Err(refuse(line, "these settings have no `[SOURCE.QUEUE]` section")),
        }
    }
}

struct IniReader {
    /// Its line is that of the first default.
    defaults: Rule,
    rules: Vec<Rule>,
    given: Given,
}

impl IniReader {
    /// `None` once there is a section.
    fn first_default_line(&self) -> Option<usize> {
        self.defaults.line().filter(|_| self.rules.is_empty())
    }

    fn read(&mut self, number: usize, line: &str) -> Result<(), String> {
        // Files that were joined have byte order marks inside, and DOS editors end with Ctrl-Z.
        let line =
            line.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{FEFF}' | '\x1A'));
        if line.is_empty() || line.starts_with(['#', ';', '*']) {
            return Ok(());
        }
        if let Some(heading) = line.strip_prefix('[') {
            return self.start_section(number, heading);
        }
        let (word, value) =
            line.split_once('=').ok_or("expected `Key = value` or `[SOURCE.QUEUE]`")?;
        let key = self.given.add(word.trim_end())?;
        if key.is_source() {
            return Err("the source is the name of the section, as in `[ORDERS.*]`".into());
        }
        let rule = self.rules.last_mut().unwrap_or(&mut self.defaults);
        rule.origin.place.line.get_or_insert(number);
        let (value, comment) = value.split_at(without_comment(value).len());
        if key.is_list_of_queues() && looks_like_queue(comment) {
            return Err(format!(
                "{} is read as a comment; put a comma between names, or a blank after a comment's `;`",
                Quoted(comment)
            ));
        }
        let value = value.trim();
        if key.excludes_queues() {
            rule.origin.excluded_queues = Some(number);
        }
        if key.is_selector() {
            rule.origin.selector = Some(number);
            // `"my-flag"` is a selector that names one property, not one in quotes.
            let is_quoted = value.starts_with('"') && value.contains([' ', '=', '<', '>']);
            return key.set(rule, Value::Text(if is_quoted { unquoted(value) } else { value }));
        }
        key.set(rule, Value::Text(unquoted(value)))
    }

    fn start_section(&mut self, number: usize, heading: &str) -> Result<(), String> {
        let (source, rest) = heading.split_once(']').ok_or("the section's name lacks its `]`")?;
        if !(rest.is_empty() || rest.trim_start().starts_with(['#', ';'])) {
            return Err("only a comment can follow the section's name".into());
        }
        let mut rule = Rule { source: unquoted(source).to_owned(), ..self.defaults.clone() };
        check_source(&rule.source)?;
        rule.origin.place.line = Some(number);
        self.rules.push(rule);
        self.given = Given::default();
        Ok(())
    }
}

/// As in `PAY.X ;PAY.HR`.
fn looks_like_queue(comment: &str) -> bool {
    let name = comment.strip_prefix(';').unwrap_or_default();
    name.contains('.') && !name.ends_with('.') && !name.contains(char::is_whitespace)
}

/// A comment starts after a blank and outside quotes, so that `A#1` and `'a ;b'` stay whole.
fn without_comment(value: &str) -> &str {
    let (mut quote, mut follows_blank) = (None, false);
    for (at, c) in value.char_indices() {
        match (quote, c) {
            (None, '#' | ';') if follows_blank => return &value[..at],
            (None, '\'' | '"') if value[at + 1..].contains(c) => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            _ => {}
        }
        follows_blank = c.is_whitespace();
    }
    value
}
