//! Drives the engine with real work: commands, agents, people and git.
//!
//! A [`Run`] is begun or resumed, checked, and then driven to its end. Whoever watches it gets [`Update`]s, and acts
//! through its [`Control`].
//!
//! - It decides no route. It ferries between the engine, the journal and the handlers.
//! - A record is on disk before the work that it announces starts.
//! - Nothing here prints, and a watcher that is slow delays nothing.

mod artifacts;
mod changes;
mod control;
pub mod diagnosis;
mod disk;
mod driver;
mod error;
pub mod events;
mod gates;
mod git;
mod handlers;
mod history;
mod inputs;
pub mod journal;
mod options;
mod preflight;
mod prune;
pub mod remote;
mod run;
mod secret_params;
mod site;
mod snapshots;
mod store;
pub mod view;

pub use artifacts::{export_bundle, write_artifact, write_summary};
pub use changes::changes;
pub use control::{Control, Update};
pub use error::Error;
pub use gates::{Answerer, Persona, Webhook};
pub use handlers::{Handler, Job, Registry};
pub use history::{History, Listed};
pub use inputs::Supplied;
pub use options::{GitCheck, Options};
pub use prune::{Pruned, Retention};
pub use run::{Ended, Launch, Rewind, Run};
pub use site::Site;
pub use snapshots::Restored;
pub use store::{Manifest, Origin, Store, StoredRun};

pub fn now() -> dip_engine::Millis {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or_default()
}

/// Random hex digits, fit for a token.
fn random_hex(digits: usize) -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    dip_engine::digest(bytes)[..digits].to_owned()
}
