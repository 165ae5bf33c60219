//! The operators and functions, with the types that they take and give.

use std::cmp::Ordering;

use super::Type;
use crate::dfdl::numbers::NumberType;
use crate::number::Number;

#[derive(Clone, Copy)]
pub(super) enum Function {
    /// Of any number of arguments. It stops at the first that has this value.
    AnyIs(bool),
    If,
    Not,
    Compare(Comparison),
    Arithmetic(Arithmetic),
    /// A number may be held to a type's range.
    Cast(Type, Option<NumberType>),
    Concat,
    Search(fn(&[u8], &[u8]) -> bool),
    Substring,
    Before,
    After,
    Length,
    Case {
        is_upper: bool,
    },
}

pub(super) type Comparison = fn(Ordering) -> bool;

/// `None` for an overflow, or a division by zero.
pub(super) type Arithmetic = fn(Number, Number) -> Option<Number>;

/// Longer spellings come before their starts.
pub(super) const COMPARISONS: [([&str; 2], Comparison); 6] = [
    (["eq", "="], Ordering::is_eq),
    (["ne", "!="], Ordering::is_ne),
    (["le", "<="], Ordering::is_le),
    (["ge", ">="], Ordering::is_ge),
    (["lt", "<"], Ordering::is_lt),
    (["gt", ">"], Ordering::is_gt),
];

pub(super) const SUMS: &[(&str, Arithmetic)] = &[
    ("+", |a, b| aligned(a, b, i128::checked_add)),
    ("-", |a, b| aligned(a, b, i128::checked_sub)),
];

pub(super) const PRODUCTS: &[(&str, Arithmetic)] = &[
    ("*", |a, b| {
        let (digits, places) = (a.digits.checked_mul(b.digits)?, a.places.checked_add(b.places)?);
        Some(Number { digits, places })
    }),
    ("div", |a, b| {
        const PLACES: i32 = 12;
        let a = Number { places: a.places.checked_sub(PLACES)?, ..a };
        Some(Number { places: PLACES, ..aligned(a, b, i128::checked_div)? })
    }),
    ("idiv", |a, b| Some(Number { places: 0, ..aligned(a, b, i128::checked_div)? })),
    ("mod", |a, b| aligned(a, b, i128::checked_rem)),
];

fn aligned(a: Number, b: Number, combine: fn(i128, i128) -> Option<i128>) -> Option<Number> {
    let places = a.places.max(b.places);
    Some(Number { digits: combine(a.with_places(places)?, b.with_places(places)?)?, places })
}

/// With the types of its arguments and of its result, by its name and its number of arguments.
pub(super) fn named(name: &str, count: usize) -> Option<(Function, &'static [Type], Type)> {
    use Type::{Boolean, Number, Text};
    let search = |test| (Function::Search(test), &[Text, Text][..], Boolean);
    Some(match (name, count) {
        ("not", 1) => (Function::Not, &[Boolean], Boolean),
        ("contains", 2) => search(|text, part| memchr::memmem::find(text, part).is_some()),
        ("starts-with", 2) => search(<[u8]>::starts_with),
        ("ends-with", 2) => search(<[u8]>::ends_with),
        ("substring", 2 | 3) => (Function::Substring, &[Text, Number, Number], Text),
        ("substring-before", 2) => (Function::Before, &[Text, Text], Text),
        ("substring-after", 2) => (Function::After, &[Text, Text], Text),
        ("string-length", 1) => (Function::Length, &[Text], Number),
        ("upper-case", 1) => (Function::Case { is_upper: true }, &[Text], Text),
        ("lower-case", 1) => (Function::Case { is_upper: false }, &[Text], Text),
        _ => return None,
    })
}
