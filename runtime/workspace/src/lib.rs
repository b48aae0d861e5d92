//! A run's files, and all use of git: snapshots, worktrees, merges and rewinds.
//!
//! Everything starts from one description of a directory: the commit that it rests on, and the paths that may differ
//! from it. A snapshot stores those paths, a new worktree copies them, and a commit of the work hashes them.
//!
//! - It knows nothing of workflows. Every call blocks.
//! - Each change to a repository can be killed anywhere and done again, and runs none of the user's hooks.
//! - A snapshot starts no process unless `HEAD` has moved or the kernel has lost events.
//! - No file that holds a secret is stored.

mod bundle;
mod disk;
mod error;
mod fingerprint;
mod git;
mod inputs;
mod name;
mod origins;
mod portable;
mod repository;
mod rules;
mod snapshots;
mod survey;
mod trees;
mod watcher;
mod workspace;
mod worktrees;

pub use bundle::Bundle;
pub use disk::make_ignored;
pub use error::Error;
pub use git::{Git, Readiness, ref_part};
pub use inputs::{INPUTS, Inputs, StagedInputs};
pub use name::listed;
pub use origins::Origin;
pub use portable::{Base, Obstacle, PortableRepository};
pub use repository::{prefix_of, top_of};
pub use snapshots::{Missing, Moment, Unsaved, Why};
pub use workspace::{Notes, Paused, Setup, Workspace};
pub use worktrees::{Merged, STARTS, Unmerged, WORKTREES, Worktree};
