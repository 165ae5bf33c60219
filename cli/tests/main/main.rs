//! Tests that run the built command.

mod bench;
mod check;
mod diff;
mod eval;
mod explain;
mod grep;
mod hub;
mod inputs;
mod manual;
mod matching;
mod models;
mod packaging;
mod report;
mod run;
mod state;
mod support;
mod test;
