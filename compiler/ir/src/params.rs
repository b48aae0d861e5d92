//! The params of each kind of node. An agent's table is in `dip-words`, where its runtime can read it.

use std::time::Duration;

pub use dip_words::param::find;
use dip_words::value::{LIMIT, TIME_LIMIT, word};
pub use dip_words::{AgentParams, BadParam, Param, Params};
use dip_words::{params, words};

use crate::NodeKind;

/// Empty for a kind that has no params. Those of a `subgraph` are its child's to name.
pub fn of(kind: NodeKind) -> &'static [Param] {
    match kind {
        NodeKind::Agent => AgentParams::TABLE,
        NodeKind::Parallel => ParallelParams::TABLE,
        NodeKind::FanIn => FanInParams::TABLE,
        _ => &[],
    }
}

/// Whether an agent's param has a value that is known only when the node runs.
pub fn is_late(value: &str) -> bool {
    value.contains("${params.")
}

params! {
    ParallelParams {
        /// How many branches must succeed for this node to; `any` if unset.
        fan_in_policy: Option<PolicyWord> = word::<PolicyWord>();
        /// How many branches make a quorum.
        quorum: Option<usize> = LIMIT;
        /// The most branches that run at once.
        max_concurrency: Option<usize> = LIMIT;
        /// The time limit of each branch.
        branch_timeout: Option<Duration> = TIME_LIMIT;
        /// `worktree` gives each branch its own git worktree. Otherwise they share the directory.
        isolation: Isolation = word::<Isolation>();
    }
}

params! {
    FanInParams {
        /// How many branches must have succeeded for this node to; `any` if unset.
        fan_in_policy: Option<PolicyWord> = word::<PolicyWord>();
        /// How many branches make a quorum.
        quorum: Option<usize> = LIMIT;
        /// `sequential` merges the successful worktrees in declared order.
        merge: Merging = word::<Merging>();
    }
}

words! {
    /// With `quorum`'s number, this gives a [`crate::JoinPolicy`].
    PolicyWord { Any = "any", All = "all", Quorum = "quorum" }
}

words! {
    #[derive(Default)]
    Isolation { Worktree = "worktree", #[default] None = "none" }
}

words! {
    #[derive(Default)]
    Merging { Sequential = "sequential", #[default] None = "none" }
}
