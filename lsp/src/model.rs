//! What a workflow's names and keys mean. It works on the summary, so it works on broken files too.

pub mod keys;
pub mod markers;
pub mod mentions;
pub mod models;
pub mod scenarios;
pub mod search;
