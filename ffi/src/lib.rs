#![doc = include_str!("../README.md")]
#![allow(unsafe_code, reason = "this crate is the boundary with C")]
#![allow(non_camel_case_types, non_snake_case, reason = "items have their C names")]

// The header follows this order. The blank lines keep rustfmt from sorting it.
mod version;

mod boundary;
mod sized;
mod status;
mod text;

mod error;

mod mqmd;

mod message;
mod message_properties;
mod message_xi;
mod reader;

mod options;
mod scratch;
mod selector;
mod set;
mod warnings;

mod engine;
mod engine_options;

mod counters;

mod outcome;
mod outcome_routes;
mod publish;

mod subscribe;
mod subscription;

mod provider;
mod topic_object;

mod command;
mod proxy;

mod priority;
mod queues;
mod worker;

mod exchange;

mod callback;
mod log;
