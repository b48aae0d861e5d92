//! Processes, the shell, the sandbox, the environment and its secrets.
//!
//! - It knows nothing of workflows or models.
//! - Every command runs in a process group that dies with its handle, and with this process.
//! - A command sees only the [`Environment`] that it is given.
//! - A [`Sandbox`] is a plain value, and confines whatever a [`Shell`] that has it starts.

mod descendants;
mod environment;
mod process;
mod reaper;
mod sandbox;
mod secrets;
mod shell;
mod tail;

pub use tokio_util::sync::CancellationToken;

pub use environment::Environment;
pub use process::{DRAIN, Exit, Process, allow_many_commands};
pub use reaper::{Group, Reaper};
pub use sandbox::{Denial, Sandbox, SandboxError, SandboxMode, SandboxPolicy};
pub use secrets::Secrets;
pub use shell::{DEFAULT_OUTPUT_LIMIT, Interpreter, Limits, Output, Shell};
pub use tail::{Captured, Tail};
