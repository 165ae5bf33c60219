//! The fields whose first line has parts, such as a date and an amount.

use trommel_message::internal::model::Encoded;
use trommel_message::internal::{Scalar, TextType};

use super::{Name, Tag};
use crate::reader::{days, small_number};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    /// YYMMDD.
    Date,
    /// YYYYMMDD.
    LongDate,
    /// MMDD, blanks or nothing.
    EntryDate,
    /// `C` or `D`.
    Mark,
    OptionalMark,
    /// Also with `R` for a reversal, or `E` for an expected entry.
    EntryMark,
    FundsCode,
    Currency,
    /// The currency and the amount, which an `N` before them makes negative.
    SignedCurrency,
    SignedAmount,
    Amount,
    /// Banks leave the comma out of these.
    EntryAmount,
    Count,
    /// With a slash after it.
    PriceType,
    TransactionType,
    Reference,
    BankReference,
    /// `:QUAL//`, which every field that has it gives as children anyway.
    Qualifier,
}

use Part::*;

/// Each layout with its tags.
#[rustfmt::skip]
pub(super) const LAYOUTS: [(&str, &[Part]); 10] = [
    ("32A 32C 32D 33A 33C 33D", &[Date, Currency, Amount]),
    ("32B 33B 34B 71F 71G", &[Currency, Amount]),
    ("34F", &[Currency, OptionalMark, Amount]),
    ("19", &[Amount]),
    ("19A 19B", &[Qualifier, SignedCurrency, SignedAmount]),
    ("90B", &[Qualifier, PriceType, Currency, Amount]),
    ("90C 90D", &[Count, Currency, EntryAmount]),
    ("98A", &[Qualifier, LongDate]),
    ("60F 60M 62F 62M 64 65", &[Mark, Date, Currency, EntryAmount]),
    ("61", &[
        Date, EntryDate, EntryMark, FundsCode, EntryAmount, TransactionType, Reference,
        BankReference,
    ]),
];

impl Part {
    /// The child that it gives, and how that is read.
    #[inline]
    pub fn child(self) -> Option<(Name, Tag)> {
        Some(match self {
            Date | LongDate => (Name::Date, Tag::Date),
            Amount | EntryAmount | SignedAmount => (Name::Amount, Tag::Amount),
            Count => (Name::Count, Tag::Count),
            EntryDate => (Name::EntryDate, Tag::Text),
            Mark | OptionalMark | EntryMark => (Name::Mark, Tag::Text),
            FundsCode => (Name::FundsCode, Tag::Text),
            Currency | SignedCurrency => (Name::Currency, Tag::Text),
            PriceType => (Name::Type, Tag::Text),
            TransactionType => (Name::TransactionType, Tag::Text),
            Reference => (Name::Reference, Tag::Text),
            BankReference => (Name::BankReference, Tag::Text),
            Qualifier => return None,
        })
    }

    /// Where its value starts and ends if `text` starts with it, and where the next part starts.
    /// A date need only be digits, so that 30 February does not take the amount with it.
    #[inline]
    pub fn measure(self, text: &[u8]) -> Option<[usize; 3]> {
        let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let has_capitals =
            |count| text.get(..count).is_some_and(|it| it.iter().all(u8::is_ascii_uppercase));
        let length = match (self, text) {
            (Date, _) if digits(text) >= 6 => 6,
            (LongDate, _) if digits(text) >= 8 => 8,
            (EntryDate, [b' ', b' ', b' ', b' ', ..]) => return Some([0, 0, 4]),
            (EntryDate, _) if digits(text) >= 4 => 4,
            (Mark | OptionalMark | EntryMark, [b'C' | b'D', ..]) => 1,
            (EntryMark, [b'R' | b'E', b'C' | b'D', ..]) => 2,
            (FundsCode, [b'A'..=b'Z', ..]) => 1,
            (EntryDate | OptionalMark | FundsCode, _) | (BankReference, []) => 0,
            (SignedCurrency, [b'N', ..]) if has_capitals(4) => return Some([1, 4, 4]),
            (Currency | SignedCurrency, _) if has_capitals(3) => 3,
            (Amount | SignedAmount | EntryAmount, [b'0'..=b'9', ..]) => match digits(text) {
                whole if text.get(whole) == Some(&b',') => whole + 1 + digits(&text[whole + 1..]),
                whole => {
                    (self == EntryAmount && text.get(whole) != Some(&b'.')).then_some(whole)?
                }
            },
            (Count, [b'0'..=b'9', ..]) => digits(text),
            (PriceType, [_, _, _, _, b'/', ..]) if has_capitals(4) => return Some([0, 4, 5]),
            (TransactionType, _) if text.get(..4)?.is_ascii() => 4,
            (Reference, _) => text.windows(2).position(|two| two == b"//").unwrap_or(text.len()),
            (BankReference, _) => return Some([2, text.len(), text.len()]),
            (Qualifier, [b':', _, _, _, _, b'/', b'/', ..]) => 7,
            _ => return None,
        };
        Some([0, length, length])
    }
}

/// A year of two digits is in 1980 to 2079.
fn date(text: &[u8]) -> Option<i64> {
    let number = small_number(text)?;
    let year = match number / 10_000 {
        year if text.len() > 6 => year,
        year => year + if year < 80 { 2000 } else { 1900 },
    };
    days(year, number / 100 % 100, number % 100)
}

pub(super) fn value(field: Encoded<'_>) -> Scalar<'_> {
    let is = |tag: Tag| field.tag == tag as u32;
    if is(Tag::Date) {
        date(field.bytes).map_or(field.bad("is no day of the calendar"), Scalar::Date)
    } else if is(Tag::Count) {
        field.typed(TextType::Integer, field.bytes)
    } else if is(Tag::Amount) || is(Tag::NegativeAmount) {
        let text = field.kept(|text| {
            text.extend(is(Tag::NegativeAmount).then_some(b'-'));
            text.extend(field.bytes.iter().map(|&byte| if byte == b',' { b'.' } else { byte }));
            Some(())
        });
        field.typed(TextType::Decimal, text.unwrap_or_default())
    } else {
        field.bad("does not have the layout of its tag")
    }
}
