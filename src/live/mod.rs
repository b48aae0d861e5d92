//! What the commands that drive or follow a live run share.

pub mod console;
mod detach;
mod execute;
mod flags;
pub mod progress;
pub mod summary;

pub use execute::execute;
pub use flags::Flags;
