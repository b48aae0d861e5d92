//! Processes, the shell, the sandbox, the environment and its secrets.
//!
//! - It knows nothing of workflows or models.
//! - Every command runs in a process group that dies with its handle, and with this process.
//! - A command sees only the [`Environment`] that it is given.

mod confinement;
mod environment;
mod process;
mod reaper;
mod secrets;
mod tail;

pub use tokio_util::sync::CancellationToken;

pub use confinement::Confinement;
pub use environment::Environment;
pub use process::{
    DEFAULT_OUTPUT_LIMIT, DRAIN, Exit, Limits, Output, Process, Shell, allow_many_commands,
};
pub use reaper::{Group, Reaper};
pub use secrets::Secrets;
pub use tail::{Captured, Tail};
