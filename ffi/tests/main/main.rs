//! Compiles C and C++ programs against the header and the built library, and runs them.

mod abi;
mod api;
mod arguments;
mod handler;
mod header;
mod programs;
mod support;
