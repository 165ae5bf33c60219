//! A compiled schema. Every reference is written out, so each element has one place in it.

use ahash::AHashMap;
use trommel_message::internal::Charset;
use trommel_message::internal::model::Span;

use super::booleans::BooleanForm;
use super::calendars::Calendar;
use super::expression::Expression;
use super::literal::{Literal, Pattern, Piece};
use super::numbers::{NumberForm, NumberType};
use super::simple::SimpleType;

pub(super) struct Grammar {
    pub root: Term,
    /// A node's tag is its element's place here.
    pub elements: Vec<Named>,
    /// Of elements.
    pub depth: usize,
    /// Of its constant patterns.
    pub pieces: Vec<Piece>,
    pub variables: usize,
    pub defaults: Vec<Assignment>,
    /// Whether its first value is text, so that an editor may have saved its bodies.
    pub is_text: bool,
}

pub(super) struct Named {
    pub name: String,
    pub span: Span,
    pub namespace: String,
    pub parent: Option<u32>,
    /// By their names.
    pub children: AHashMap<String, Vec<u32>>,
    pub repeats: bool,
    /// `None` for a complex element.
    pub simple: Option<SimpleType>,
}

pub(super) struct Term {
    pub framing: Framing,
    pub statements: Option<Box<Statements>>,
    /// How many terms are around it.
    pub depth: usize,
    /// The element that it is, or is in.
    pub tag: u32,
    pub body: Body,
}

#[derive(Default)]
pub(super) struct Statements {
    /// For an element they come after it is read, and for a group before.
    pub assignments: Vec<Assignment>,
    /// Each with what it says when it fails.
    pub asserts: Vec<(Expression, String)>,
    pub discriminator: Option<Discriminator>,
}

pub(super) struct Assignment {
    pub variable: usize,
    pub value: Expression,
}

pub(super) struct Discriminator {
    pub test: Expression,
    /// Whether it reads only what comes before its term.
    pub is_known_before: bool,
    pub is_constant: bool,
}

pub(super) enum Body {
    Element(Box<Element>),
    Sequence(Sequence),
    Choice(Choice),
}

/// `None` stands for the message's.
pub(super) type Encoding = Option<Charset>;

pub(super) struct Framing {
    pub encoding: Encoding,
    /// These three are in bits.
    pub leading_skip: u64,
    pub trailing_skip: u64,
    pub alignment: u64,
    pub initiator: Option<Box<Delimiter>>,
    pub terminator: Option<Box<Delimiter>>,
    pub may_lack_final_terminator: bool,
}

pub(super) struct Delimiter {
    pub text: Computed,
    pub ignores_case: bool,
    pub encoding: Encoding,
}

pub(super) enum Computed {
    Constant(Pattern),
    By(Box<Expression>),
}

pub(super) struct Sequence {
    pub separator: Option<Separator>,
    pub has_initiated_content: bool,
    pub terms: Vec<Term>,
}

pub(super) struct Separator {
    pub delimiter: Box<Delimiter>,
    pub position: Position,
    pub suppression: Suppression,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    Prefix,
    Infix,
    Postfix,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Suppression {
    Never,
    TrailingEmpty,
    TrailingEmptyStrict,
    AnyEmpty,
}

pub(super) struct Choice {
    pub length: Option<usize>,
    pub has_initiated_content: bool,
    pub branches: Vec<Term>,
}

pub(super) struct Element {
    pub occurs: Occurs,
    pub length: Length,
    pub nil: Option<Nil>,
    /// The delimiters that an empty value has.
    pub empty: Delimited,
    pub content: Content,
}

/// Which of its two delimiters an element has.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Delimited {
    pub initiator: bool,
    pub terminator: bool,
}

pub(super) enum Occurs {
    Counted(Count),
    Implicit {
        least: usize,
        most: usize,
    },
    /// As many as parse. The first `least` of them count even if they are empty.
    Parsed {
        least: usize,
    },
}

pub(super) enum Count {
    Constant(usize),
    ValueOf(Box<Expression>),
    /// A number that stands before the content, and whether that counts itself.
    Prefix(Box<Term>, bool),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Units {
    Bits,
    Bytes,
    Characters,
}

pub(super) enum Length {
    Counted(Count, Units),
    Delimited,
    /// That of its members.
    Implicit,
}

pub(super) struct Nil {
    pub values: Vec<Literal>,
    /// Whether the one value is a character that fills the field.
    pub is_fill: bool,
    pub ignores_case: bool,
    pub delimited: Delimited,
}

pub(super) enum Content {
    Complex(Term),
    Simple(Simple),
}

pub(super) struct Simple {
    pub value: ValueForm,
    pub padding: Option<Padding>,
    pub escape: Option<Box<Escape>>,
    /// What a required element is when it is empty.
    pub default: Option<String>,
    /// A number's decimal separator, if the data gives it.
    pub point: Option<Computed>,
}

pub(super) enum ValueForm {
    Text,
    Bytes,
    Number(NumberType, NumberForm),
    Boolean(Box<BooleanForm>),
    Calendar(Box<Calendar>),
}

pub(super) struct Padding {
    pub character: Literal,
    pub on_left: bool,
    pub on_right: bool,
}

pub(super) struct Escape {
    /// The escape character, or the start of a block.
    pub start: Computed,
    /// Only a block has one.
    pub end: Option<Computed>,
    /// Makes text of the escape character, or of the block's end.
    pub of_escape: Option<Computed>,
}

impl Delimited {
    pub const BOTH: Delimited = Delimited { initiator: true, terminator: true };
}

impl ValueForm {
    /// Whether its bytes are characters.
    pub fn is_text(&self) -> bool {
        match self {
            ValueForm::Text => true,
            ValueForm::Bytes => false,
            ValueForm::Number(_, form) => {
                matches!(form, NumberForm::Standard(_) | NumberForm::Zoned { .. })
            }
            ValueForm::Boolean(form) => matches!(**form, BooleanForm::Text { .. }),
            ValueForm::Calendar(calendar) => calendar.packing.is_none(),
        }
    }

    /// Whether any byte may be part of it, so that no delimiter can end it.
    pub fn is_binary(&self) -> bool {
        match self {
            ValueForm::Number(_, form) => {
                matches!(form, NumberForm::Binary { .. } | NumberForm::Float { .. })
            }
            ValueForm::Boolean(_) => !self.is_text(),
            _ => false,
        }
    }
}
