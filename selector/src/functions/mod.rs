//! The built-in functions of ESQL. Adding one takes a line in a table and a function beside it.

mod datetime;
mod numeric;
mod string;

use std::borrow::Cow;
use std::fmt;

use crate::error::{Evaluated, Fault};
use crate::eval::Env;
use crate::expr::Class;
use crate::value::cast::text_to_number;
use crate::value::decimal::Rounding;
use crate::value::{StringKind, Value};

pub(crate) const MOST_ARGUMENTS: usize = 4;

/// One place for an argument.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    /// What introduces it: a keyword, a comma or nothing.
    pub lead: &'static str,
    pub is_optional: bool,
    /// If there are any, the argument is one of these words, passed as text.
    pub words: &'static [&'static str],
}

impl Slot {
    const fn after(lead: &'static str) -> Slot {
        Slot { lead, is_optional: false, words: &[] }
    }

    const fn optional(self) -> Slot {
        Slot { is_optional: true, ..self }
    }

    const fn one_of(self, words: &'static [&'static str]) -> Slot {
        Slot { words, ..self }
    }
}

const FIRST: Slot = Slot::after("");
const NEXT: Slot = Slot::after(",");

#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// No parentheses, as `CURRENT_DATE`.
    Bare,
    Slots(&'static [Slot]),
    /// Two or more arguments, taken two at a time.
    Fold,
}

const ONE: Form = Form::Slots(&[FIRST]);
const TWO: Form = Form::Slots(&[FIRST, NEXT]);

type Body = for<'v> fn(&mut Arguments<'v, '_>) -> Evaluated<Value<'v>>;

/// The body never sees NULL: a NULL argument makes the result NULL.
pub(crate) struct Function {
    pub name: &'static str,
    pub form: Form,
    pub returns: Class,
    pub body: Body,
}

const fn function(name: &'static str, form: Form, returns: Class, body: Body) -> Function {
    Function { name, form, returns, body }
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Functions of one name are told apart by the keyword before their second argument.
pub(crate) fn all() -> impl Iterator<Item = &'static Function> + Clone {
    string::FUNCTIONS.iter().chain(numeric::FUNCTIONS).chain(datetime::FUNCTIONS)
}

/// The arguments of one call, by slot.
pub(crate) struct Arguments<'v, 'c> {
    pub values: [Option<Value<'v>>; MOST_ARGUMENTS],
    pub name: &'static str,
    pub env: &'c Env<'v>,
}

impl<'v> Arguments<'v, '_> {
    fn has(&self, slot: usize) -> bool {
        self.values[slot].is_some()
    }

    fn take(&mut self, slot: usize) -> Value<'v> {
        self.values[slot].take().unwrap_or(Value::Null)
    }

    fn wrong<T>(&self, wanted: &str, found: &Value<'_>) -> Evaluated<T> {
        Err(Fault::wrong_type(format!("{} takes {wanted}, not {}", self.name, found.type_name())))
    }

    fn refuse<T>(&self, cause: &str) -> Evaluated<T> {
        Err(Fault::other(format!("{} {cause}", self.name)))
    }

    fn string(&mut self, slot: usize) -> Evaluated<(StringKind, Cow<'v, [u8]>)> {
        match self.take(slot) {
            Value::String(kind, bytes) => Ok((kind, bytes)),
            other => self.wrong("CHARACTER, BLOB or BIT", &other),
        }
    }

    /// Empty if the slot is.
    fn string_of(&mut self, kind: StringKind, slot: usize) -> Evaluated<Cow<'v, [u8]>> {
        match self.take(slot) {
            Value::Null => Ok(Cow::Borrowed(&[])),
            Value::String(found, bytes) if found == kind => Ok(bytes),
            other => self.wrong(crate::value::Type::String(kind).name(), &other),
        }
    }

    fn number(&mut self, slot: usize) -> Evaluated<Value<'v>> {
        match self.take(slot) {
            Value::String(StringKind::Character, text) => text_to_number(&text),
            number if number.is_number() => Ok(number),
            other => self.wrong("a number", &other),
        }
    }

    fn float(&mut self, slot: usize) -> Evaluated<f64> {
        Ok(self.number(slot)?.as_float().unwrap_or(f64::NAN))
    }

    /// A DECIMAL without a fraction counts, since that is what sums and JSON's `2.0` give.
    fn integer(&mut self, slot: usize) -> Evaluated<i64> {
        let number = self.number(slot)?;
        let whole = match number {
            Value::Integer(number) => Some(number),
            Value::Decimal(number) => number
                .to_i64(Rounding::Floor)
                .filter(|&floor| Some(floor) == number.to_i64(Rounding::Ceiling)),
            _ => None,
        };
        whole.map_or_else(|| self.wrong("an INTEGER", &number), Ok)
    }

    fn optional_integer(&mut self, slot: usize) -> Evaluated<Option<i64>> {
        self.has(slot).then(|| self.integer(slot)).transpose()
    }

    /// Which of `words` the slot holds.
    fn word(&self, slot: usize, words: &[&'static str]) -> Option<&'static str> {
        let text = self.values[slot].as_ref()?.as_text()?;
        words.iter().copied().find(|word| word.as_bytes() == text)
    }
}
