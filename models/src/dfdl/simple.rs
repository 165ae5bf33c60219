//! From a simple element's type and properties to the way its value is read.

use super::booleans::BooleanForm;
use super::calendars::{Calendar, CalendarType};
use super::compile::Compiler;
use super::documents::{Global, Part};
use super::expression::Type;
use super::grammar::{Count, Escape, Length, Padding, Simple, Units, ValueForm};
use super::number_forms::number_form;
use super::numbers::{NumberForm, NumberType};
use super::properties::{Properties, Setting};
use crate::error::Loaded;
use crate::number::Number;

#[derive(Clone, Copy)]
pub(super) enum SimpleType {
    Text,
    Bytes,
    /// With its size in binary, if it has one.
    Number(NumberType, Option<usize>),
    Boolean,
    Calendar(CalendarType),
}

impl SimpleType {
    pub fn named(name: &str) -> Option<SimpleType> {
        let integer =
            |least, most, size| SimpleType::Number(NumberType::Integer { least, most }, size);
        let signed =
            |size: usize| integer(-(1 << (8 * size - 1)), (1 << (8 * size - 1)) - 1, Some(size));
        let unsigned = |size: usize| integer(0, (1 << (8 * size)) - 1, Some(size));
        Some(match name {
            "string" => SimpleType::Text,
            "hexBinary" => SimpleType::Bytes,
            "boolean" => SimpleType::Boolean,
            "date" => SimpleType::Calendar(CalendarType::Date),
            "time" => SimpleType::Calendar(CalendarType::Time),
            "dateTime" => SimpleType::Calendar(CalendarType::Timestamp),
            "byte" => signed(1),
            "short" => signed(2),
            "int" => signed(4),
            "long" => signed(8),
            "unsignedByte" => unsigned(1),
            "unsignedShort" => unsigned(2),
            "unsignedInt" => unsigned(4),
            "unsignedLong" => unsigned(8),
            "integer" => integer(i128::MIN, i128::MAX, None),
            "nonNegativeInteger" => integer(0, i128::MAX, None),
            "decimal" => SimpleType::Number(NumberType::Decimal { is_signed: true }, None),
            "float" => SimpleType::Number(NumberType::Float { most: f32::MAX.into() }, Some(4)),
            "double" => SimpleType::Number(NumberType::Float { most: f64::MAX }, Some(8)),
            _ => return None,
        })
    }

    /// `None` if expressions cannot read it.
    pub fn in_expressions(self) -> Option<Type> {
        match self {
            SimpleType::Text => Some(Type::Text),
            SimpleType::Bytes => Some(Type::Bytes),
            SimpleType::Number(..) => Some(Type::Number),
            SimpleType::Boolean => Some(Type::Boolean),
            SimpleType::Calendar(_) => None,
        }
    }

    pub fn range(self) -> Option<NumberType> {
        if let SimpleType::Number(range, _) = self { Some(range) } else { None }
    }

    /// In binary, if it has one.
    fn size(self) -> Option<usize> {
        match self {
            SimpleType::Number(_, size) => size,
            other => matches!(other, SimpleType::Boolean).then_some(4),
        }
    }

    pub fn type_name(self) -> &'static str {
        match self {
            SimpleType::Text => "CHARACTER",
            SimpleType::Bytes => "BLOB",
            SimpleType::Boolean => "BOOLEAN",
            SimpleType::Number(NumberType::Integer { .. }, _) => "INTEGER",
            SimpleType::Number(NumberType::Decimal { .. }, _) => "DECIMAL",
            SimpleType::Number(NumberType::Float { .. }, _) => "FLOAT",
            SimpleType::Calendar(kind) => ["DATE", "TIME", "TIMESTAMP"][kind as usize],
        }
    }

    /// What `alignment = "implicit"` means for it, in bits.
    pub fn alignment(self, form: &ValueForm) -> u64 {
        8 * self.size().filter(|_| form.is_binary()).unwrap_or(1) as u64
    }

    fn form(self, properties: &Properties<'_>) -> Loaded<ValueForm> {
        Ok(match self {
            SimpleType::Text => ValueForm::Text,
            SimpleType::Bytes => ValueForm::Bytes,
            SimpleType::Boolean => ValueForm::Boolean(Box::new(BooleanForm::new(properties)?)),
            SimpleType::Calendar(kind) => {
                ValueForm::Calendar(Box::new(Calendar::new(kind, properties)?))
            }
            SimpleType::Number(mut number_type, _) => {
                if let NumberType::Decimal { is_signed } = &mut number_type {
                    *is_signed = properties.is_yes("decimalSigned")?;
                }
                ValueForm::Number(number_type, number_form(number_type, properties)?)
            }
        })
    }

    /// Makes an implicit `length` explicit, and refuses one that does not fit.
    fn check_length(
        self,
        form: &ValueForm,
        length: &mut Length,
        properties: &Properties<'_>,
    ) -> Loaded<()> {
        let (is_binary, size) = (form.is_binary(), self.size());
        let is_float = matches!(form, ValueForm::Number(_, NumberForm::Float { .. }));
        let (name, cause) = match (&*length, size.filter(|_| is_binary)) {
            (Length::Implicit, Some(size)) => {
                *length = Length::Counted(Count::Constant(size), Units::Bytes);
                return Ok(());
            }
            (Length::Implicit, _) => {
                ("lengthKind", "is supported for complex and binary elements only")
            }
            (Length::Delimited, _) if is_binary => ("lengthKind", "does not fit a binary number"),
            (Length::Counted(_, Units::Characters), _) if !form.is_text() => {
                ("lengthUnits", "does not fit a binary element")
            }
            (Length::Counted(_, Units::Bits), _) if !is_binary => {
                ("lengthUnits", "is supported for binary numbers and booleans only")
            }
            (&Length::Counted(Count::Constant(count), units), _) if is_binary => {
                let bits = count.saturating_mul(if units == Units::Bits { 1 } else { 8 });
                let most = 8 * size.unwrap_or(16);
                if (1..=most).contains(&bits) && (!is_float || bits == most) {
                    return Ok(());
                }
                ("length", "does not fit the element's type")
            }
            _ => return Ok(()),
        };
        Err(properties.get(name)?.error(cause))
    }
}

impl<'d> Compiler<'_, 'd> {
    /// `tag` is its element.
    pub fn simple(
        &mut self,
        (simple, declaration): (SimpleType, Part<'d>),
        properties: &Properties<'d>,
        length: &mut Length,
        tag: u32,
    ) -> Loaded<Simple> {
        let value = simple.form(properties)?;
        simple.check_length(&value, length, properties)?;
        self.is_text.get_or_insert(value.is_text());
        let (mut padding, mut escape, mut point) = (None, None, None);
        if value.is_text() {
            properties.require("textBidi", "no")?;
            padding = padding_of(simple, properties)?;
            let scheme = properties.get("escapeSchemeRef")?;
            if matches!(length, Length::Delimited) && !scheme.text.is_empty() {
                escape = Some(Box::new(self.escape(scheme, tag)?));
            }
        }
        if let ValueForm::Number(_, NumberForm::Standard(_)) = value {
            let setting =
                Some(properties.get("textStandardDecimalSeparator")?).filter(Setting::is_computed);
            point = setting.map(|setting| self.computed(setting, tag)).transpose()?.flatten();
        }
        let default = declaration.attribute("default").or(declaration.attribute("fixed"));
        let default =
            default.filter(|_| !matches!(length, Length::Counted(Count::Constant(1..), _)));
        let default = match (simple, default.map(str::trim)) {
            (SimpleType::Text, _) | (_, None) => default,
            (SimpleType::Number(..), Some(text)) if Number::parse(text.as_bytes()).is_some() => {
                Some(text)
            }
            (SimpleType::Boolean, Some(text @ ("true" | "false" | "1" | "0"))) => Some(text),
            (SimpleType::Bytes, _) if !matches!(length, Length::Delimited) => None,
            _ => return Err(declaration.error("this `default` is not supported")),
        };
        Ok(Simple { value, padding, escape, default: default.map(str::to_owned), point })
    }

    fn escape(&mut self, reference: Setting<'d>, tag: u32) -> Loaded<Escape> {
        let scheme = self.documents.get(Global::EscapeScheme, reference.text, reference.part)?;
        let scheme = self.layers.of_escape_scheme(scheme)?;
        let mut required = |name: &str| {
            let setting = scheme.get(name)?;
            self.computed(setting, tag)?.ok_or_else(|| setting.error("is empty"))
        };
        scheme.require("escapeCharacterPolicy", "all")?;
        let is_block = scheme
            .get("escapeKind")?
            .choice(&[("escapeCharacter", false), ("escapeBlock", true)])?;
        Ok(Escape {
            start: required(if is_block { "escapeBlockStart" } else { "escapeCharacter" })?,
            end: is_block.then(|| required("escapeBlockEnd")).transpose()?,
            of_escape: scheme
                .find("escapeEscapeCharacter")
                .map(|it| self.computed(it, tag))
                .transpose()?
                .flatten(),
        })
    }
}

fn padding_of(simple: SimpleType, properties: &Properties<'_>) -> Loaded<Option<Padding>> {
    if !properties.get("textTrimKind")?.choice(&[("none", false), ("padChar", true)])? {
        return Ok(None);
    }
    let [justification, character] = match simple {
        SimpleType::Number(..) => ["textNumberJustification", "textNumberPadCharacter"],
        SimpleType::Boolean => ["textBooleanJustification", "textBooleanPadCharacter"],
        SimpleType::Calendar(_) => ["textCalendarJustification", "textCalendarPadCharacter"],
        _ => ["textStringJustification", "textStringPadCharacter"],
    };
    let sides = [("left", (false, true)), ("right", (true, false)), ("center", (true, true))];
    let ((on_left, on_right), setting) =
        (properties.get(justification)?.choice(&sides)?, properties.get(character)?);
    let character = setting.literal()?.filter(|pieces| pieces.len() == 1);
    let character = character.ok_or_else(|| setting.error("is not one character"))?;
    Ok(Some(Padding { character, on_left, on_right }))
}
