//! The typed form of a validated workflow, with the one evaluator of conditions and templates.
//!
//! Everything here is resolved: defaults and the stylesheet are merged into nodes, files are
//! inlined and names are indices. Nothing here knows a span, a file, a clock or the environment.

mod condition;
mod graph;
mod input;
pub mod keys;
mod node;
pub mod params;
mod template;
mod words;
mod workflow;

pub use condition::*;
pub use graph::{Fork, Graph, Move, Moves, Way, ranks};
pub use input::*;
pub use node::*;
pub use template::*;
pub use words::*;
pub use workflow::*;

/// Text that is shared rather than copied.
pub type Text = std::sync::Arc<str>;
