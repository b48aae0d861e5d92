//! The state machine that routes a run.
//!
//! A driver gives the [`Engine`] an [`Input`] and the time, and gets back a [`Step`]: the records to store, then the
//! effects to carry out. Running, simulating and replaying are all such drivers.
//!
//! - [`State`] is a fold over the records, and a run can continue after any one of them.
//! - Branches, subgraphs and supervised children are [`Frame`]s of that one state.
//! - A handler says what a node returned. Only this crate says where the run goes.
//! - Nothing here touches a file, a clock, the environment or a process.

mod decide;
mod engine;
pub mod lineage;
mod notice;
mod plan;
mod record;
mod refusal;
mod setup;
mod state;
mod task;
mod text;
mod trouble;
pub mod visits;
mod work;

pub use decide::{BranchResult, after_failure};
pub use engine::{Effect, Engine, Input, Step};
pub use notice::{Detail, Fault, Notice, NoticeKind};
pub use plan::Plan;
pub use record::*;
pub use refusal::{Flaw, Refusal, refusals};
pub use setup::{Allowance, Setup, Shortcuts};
pub use state::*;
pub use task::*;
pub use text::{digest, without_noise};
pub use trouble::{Cause, Obstacle, Trouble};
pub use work::*;

/// The `seq` of the record that began a frame, a task or an execution.
pub type Id = u64;

/// The frame of the top-level workflow, and its execution.
pub const ROOT: Id = 1;

/// Milliseconds since the Unix epoch, or a span of them.
pub type Millis = u64;

/// Clones in constant time, so that a whole run can be branched to try another result.
pub type Map<K, V> =
    rpds::HashTrieMapSync<K, V, std::hash::BuildHasherDefault<rustc_hash::FxHasher>>;

/// A time beyond the calendar is its last moment.
pub fn timestamp(at: Millis) -> jiff::Timestamp {
    let at = at.try_into().ok().and_then(|at| jiff::Timestamp::from_millisecond(at).ok());
    at.unwrap_or(jiff::Timestamp::MAX)
}

fn millis(duration: std::time::Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
