//! Finds, reads and compiles Dippin workflows.

mod error;
pub mod load;
pub mod starters;

pub use error::{Error, Result};
