//! COBOL records, by their copybook.
//!
//! `source` gives the words, `entry` their clauses, and `record` the items of one record. `read`
//! and `framing` divide a body into records, `walk` finds a record's items without looking at their
//! bytes, and `value` decodes those that are read.

mod condition;
mod entry;
mod framing;
mod picture;
mod read;
mod record;
mod source;
mod value;
mod walk;

use self::read::Copybook;
use self::record::Record;
use crate::Model;
use crate::error::Loaded;
use crate::reader::{Compiled, Names};

pub(crate) fn compile(model: &Model, text: &str, names: &mut Names) -> Loaded<Compiled> {
    let source = source::CopybookText::read(text, model.source_format)?;
    let entries = entry::entries(&source.tokens).map_err(|cause| source.with_advice(cause))?;
    let record = Record::new(model, &entries, names)?;
    let mut root = record.outline()?;
    root.repeats |= model.repeat.unwrap_or(false);
    Ok(Compiled { root: Some(root), reader: Box::new(Copybook::new(model, record)) })
}
