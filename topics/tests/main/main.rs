//! Tests of `trommel-topics` as its users call it.

mod commands;
mod deliveries;
mod filtering;
mod hosts;
mod life_cycle;
mod matching;
mod network_model;
mod objects;
mod proxies;
mod retained;
mod support;
