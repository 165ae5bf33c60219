//! The models crate as its users see it.

mod cases;
mod choosing;
mod copybooks;
mod dfdl;
mod dfdl_expressions;
mod dfdl_industries;
mod host;
mod limits;
mod properties;
mod records;
mod saved;
mod support;
mod texts;
