//! `dip lsp`, spoken to as an editor would.

mod actions;
mod client;
mod completion;
mod diagnostics;
mod fixture;
mod hover;
mod navigation;
mod proofs;
mod protocol;
mod random_edits;
mod structure;
