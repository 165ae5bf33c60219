//! Tests that run the built command.

mod bench;
mod check;
mod eval;
mod explain;
mod manual;
mod matching;
mod models;
mod packaging;
mod run;
mod support;
mod test;
