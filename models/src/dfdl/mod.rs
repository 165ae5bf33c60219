//! A subset of DFDL 1.0.
//!
//! Loading: `documents` reads a schema's files, and `layers` and `properties` say what applies to
//! each part. `compile` turns that into a `grammar`, with `simple` for values and `statements` for
//! what is computed. All that is outside the subset is refused there.
//!
//! Reading: `parse` follows the grammar, with `occurrences` for repeats and separators, `element` for
//! one element's content, `bits` for places within a byte, and `text` and `escapes` for delimited
//! text. `state` holds the variables.

mod bits;
mod booleans;
mod calendars;
mod compile;
mod documents;
mod element;
mod escapes;
mod expression;
mod failure;
mod grammar;
mod layers;
mod literal;
mod number_forms;
mod numbers;
mod occurrences;
mod parse;
mod properties;
mod simple;
mod state;
mod statements;
mod text;

use std::hash::Hasher;

use self::documents::Documents;
use crate::Model;
use crate::error::Loaded;
use crate::reader::{Compiled, Names};
use crate::schema::Schema;

pub(crate) fn compile(
    model: &Model,
    schema: Schema,
    names: &mut Names,
    hasher: &mut impl Hasher,
) -> Loaded<Compiled> {
    let files = documents::gather(schema, hasher)?;
    let trees = files.iter().map(|file| file.schema.xml()).collect::<Loaded<Vec<_>>>()?;
    let documents = Documents::new(&files, &trees)?;
    let (grammar, root) = compile::grammar(&documents, model.root.as_deref(), names)?;
    Ok(Compiled { root: Some(root), reader: Box::new(grammar) })
}
