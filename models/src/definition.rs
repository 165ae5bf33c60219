//! A `[[model]]` table.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use trommel_message::Gzip;
use trommel_message::internal::Charset;

use crate::error::Loaded;
use crate::{ModelError, Parser};

/// What reads a model's bodies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// Records that a COBOL copybook describes.
    Copybook,
    /// CSV and its like.
    Delimited,
    /// SWIFT MT messages and statement files.
    SwiftMt,
    /// FIX in tag=value form.
    Fix,
    /// What a DFDL schema describes.
    Dfdl,
    /// The host's own [`Parser`].
    Host,
}

/// As `kind` spells it.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["copybook", "delimited", "swift-mt", "fix", "dfdl", "host"][*self as usize])
    }
}

/// How a copybook's lines are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SourceFormat {
    /// Only columns 7 to 72 count.
    Fixed,
    /// The whole line counts.
    Free,
}

/// What a zoned or packed field is that holds only spaces, low-values or high-values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BlankNumbers {
    /// NULL.
    #[default]
    Null,
    /// Zero.
    Zero,
    /// A bad field.
    Error,
}

/// What a column's text is cast to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are ESQL's types")]
pub enum ColumnType {
    #[default]
    Character,
    Integer,
    Decimal,
    Float,
    Boolean,
    Date,
    Timestamp,
}

/// A column of delimited text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as {name = \"qty\"}")]
#[non_exhaustive]
pub struct Column {
    /// If it is empty, the column is `field1`, `field2` and so on, by its position.
    pub name: String,
    /// The key `type`.
    #[serde(rename = "type")]
    pub column_type: ColumnType,
}

impl Column {
    /// A column with this name and type.
    pub fn new(name: &str, column_type: ColumnType) -> Column {
        Column { name: name.to_owned(), column_type }
    }
}

/// What a message's `mcd` folder must hold to choose a model. `None` is anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as {set = \"BANK\"}")]
#[non_exhaustive]
pub struct Mcd {
    /// `mcd.Set`.
    pub set: Option<String>,
    /// `mcd.Type`, without any namespace. The key `type`.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// `mcd.Fmt`.
    pub fmt: Option<String>,
}

macro_rules! model {
    ($($(#[$meta:meta])* $key:ident: $type:ty $(, $($kind:ident)|+)?;)*) => {
        /// A model's definition. The fields are the keys of a `[[model]]` table, and `None` or an
        /// empty list leaves a key out. A key of another kind is an error.
        #[derive(Clone, Debug, Hash, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table with `name` and `kind`")]
        #[non_exhaustive]
        pub struct Model {
            /// By which a message can choose it.
            pub name: String,
            /// What reads its bodies.
            pub kind: Kind,
            $($(#[$meta])* #[serde(default)] pub $key: $type,)*
            /// For [`Kind::Host`].
            #[serde(skip)]
            pub parser: Option<Parser>,
            #[serde(skip)]
            pub(crate) folder: Folder,
        }

        impl Model {
            /// A model with no further keys.
            pub fn new(name: &str, kind: Kind) -> Model {
                let (name, folder) = (name.to_owned(), Folder::default());
                Model { name, kind, $($key: Default::default(),)* parser: None, folder }
            }

            /// The first key that is set, and that its kind does not take.
            fn foreign_key(&self) -> Option<&'static str> {
                $($(if self.$key != <$type>::default() && !matches!(self.kind, $(Kind::$kind)|+) {
                    return Some(stringify!($key));
                })?)*
                (self.parser.is_some() && self.kind != Kind::Host).then_some("parser")
            }
        }
    };
}

model! {
    /// A copybook, a DFDL schema or a QuickFIX dictionary.
    file: Option<PathBuf>, Copybook | Dfdl | Fix;
    /// The same, instead of a file.
    text: Option<String>, Copybook | Dfdl | Fix;
    /// Which record or element of the schema is the body, or the name for the tree's root.
    root: Option<String>, Copybook | Dfdl | Delimited;
    /// Overrides the body's.
    ccsid: Option<i32>;
    /// Overrides the body's. It is written as in the MQMD.
    encoding: Option<i32>;
    /// When a body is inflated: by default never for a copybook, DFDL or a host's parser.
    gzip: Option<Gzip>;
    /// Overrides the limit of this name.
    max_inflated_bytes: Option<usize>;
    /// Chooses it for a message whose `mcd.Msd` is `mrm` or `dfdl`.
    mcd: Option<Mcd>;
    /// Choose it by the message's topic. They may hold `+` and `#`.
    topics: Vec<String>;
    /// Choose it by the message's queue. They may hold `*` and `?`.
    queues: Vec<String>;
    /// Choose it by the body's Format, likewise.
    formats: Vec<String>;
    /// Only bodies that start so, in their own code page, choose it. Alone, it chooses too.
    starts_with: Option<String>;

    /// By default it is told from the copybook.
    source_format: Option<SourceFormat>, Copybook;
    /// By default NULL.
    blank_numbers: Option<BlankNumbers>, Copybook;
    /// Whether binary fields other than COMP-5 are big-endian, whatever the encoding.
    comp_big_endian: Option<bool>, Copybook;
    /// Whether a record may end early.
    allow_short: Option<bool>, Copybook;
    /// Whether anything may follow a record.
    allow_long: Option<bool>, Copybook;
    /// Whether a body is any number of records.
    repeat: Option<bool>, Copybook;
    /// Whether each record stands on a line. By default it is told from the body.
    lines: Option<bool>, Copybook;

    /// By default a comma.
    separator: Option<String>, Delimited;
    /// By default a double quote. Empty for none.
    quote: Option<String>, Delimited;
    /// Whether the first row names the columns.
    header: Option<bool>, Delimited;
    /// Whether spaces around values are dropped.
    trim: Option<bool>, Delimited;
    /// By default a point.
    decimal_separator: Option<String>, Delimited;
    /// In order or, with a header, by name.
    columns: Vec<Column>, Delimited;

    /// Whether BodyLength and CheckSum are checked.
    verify: Option<bool>, Fix;
}

/// Where a model's paths start. It does not change what the model means.
#[derive(Clone, Debug, Default)]
pub(crate) struct Folder(pub PathBuf);

impl std::hash::Hash for Folder {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

impl Model {
    /// Makes `file`, and what a `text` includes, relative to this folder and not the current one.
    #[must_use]
    pub fn relative_to(self, folder: impl AsRef<Path>) -> Model {
        Model { folder: Folder(folder.as_ref().to_owned()), ..self }
    }

    /// Whether nothing but `starts_with` chooses it.
    pub(crate) fn goes_by_start(&self) -> bool {
        let patterns = [&self.topics, &self.queues, &self.formats];
        self.starts_with.is_some() && self.mcd.is_none() && patterns.iter().all(|it| it.is_empty())
    }

    pub(crate) fn check_keys(&self) -> Loaded<()> {
        let has_schema = self.file.is_some() || self.text.is_some();
        let cause = if self.name.is_empty() {
            "its `name` is empty".to_owned()
        } else if let Some(key) = self.foreign_key() {
            format!("`{key}` is no key of the kind `{}`", self.kind)
        } else if self.file.is_some() && self.text.is_some() {
            "give `file` or `text`, not both".to_owned()
        } else if !has_schema && matches!(self.kind, Kind::Copybook | Kind::Dfdl) {
            format!("the kind `{}` needs a `file` or a `text`", self.kind)
        } else if self.root.as_deref() == Some("") {
            "`root` is empty".to_owned()
        } else if self.starts_with.as_deref() == Some("") {
            "`starts_with` is empty".to_owned()
        } else if let Some(ccsid) = self.ccsid.filter(|&ccsid| Charset::of(ccsid, 0).is_none()) {
            format!("CCSID {ccsid} is not supported")
        } else if self.encoding.is_some_and(|encoding| !is_encoding(encoding)) {
            "`encoding` is no MQ encoding; 273 is big-endian, 546 little-endian and 785 z/OS".into()
        } else {
            return Ok(());
        };
        Err(ModelError::new(cause))
    }
}

/// One hex digit each for floats, packed decimals and integers.
fn is_encoding(encoding: i32) -> bool {
    (0..0x400).contains(&encoding) && encoding & 0xF <= 2 && encoding & 0xF0 <= 0x20
}
