//! Tests of the whole crate, in one binary.

mod charsets;
mod descriptor;
mod fast_paths;
mod files;
mod folders;
mod gzip;
mod headers;
mod json;
mod limits;
mod memory;
mod plain;
mod rivals;
mod samples;
mod support;
mod xml;
mod xml_model;
