//! Dippin workflows from Rust: [`compile`], [`lint`] and [`simulate`] one, or [`Run`] it with a [`Handler`] or an
//! [`Answerer`] of your own. `examples/embed.rs` does all of these.
//!
//! - Nothing here prints, exits, handles a signal or changes the limits of the process.
//! - A run has threads of its own, so it blocks no async runtime, and needs none in particular.
//! - A run leaves nothing behind in the process, so others may follow it, or run beside it.

mod error;
#[doc(hidden)]
pub mod fleet;
pub mod load;
mod run;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod starters;

use std::path::Path;

pub use dip_check::{Compiled, Diagnostic, Severity};
pub use dip_engine::{
    Actor, Answer, Event, Outcome, Question, Record, Return, RunStatus, Status, Task, Work,
};
pub use dip_history::{History, Options, Store, StoredRun};
pub use dip_ir::{Budget, NodeKind};
pub use dip_runner::{Answerer, Control, Ended, Handler, Job, Launch, Registry, Supplied, Update};
pub use dip_simulator::{Scenario, Simulated};

pub use self::error::{Error, Result};
pub use self::run::{Run, launch};

/// Compiles a `.dip`, `.dot` or `.dipx` file, or the built-in workflow of that name, with its children.
pub fn compile(path: impl AsRef<Path>) -> Result<Compiled> {
    let opened = load::open(path.as_ref())?;
    opened.document()?;
    opened.compile()
}

/// What `dip lint` finds in the file, in source order.
pub fn lint(path: impl AsRef<Path>) -> Result<Vec<Diagnostic>> {
    let opened = load::open(path.as_ref())?;
    Ok(opened.compiler.lint(&opened.entry))
}

/// Where a run would go if its nodes returned what the scenario says. Nothing is run.
pub fn simulate(workflow: &Compiled, scenario: Scenario) -> Simulated {
    let plan = dip_engine::Plan::new(workflow.program.clone());
    let blank = dip_simulator::Simulation::new(&plan, workflow.settings.catalog());
    dip_simulator::Simulation { scenario, ..blank }.run()
}
