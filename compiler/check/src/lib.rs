//! Incremental queries from files to IR and diagnostics.
//!
//! [`compile`] gives a program that is fit to run. A [`Compiler`] does the same and lints too, and
//! keeps its work between edits. Each of the [`rules`] is one file.
//!
//! Invariants: every file comes in through [`Files`], and only [`Disk`] touches the machine. Salsa
//! appears in no public signature. A [`Diagnostic`] holds all that is needed to show it. Graph
//! analyses see no prompt and no position. A rule reads no more than its [`rules::Unit`] allows, so
//! an edit in an editor reruns only the rules that it bears on.

pub mod analysis;
mod buffer;
mod compiler;
mod db;
mod diagnostic;
mod document;
mod files;
mod fix;
mod graph;
mod includes;
mod link;
mod lower;
mod outline;
mod resolve;
pub mod rules;
mod settings;
mod source;

pub use compiler::{Compiler, compile, compile_texts};
pub use db::Interrupt;
pub use diagnostic::{Diagnostic, Edit, Fix, Severity, Span};
pub use document::{Document, EdgeView, NodeView, Passage, Test};
pub use files::{Disk, Files, ReadError, Sources, normalize, read_limited};
pub use fix::Fixed;
pub use includes::{IncludeError, confine};
pub use link::{Compiled, Rejected};
pub use settings::{Level, Settings};
pub use source::{Encoding, Position, Source};
