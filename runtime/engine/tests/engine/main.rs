//! The engine, driven with scripted results and virtual time.

mod bench;
mod budgets;
mod children;
mod crashes;
mod forks;
mod gates;
mod lineage;
mod prompts;
mod questions;
mod resume;
mod routing;
mod tools;
mod trouble;
