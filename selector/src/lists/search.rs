//! Looking a value up, with the answer that the same list would give if it were written out.

use trommel_message::internal::trim_blanks_end;

use super::list::{Entries, List, ListType, number_hash, text_hash};
use crate::Truth;
use crate::error::Evaluated;
use crate::eval::Env;
use crate::value::cast::text_like;
use crate::value::compare::{Comparison, compare};
use crate::value::{Rules, Value};

impl List {
    /// SQL92 can write no list of numbers, so such a list follows ESQL's rules in both dialects.
    #[inline]
    pub(crate) fn rules(&self, of_dialect: Rules) -> Rules {
        if self.list_type() == ListType::Character { of_dialect } else { Rules::Casting }
    }

    /// `value` is not NULL, and under strict rules it is text.
    #[inline]
    pub(crate) fn holds(&self, rules: Rules, value: &Value<'_>, env: &Env<'_>) -> Evaluated<Truth> {
        let entries = &*self.0;
        env.work_on_bytes(value.size())?;
        match (value.as_text(), entries.list_type) {
            (Some(text), ListType::Character) => {
                let is_it = |&at: &u32| match rules {
                    Rules::Strict => entries.text(at) == text,
                    Rules::Casting => trim_blanks_end(entries.text(at)) == trim_blanks_end(text),
                };
                Ok(entries.by_text.find(text_hash(text), is_it).is_some().into())
            }
            (Some(text), _) => entries.holds_other(&text_like(text, &Value::Integer(0), env)?, env),
            (None, _) => entries.holds_other(value, env),
        }
    }
}

impl Entries {
    /// Where no hash can tell, it goes through the entries. That mostly fails at once.
    fn holds_other(&self, value: &Value<'_>, env: &Env<'_>) -> Evaluated<Truth> {
        let equals =
            |at: u32| compare(Rules::Casting, Comparison::Equal, value, &self.literal(at), env);
        let has_hash =
            value.is_number() && !(self.has_long_numbers && matches!(value, Value::Float(_)));
        let is_it = |&at: &u32| equals(at).is_ok_and(Truth::is_true);
        if has_hash && self.by_number.find(number_hash(value), is_it).is_some() {
            return Ok(Truth::True);
        }
        let (first, mut result) = (if has_hash { self.first_word } else { Some(0) }, Truth::False);
        for at in first.into_iter().flat_map(|first| self.from(first)) {
            env.work(1)?;
            result = result.join(equals(at)?, Truth::True);
            if result.is_true() {
                break;
            }
        }
        Ok(result)
    }
}
