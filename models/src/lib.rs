#![doc = include_str!("../README.md")]

mod copybook;
mod definition;
mod delimited;
mod dfdl;
mod error;
mod fix;
mod host;
mod number;
mod reader;
mod schema;
mod set;
mod swift;

pub use definition::{BlankNumbers, Column, ColumnType, Kind, Mcd, Model, SourceFormat};
pub use error::ModelError;
pub use host::{Body, Builder, ParseError, Parser, Value};
pub use set::compile;
pub use trommel_message::{Gzip, Models};
