//! Workflows to and from other formats.
//!
//! [`picture`] draws a workflow, [`dot`] reads and writes Graphviz files, and [`bundle`] `.dipx`
//! archives. [`inline`] and [`flatten`] make one file of several, and [`source`] writes it.
//! [`sarif`] writes diagnostics for code-scanning services.
//!
//! Invariants: text from a workflow stays text in every format that is written. What a format
//! cannot hold is reported, never dropped in silence.

pub mod bundle;
pub mod dot;
pub mod flatten;
pub mod inline;
pub mod json;
pub mod parity;
pub mod picture;
pub mod sarif;
pub mod source;
