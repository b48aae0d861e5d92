//! One module for each thing that an editor can ask.

pub mod actions;
pub mod completion;
pub mod diagnostics;
pub mod folding;
pub mod formatting;
pub mod graph;
pub mod hints;
pub mod hover;
pub mod navigation;
pub mod rename;
pub mod routes;
pub mod symbols;
pub mod tokens;
