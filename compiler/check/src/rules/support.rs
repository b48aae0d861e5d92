//! What several rules need to know about a workflow.

pub mod children;
pub mod edits;
pub mod keys;
pub mod models;
pub mod outcomes;
pub mod routing;
pub mod scripts;
pub mod texts;
