//! The journal of each run, the store that holds them, and every view of a run.
//!
//! - A journal is only ever appended to, and each line vouches for the one before.
//! - Whatever is shown about a run is read from its records. A damaged journal is shown as far as it goes.
//! - Nothing here runs a workflow, starts a process or prints.

pub mod advice;
pub mod batch;
pub mod diagnosis;
pub mod disk;
mod error;
pub mod events;
mod history;
pub mod journal;
mod options;
pub mod report;
pub mod spans;
mod store;
pub mod story;
pub mod text;
pub mod units;
pub mod view;
pub mod words;

pub use error::Error;
pub use history::{History, Listed};
pub use options::{Options, Persona, StandIn};
pub use store::{Isolation, Manifest, Member, Origin, Start, Store, StoredRun};

pub fn now() -> dip_engine::Millis {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or_default()
}
