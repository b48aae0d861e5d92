//! Workflows to and from other formats.
//!
//! [`picture`] draws a workflow.
//!
//! Invariants: text from a workflow stays text in every format that is written. What a format
//! cannot hold is reported, never dropped in silence.

pub mod picture;
