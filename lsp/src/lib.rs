//! The language server.
//!
//! `server` speaks the protocol and hands each message to the `worker`, which owns the `workspace`.
//! `model` says what a workflow's names and keys mean, and `features` turns that into answers.
//!
//! Invariants: messages take effect in the order in which they were sent. Every diagnostic and fix
//! is the compiler's own. The user's files change only through edits that the editor applies. No
//! other crate knows the protocol's types.

mod document;
mod features;
mod model;
mod output;
mod position;
mod proofs;
mod rule_pages;
mod server;
mod worker;
mod workspace;

pub use server::serve_stdio;
