//! Drives the engine with real work: commands, agents, people and files.
//!
//! A [`Run`] is begun or resumed, checked, and then driven to its end. Whoever watches it gets [`Update`]s, and acts
//! through its [`Control`].
//!
//! - It decides no route. It ferries between the engine, the journal and the handlers.
//! - A record is on disk before the work that it announces starts.
//! - Nothing here prints, and a watcher that is slow delays nothing.

mod artifacts;
pub mod batch;
mod context;
mod control;
mod driver;
mod error;
mod files;
mod gates;
mod handlers;
mod inputs;
mod monitors;
mod notify;
mod preflight;
mod prune;
pub mod remote;
mod replica;
mod run;
mod secret_params;
mod telemetry;

pub use artifacts::{export_bundle, write_artifact, write_summary};
pub use context::RunContext;
pub use control::{Control, ControlError, Update};
pub(crate) use error::NodeError;
pub use error::{Check, Error, Problem};
pub use gates::{Answerer, Webhook};
pub use handlers::{Handler, Job, Registry};
pub use inputs::Supplied;
pub use monitors::MonitorQueues;
pub use notify::{Notifier, Occasion};
pub use preflight::GitCheck;
pub use prune::{Pruned, Pruner, Retention, expired};
pub use replica::{Checkpoint, Replica};
pub use run::{Ended, Launch, Restored, Rewind, Run, Unresumable, Unrewindable};
pub use run::{Terms, reinstate};

/// Random hex digits, fit for a token.
pub fn random_hex(digits: usize) -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    dip_engine::digest(bytes)[..digits].to_owned()
}
