//! The texts that define a model.

use std::hash::{Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use quick_xml::events::Event;
use roxmltree::{Document, Node};
use trommel_message::internal::{Quoted, decode_text_file, line_and_column};

use crate::error::Loaded;
use crate::{Model, ModelError};

pub(crate) struct Schema {
    pub text: String,
    /// `None` for a model's own `text`.
    pub file: Option<PathBuf>,
    /// Where the paths in it start.
    pub folder: PathBuf,
}

impl Schema {
    const MOST_BYTES: u64 = 32 << 20;
    const DEEPEST_XML: usize = 1000;

    /// What is read goes into `hasher`.
    pub fn of(model: &Model, hasher: &mut impl Hasher) -> Loaded<Option<Schema>> {
        let folder = &model.folder.0;
        let inline = |text: &String| Schema {
            text: text.trim_start_matches('\u{FEFF}').to_owned(),
            file: None,
            folder: folder.clone(),
        };
        let read = model.file.as_ref().map(|file| Schema::read(&folder.join(file), hasher));
        Ok(read.transpose()?.or_else(|| model.text.as_ref().map(inline)))
    }

    pub fn read(path: &Path, hasher: &mut impl Hasher) -> Loaded<Schema> {
        let (mut bytes, shown) = (Vec::new(), path.to_string_lossy());
        std::fs::File::open(path)
            .and_then(|file| file.take(Schema::MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| ModelError::new(format!("cannot read {}: {cause}", Quoted(&shown))))?;
        if bytes.len() as u64 > Schema::MOST_BYTES {
            return Err(ModelError::new(format!("{} has more than 32 MiB", Quoted(&shown))));
        }
        let text = decode_text_file(&bytes)
            .map_err(|cause| ModelError::at(cause.line(), cause.text()).in_file(Some(path)))?;
        text.hash(hasher);
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        Ok(Schema { text, file: Some(path.to_owned()), folder })
    }

    pub fn error(&self, line: usize, text: impl Into<String>) -> ModelError {
        ModelError::at(line, text).in_file(self.file.as_deref())
    }

    pub fn error_at(&self, node: Node<'_, '_>, text: impl Into<String>) -> ModelError {
        self.error(self.line_of(node.range().start), text)
    }

    pub fn line_of(&self, offset: usize) -> usize {
        line_and_column(self.text.as_bytes(), offset).0
    }

    pub fn xml(&self) -> Loaded<Document<'_>> {
        // roxmltree recurses, and has no limit of its own.
        let (mut scan, mut depth) = (quick_xml::Reader::from_str(&self.text), 0_usize);
        loop {
            let cause = match scan.read_event() {
                Ok(Event::Eof) => break,
                Ok(Event::Start(_)) if depth == Schema::DEEPEST_XML => {
                    format!("its elements nest more than {depth} deep")
                }
                Ok(event) => {
                    depth += usize::from(matches!(event, Event::Start(_)));
                    depth = depth.saturating_sub(matches!(event, Event::End(_)).into());
                    continue;
                }
                Err(cause) => format!("it is not well-formed XML: {cause}"),
            };
            return Err(self.error(self.line_of(scan.buffer_position() as usize), cause));
        }
        Document::parse(&self.text).map_err(|cause| {
            self.error(cause.pos().row as usize, format!("it is not well-formed XML: {cause}"))
        })
    }
}
