//! Colour for the words by which people scan the output.

use anstream::{AutoStream, ColorChoice, stream::RawStream};
use anstyle::{AnsiColor, Style};

const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const BOLD: Style = Style::new().bold();

const FIRST_WORDS: [(&str, Style); 12] = [
    ("error:", RED.bold()),
    ("warning:", YELLOW.bold()),
    ("verdict:", BOLD),
    ("true", GREEN),
    ("false", RED),
    ("unknown", YELLOW),
    ("error", RED),
    ("content-error", RED),
    ("eval-error", RED),
    ("gains", GREEN),
    ("loses", RED),
    ("changes", YELLOW),
];

/// They follow the quoted name of a definition.
const ANSWERS: [(&str, Style); 3] = [("yes,", GREEN), ("no,", RED), ("no answer,", YELLOW)];

/// On a terminal, unless `NO_COLOR` or the like says otherwise.
pub fn is_wanted(stream: &impl RawStream) -> bool {
    AutoStream::choice(stream) != ColorChoice::Never
}

pub fn painted(line: &str) -> String {
    let indent = line.len() - line.trim_start().len();
    let first = line[indent..].split(' ').next().unwrap_or("");
    let at_start = FIRST_WORDS.iter().find(|(word, _)| *word == first).map(|it| (indent, it));
    let answer = || {
        let at = line.find("`: ")? + "`: ".len();
        Some((at, ANSWERS.iter().find(|(word, _)| line[at..].starts_with(word))?))
    };
    match at_start.or_else(answer) {
        Some((at, (word, style))) => {
            format!("{}{style}{word}{style:#}{}", &line[..at], &line[at + word.len()..])
        }
        None => line.to_owned(),
    }
}
