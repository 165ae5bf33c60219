//! A verb, a kind of object or a keyword that is not known.

use trommel_definitions::internal::{Place, warning};
use trommel_message::internal::{did_you_mean, is_one_slip_from};

use super::syntax::Parameter;
use crate::Warning;

pub(super) struct Unknown<'u> {
    pub code: &'static str,
    pub word: &'u Parameter,
    /// What it is not, such as "a command".
    pub role: &'u str,
    /// The words that change a delivery, and the others.
    pub known: [&'u [&'u str]; 2],
}

impl Unknown<'_> {
    /// A newer queue manager may dump what is not known here. But dumps are edited too, and none
    /// has a word that is one keystroke away from one that matters.
    pub fn finding(&self, is_in_dump: bool, file: &Place) -> Warning {
        let (keyword, [used, others]) = (&self.word.keyword, self.known);
        let hint = match used.iter().find(|it| keyword.strip_suffix('S') == Some(it)) {
            _ if keyword.starts_with(['#', '/', '-']) => "; a comment starts with `*`".into(),
            Some(singular) => format!("; did you mean `{singular}`?"),
            None => did_you_mean(keyword, used.iter().chain(others)),
        };
        let is_slip = used.iter().any(|known| is_one_slip_from(keyword, known));
        let is_ignored = is_in_dump && !is_slip;
        let effect = if is_ignored { " and is ignored" } else { "" };
        let (line, text) = self.word.mistake(&format!("is not {}{effect}{hint}", self.role));
        let found = warning(self.code, text, &file.on_line(line));
        if is_ignored { found } else { found.into_fault() }
    }
}
