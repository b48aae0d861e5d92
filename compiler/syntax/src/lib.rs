//! The lossless syntax tree of a .dip file, and its formatter.
//!
//! [`parse`] turns text into a tree, which [`ast`] gives typed views of. [`summary::read`] turns the
//! tree into the workflow as its author wrote it, with positions kept apart. [`fields`] is the one
//! table of field names, and [`condition`] the one reader of conditions.
//!
//! Invariants: any text gives a tree, and printing the tree gives the text back. One mistake gives
//! one error. Nothing that the author wrote is dropped without an [`Issue`]. This crate knows no
//! files, no other workflow and no incremental machinery.

pub mod ast;
pub mod condition;
pub mod fields;
mod format;
mod issue;
mod kind;
mod lexer;
mod parser;
pub mod summary;
pub mod value;

pub use dip_ir::NodeKind;
pub use format::{format, migrate};
pub use issue::{Issue, IssueKind, did_you_mean, nearest, one_of, quoted};
pub use kind::{Dippin, SyntaxElement, SyntaxKind, SyntaxNode, SyntaxToken};
pub use parser::{Parse, parse};
pub use rowan::{TextRange, TextSize};

/// The largest text that [`parse`] should be given; positions are 32 bits wide.
pub const MAX_FILE_BYTES: usize = 64 << 20;
pub const MAX_NODES: usize = 100_000;

/// A range of byte offsets in a text of at most [`MAX_FILE_BYTES`].
pub fn text_range(range: std::ops::Range<usize>) -> TextRange {
    TextRange::new(TextSize::new(range.start as u32), TextSize::new(range.end as u32))
}
