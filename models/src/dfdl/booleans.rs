//! Reading a boolean, in text or in binary.

use super::numbers::{ByteOrder, byte_order};
use super::properties::Properties;
use crate::error::Loaded;
use crate::number;

pub(super) enum BooleanForm {
    /// The words for false, and those for true.
    Text { words: [Vec<String>; 2], ignores_case: bool },
    /// Without a number for true, any but that for false is.
    Binary { no: i128, yes: Option<i128>, order: ByteOrder },
}

impl BooleanForm {
    pub fn new(properties: &Properties<'_>) -> Loaded<BooleanForm> {
        if properties.is_text()? {
            let words = |name| properties.get(name)?.texts();
            let words = [words("textBooleanFalseRep")?, words("textBooleanTrueRep")?];
            return Ok(BooleanForm::Text { words, ignores_case: properties.is_yes("ignoreCase")? });
        }
        let yes = Some(properties.get("binaryBooleanTrueRep")?).filter(|it| !it.text.is_empty());
        Ok(BooleanForm::Binary {
            no: properties.get("binaryBooleanFalseRep")?.number()?,
            yes: yes.map(|setting| setting.number()).transpose()?,
            order: byte_order(properties)?,
        })
    }

    /// `bytes` are UTF-8 for text. `encoding` is the message's.
    pub fn read(&self, bytes: &[u8], encoding: i32) -> Option<bool> {
        match self {
            BooleanForm::Text { words, ignores_case } => {
                let text = str::from_utf8(bytes).ok()?;
                let is_it = |word: &String| super::text::is_same(word, text, *ignores_case);
                [true, false].into_iter().find(|&truth| words[usize::from(truth)].iter().any(is_it))
            }
            BooleanForm::Binary { no, yes, order } => {
                let found = number::binary(bytes, order.is_little_endian(encoding), false)?;
                (found == *no || yes.is_none_or(|yes| yes == found)).then_some(found != *no)
            }
        }
    }
}
