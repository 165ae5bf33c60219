//! Rules as an ini file.

use trommel_message::internal::decode_text_file;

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
    let text =
        decode_text_file(file.as_ref()).map_err(|cause| Error::new(cause.line(), cause.text()))?;
    let mut reader = Reader { defaults: Rule::blank(), rules: Vec::new(), given: Given::default() };
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        reader.read(number, line).map_err(|text| Error::new(number, text))?;
    }
    match reader.first_default_line() {
        Some(line) => Err(Error::new(line, "these settings have no `[SOURCE.QUEUE]` section")),
        None => Ok(reader.rules),
    }
}

struct Reader {
    /// Its `lines.section` is the line of the first default.
    defaults: Rule,
    rules: Vec<Rule>,
    given: Given,
}

impl Reader {
    /// `None` once there is a section.
    fn first_default_line(&self) -> Option<usize> {
        self.defaults.lines.section.filter(|_| self.rules.is_empty())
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
        rule.lines.section.get_or_insert(number);
        let value = without_comment(value).trim();
        if key.is_selector() {
            rule.lines.selector = Some(number);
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
        rule.lines.section = Some(number);
        self.rules.push(rule);
        self.given = Given::default();
        Ok(())
    }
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
