//! What the commands that drive or follow a live run share.

pub mod batch;
pub mod console;
pub mod detach;
mod execute;
mod flags;
pub mod fleet;
pub mod gates;
pub mod progress;
pub mod summary;

pub use execute::{execute, exit_code};
pub use flags::Flags;
