//! A subset of DFDL 1.0.
//!
//! `documents` loads a schema's files and `properties` says what applies to each part. `compile`,
//! `simple` and `expression` turn that into a `grammar`, refusing all that is outside the subset.
//! `parse` follows the grammar, with `occurrences` for repeats and separators, `element` for one
//! element's content, `text` for delimiters and escapes, and `numbers` for values.

mod compile;
mod documents;
mod element;
mod expression;
mod failure;
mod grammar;
mod literal;
mod numbers;
mod occurrences;
mod parse;
mod properties;
mod simple;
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
