#![doc = include_str!("../README.md")]
#![allow(unsafe_code, reason = "this crate is the boundary with C")]
#![allow(non_camel_case_types, non_snake_case, reason = "items have their C names")]

// The header follows this order. The blank lines keep rustfmt from sorting it.
mod version;

mod boundary;

mod message;

mod scratch;

mod selector;

mod engine;

mod models;

mod outcome;

mod topics;

mod routing;

mod log;
