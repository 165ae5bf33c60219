//! A parser of the host's own, which builds the tree call by call.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use trommel_message::ContentError;
use trommel_message::internal::model::{
    Encoded, Form, ModelInput, ModelReader, Span, Stored, Writer,
};
use trommel_message::internal::{Escaped, Quoted, Scalar, TextType};

use crate::Model;
use crate::reader::{Compiled, Read, broken, check_depth};

type Parse = dyn Fn(&Body<'_>, &mut Builder<'_, '_>) -> Result<(), ParseError> + Send + Sync;

/// A function that turns a body into a tree, for a model of [`Kind::Host`](crate::Kind::Host).
///
/// It runs at most once for each message, and only if a selector mentions the body. Any thread that
/// matches messages may run it.
///
/// ```
/// use trommel_models::{Kind, Model, ParseError, Parser, Value};
///
/// let mut model = Model::new("pairs", Kind::Host);
/// model.parser = Some(Parser::new(|body, tree| {
///     let text = str::from_utf8(body.bytes()).map_err(|at| ParseError::new(at.valid_up_to(), "not UTF-8"))?;
///     tree.open("Pairs")?;
///     for (name, value) in text.split(';').filter_map(|pair| pair.split_once('=')) {
///         tree.field(name, Value::Text(value))?;
///     }
///     tree.close()
/// }));
/// let models = trommel_models::compile([&model])?; // Now `Body.Pairs.qty > 3` can be asked.
/// # Ok::<(), trommel_models::ModelError>(())
/// ```
#[derive(Clone)]
pub struct Parser(Arc<AssertUnwindSafe<Box<Parse>>>);

impl Parser {
    /// A parser that calls `parse`. An error makes the body a content error.
    pub fn new(
        parse: impl Fn(&Body<'_>, &mut Builder<'_, '_>) -> Result<(), ParseError>
        + Send
        + Sync
        + 'static,
    ) -> Parser {
        Parser(Arc::new(AssertUnwindSafe(Box::new(parse))))
    }
}

impl fmt::Debug for Parser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Parser")
    }
}

/// All parsers hash alike, so that a configuration's hash is the same in every process.
impl Hash for Parser {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// What a [`Parser`] is given.
#[derive(Debug)]
pub struct Body<'a> {
    bytes: &'a [u8],
    form: Form,
}

impl<'a> Body<'a> {
    /// The body after any headers, inflated if the model says so. It is never empty.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The model's, or else the body's.
    pub fn ccsid(&self) -> i32 {
        self.form.ccsid
    }

    /// Likewise.
    pub fn encoding(&self) -> i32 {
        self.form.encoding
    }
}

/// Why a [`Parser`] gives up.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct ParseError(ContentError);

impl ParseError {
    /// The body is broken at this byte. `cause` is logged, so it should quote no content.
    pub fn new(offset: usize, cause: &str) -> ParseError {
        ParseError(broken(offset, &Escaped(cause).to_string()))
    }
}

/// The value of a field.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// NULL.
    Null,
    /// A BOOLEAN.
    Boolean(bool),
    /// An INTEGER.
    Integer(i64),
    /// A FLOAT.
    Float(f64),
    /// A CHARACTER.
    Text(&'a str),
    /// A BLOB.
    Bytes(&'a [u8]),
    /// A DECIMAL, such as `-12.50`. Text that CAST would refuse makes the field bad.
    Decimal(&'a str),
    /// A DATE, such as `2024-02-29`. Likewise.
    Date(&'a str),
    /// A TIMESTAMP, such as `2024-02-29 13:05:00`. Likewise.
    Timestamp(&'a str),
    /// A bad field, which fails only the selectors that read it.
    Bad,
}

/// By tag, what an encoded field is cast to. Other tags are bad fields.
const TYPES: [TextType; 3] = [TextType::Decimal, TextType::Date, TextType::Timestamp];

/// Builds what stands under `Body`, in document order. Names and values are copied, unless they lie
/// in the body.
///
/// Once a call has failed, all further ones do, and the body is a content error.
pub struct Builder<'b, 'w> {
    out: &'b mut Writer<'w>,
    open: &'b mut Vec<usize>,
    most_depth: usize,
    failure: Option<ContentError>,
}

impl Builder<'_, '_> {
    /// Starts a group. What follows is in it, until [`close`](Builder::close).
    pub fn open(&mut self, name: &str) -> Result<(), ParseError> {
        self.step(|tree| {
            let name = tree.name(name)?;
            tree.open.push(tree.out.add_group(name, 0)? as usize);
            Ok(())
        })
    }

    /// Ends the innermost group.
    pub fn close(&mut self) -> Result<(), ParseError> {
        self.step(|tree| {
            let group =
                tree.open.pop().ok_or_else(|| misuse("closes a group, but none is open"))?;
            tree.out.close(group as u32);
            Ok(())
        })
    }

    /// Adds a field. Repeats are fields or groups of one name.
    pub fn field(&mut self, name: &str, value: Value<'_>) -> Result<(), ParseError> {
        self.step(|tree| {
            let (name, out) = (tree.name(name)?, &mut *tree.out);
            let mut encoded =
                |tag, text: &str| Read::Ok((tag, Stored::encoded(out.span(text.as_bytes())?)));
            let (tag, stored) = match value {
                Value::Decimal(text) => encoded(0, text)?,
                Value::Date(text) => encoded(1, text)?,
                Value::Timestamp(text) => encoded(2, text)?,
                Value::Bad => encoded(TYPES.len() as u32, "")?,
                Value::Null => (0, Stored::NULL),
                Value::Boolean(value) => (0, out.store(Scalar::Boolean(value))?),
                Value::Integer(value) => (0, out.store(Scalar::Integer(value))?),
                Value::Float(value) => (0, out.store(Scalar::Float(value))?),
                Value::Text(text) => (0, out.store(Scalar::Text(text.as_bytes()))?),
                Value::Bytes(bytes) => (0, out.store(Scalar::Bytes(bytes))?),
            };
            out.add(name, tag, stored).map(drop)
        })
    }

    /// Fails the body, whatever the parser goes on to do.
    #[doc(hidden)]
    pub fn fail(&mut self, cause: ParseError) {
        self.failure.get_or_insert(cause.0);
    }

    /// As [`fail`](Builder::fail), for a call that was made wrongly.
    #[doc(hidden)]
    pub fn refuse(&mut self, cause: &str) {
        self.failure.get_or_insert_with(|| misuse(&format!("makes a wrong call: {cause}")));
    }

    fn name(&mut self, name: &str) -> Read<Span> {
        check_depth(self.open.len() + 1, self.most_depth)?;
        if name.is_empty() {
            return Err(misuse("gives an empty name"));
        }
        self.out.span(name.as_bytes())
    }

    fn step(&mut self, step: impl FnOnce(&mut Self) -> Read) -> Result<(), ParseError> {
        if self.failure.is_none() {
            self.failure = step(self).err();
        }
        self.failure.clone().map_or(Ok(()), |cause| Err(ParseError(cause)))
    }
}

impl fmt::Debug for Builder<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("failure", &self.failure).finish_non_exhaustive()
    }
}

#[cold]
fn misuse(what: &str) -> ContentError {
    ContentError::broken_body(format!("the host's parser {what}"))
}

struct Hosted {
    model: String,
    parser: Option<Parser>,
}

pub(crate) fn compile(model: &Model) -> Compiled {
    let reader = Hosted { model: model.name.clone(), parser: model.parser.clone() };
    Compiled { root: None, reader: Box::new(reader) }
}

impl ModelReader for Hosted {
    fn takes_text(&self, _: &Form) -> bool {
        false
    }

    fn read(&self, out: &mut Writer<'_>, input: ModelInput<'_>) -> Read {
        let Some(Parser(parse)) = &self.parser else {
            let name = Quoted(&self.model);
            return Err(ContentError::broken_body(format!(
                "this program has given no parser for {name}"
            )));
        };
        let (body, open) = (Body { bytes: out.source, form: input.form }, &mut input.work.numbers);
        open.clear();
        let mut tree = Builder { out, open, most_depth: input.depth, failure: None };
        let parsed = (parse.0)(&body, &mut tree);
        match tree.failure.or(parsed.err().map(|cause| cause.0)) {
            Some(cause) => Err(cause),
            None if !tree.open.is_empty() => Err(misuse("leaves a group open")),
            None => Ok(()),
        }
    }

    fn value<'a>(&self, field: Encoded<'a>) -> Scalar<'a> {
        match TYPES.get(field.tag as usize) {
            Some(&to) => field.typed(to, field.bytes),
            None => field.bad("is bad, by the host's parser"),
        }
    }
}
