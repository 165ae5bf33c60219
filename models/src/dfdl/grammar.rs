//! A compiled schema. Every reference is written out, so each element has one place in it.

use trommel_message::internal::Charset;
use trommel_message::internal::model::Span;

use super::literal::Literal;
use super::numbers::{NumberForm, NumberType};

pub(super) struct Grammar {
    pub root: Term,
    /// A node's tag is its element's place here.
    pub elements: Vec<Named>,
    /// Of elements.
    pub depth: usize,
}

pub(super) struct Named {
    pub name: String,
    pub span: Span,
    pub namespace: String,
    pub parent: Option<u32>,
    pub repeats: bool,
    /// `None` for a complex element.
    pub is_number: Option<bool>,
}

pub(super) struct Term {
    pub framing: Framing,
    pub discriminator: Option<Test>,
    /// How many terms are around it.
    pub depth: usize,
    /// The element that it is, or is in.
    pub tag: u32,
    pub body: Body,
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
    pub leading_skip: usize,
    pub trailing_skip: usize,
    pub alignment: usize,
    pub initiator: Option<Delimiter>,
    pub terminator: Option<Delimiter>,
    pub may_lack_final_terminator: bool,
}

pub(super) struct Delimiter {
    pub text: DelimiterText,
    pub ignores_case: bool,
    pub encoding: Encoding,
}

pub(super) enum DelimiterText {
    OneOf(Vec<Literal>),
    ValueOf(Reference),
}

pub(super) struct Sequence {
    pub separator: Option<Separator>,
    pub has_initiated_content: bool,
    pub terms: Vec<Term>,
}

pub(super) struct Separator {
    pub delimiter: Delimiter,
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
    ValueOf(Reference),
}

pub(super) enum Length {
    Bytes(Count),
    Characters(Count),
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
    pub escape: Option<Escape>,
    /// What a required element is when it is empty.
    pub default: Option<String>,
}

pub(super) enum ValueForm {
    Text,
    Bytes,
    Number(NumberType, NumberForm),
}

pub(super) struct Padding {
    pub character: Literal,
    pub on_left: bool,
    pub on_right: bool,
}

pub(super) struct Escape {
    /// The escape character, or the start of a block.
    pub start: Literal,
    /// Only a block has one.
    pub end: Option<Literal>,
    /// Makes text of the escape character, or of the block's end.
    pub of_escape: Option<Literal>,
}

/// An earlier element: the one inside the current occurrence of `within`.
#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub target: u32,
    pub within: u32,
}

pub(super) enum Test {
    Constant(bool),
    /// `is_known_before` says that the element comes before the term that is tested.
    Equals {
        reference: Reference,
        literal: String,
        is_known_before: bool,
    },
}

impl Delimited {
    pub const BOTH: Delimited = Delimited { initiator: true, terminator: true };
}

impl Simple {
    /// Whether its bytes are characters.
    pub fn is_text(&self) -> bool {
        matches!(
            self.value,
            ValueForm::Text
                | ValueForm::Number(_, NumberForm::Standard(_) | NumberForm::Zoned { .. })
        )
    }
}
