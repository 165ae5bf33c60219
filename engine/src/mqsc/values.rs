//! Reading the value of a keyword.

use trommel_message::internal::{Quoted, decode_hex, did_you_mean};

use super::syntax::{Mistake, Parameter};

impl Parameter {
    /// Bytes outside UTF-8 have become U+FFFD. They matter only in a value that is used.
    pub fn text(&self) -> Result<&str, Mistake> {
        match self.raw_text()? {
            text if text.contains(char::REPLACEMENT_CHARACTER) => {
                Err(self.mistake("has a value that is not UTF-8; save the file as UTF-8"))
            }
            text => Ok(text),
        }
    }

    pub fn raw_text(&self) -> Result<&str, Mistake> {
        match self.values.as_deref() {
            Some([value]) => Ok(value),
            Some([]) => Ok(""),
            Some(_) if self.has_false_quotes => Err(self.false_quotes()),
            Some(_) => Err(self.mistake("takes one value; put it between quotes")),
            None => Err(self.mistake("needs a value in parentheses")),
        }
    }

    pub fn mistake(&self, cause: &str) -> Mistake {
        (self.line, format!("{} {cause}", Quoted(&self.keyword)))
    }

    pub fn false_quotes(&self) -> Mistake {
        self.mistake("has curly or double quotes, which become part of its value; write straight single ones (')")
    }

    /// A blank name is unset.
    pub fn name(&self) -> Result<Option<String>, Mistake> {
        Ok(Some(self.text()?.trim().to_owned()).filter(|name| !name.is_empty()))
    }

    /// Blanks in a text that has anything else are significant.
    pub fn unless_blank(&self) -> Result<Option<String>, Mistake> {
        let text = self.text()?;
        Ok((!text.trim().is_empty()).then(|| text.to_owned()))
    }

    /// Hexadecimal digits. Zeros are unset.
    pub fn digits(&self, most_bytes: usize) -> Result<Option<String>, Mistake> {
        let digits = self.text()?.trim();
        if digits.bytes().all(|digit| digit == b'0') {
            return Ok(None);
        }
        match decode_hex(digits.as_bytes()).filter(|bytes| bytes.len() <= most_bytes) {
            Some(_) => Ok(Some(digits.to_owned())),
            None => Err(self.mistake(&format!("takes at most {most_bytes} bytes in hexadecimal"))),
        }
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Mistake> {
        let given = self.text()?.trim();
        let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(given));
        found.map(|choice| choice.1).ok_or_else(|| {
            let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
            let hint = did_you_mean(given, &names);
            self.mistake(&format!("takes {}, not {}{hint}", names.join(", "), Quoted(given)))
        })
    }

    /// As [`choice`](Parameter::choice), with `ASPARENT` for `None`.
    pub fn inherited<T: Copy>(&self, choices: &[(&str, T)]) -> Result<Option<T>, Mistake> {
        let own = choices.iter().map(|&(name, value)| (name, Some(value)));
        self.choice(&[("ASPARENT", None)].into_iter().chain(own).collect::<Vec<_>>())
    }

    /// `CAPEXPRY`'s value, which is `text`. `None` is inherited, and -1 no limit.
    pub fn cap(&self, text: &str) -> Result<Option<i32>, Mistake> {
        match text.trim().to_ascii_uppercase().as_str() {
            "ASPARENT" | "" => Ok(None),
            "NOLIMIT" => Ok(Some(-1)),
            number => match number.parse() {
                Ok(tenths @ 1..=999_999_999) => Ok(Some(tenths)),
                _ => Err(self.mistake("takes a cap of ASPARENT, NOLIMIT or tenths of a second")),
            },
        }
    }

    /// A number from 0 to 9, or else one of the words.
    pub fn digit_or<T: Copy>(&self, digit: fn(u8) -> T, words: &[(&str, T)]) -> Result<T, Mistake> {
        let digits = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"].into_iter().zip(0..);
        let digits = digits.map(|(name, value)| (name, digit(value)));
        self.choice(&words.iter().copied().chain(digits).collect::<Vec<_>>())
    }
}
