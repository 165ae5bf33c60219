//! The models crate as its users see it.

mod cases;
mod choosing;
mod copybooks;
mod dfdl;
mod host;
mod limits;
mod properties;
mod records;
mod support;
mod texts;
