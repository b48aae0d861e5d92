//! The operator's choices that stay with a run when it is resumed.

use std::path::PathBuf;

use dip_engine::WorkflowLists;
use dip_exec::SandboxMode;
use dip_ir::Backend;
use dip_policy::lists::CommandLists;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// For the agents that name none.
    pub backend: Option<Backend>,
    /// What `backend: auto` came to mean when the run began.
    pub auto_backend: Option<Backend>,
    /// These two replace every agent's own.
    pub provider: Option<String>,
    pub model: Option<String>,
    /// Comma-separated patterns.
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    /// Exceptions to the denylist.
    pub except: Vec<String>,
    pub strict_allowlist: bool,
    pub bypass_denylist: bool,
    /// `None` is the default, which a machine with no sandbox may do without.
    pub sandbox: Option<SandboxMode>,
    /// More absolute paths that agents may write.
    pub sandbox_write: Vec<PathBuf>,
    /// The most that a tool's `output_limit` may be.
    pub max_output: Option<usize>,
    /// Holds the run's directory, in place of `.tracker/runs`.
    pub artifact_dir: Option<PathBuf>,
    /// The run's clock stands still while the machine is suspended.
    pub sleep_aware: bool,
    /// No files are saved for a rewind.
    pub no_snapshots: bool,
    /// The operator's command, which is told when the run waits, pauses or ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notify: Option<String>,
    /// What answers gates in place of a person. Each resume chooses anew, and `dip answer` keeps it.
    pub stand_in: Option<StandIn>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StandIn {
    AutoApprove,
    Autopilot(Persona),
    Webhook,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Persona {
    Lax,
    Mid,
    Hard,
    Mentor,
}

impl Options {
    pub const DEFAULT_MAX_OUTPUT: usize = 10 << 20;

    /// These, with the stored ones for whatever is not given again. A list can only be added to.
    pub fn or(self, stored: Self) -> Self {
        Self {
            backend: self.backend.or(stored.backend),
            auto_backend: stored.auto_backend,
            provider: self.provider.or(stored.provider),
            model: self.model.or(stored.model),
            allow: joined(stored.allow, self.allow),
            deny: joined(stored.deny, self.deny),
            except: joined(stored.except, self.except),
            sandbox: self.sandbox.or(stored.sandbox),
            sandbox_write: joined(stored.sandbox_write, self.sandbox_write),
            strict_allowlist: self.strict_allowlist || stored.strict_allowlist,
            bypass_denylist: self.bypass_denylist || stored.bypass_denylist,
            max_output: self.max_output.or(stored.max_output),
            artifact_dir: stored.artifact_dir,
            sleep_aware: self.sleep_aware || stored.sleep_aware,
            no_snapshots: self.no_snapshots || stored.no_snapshots,
            notify: self.notify.or(stored.notify),
            stand_in: self.stand_in,
        }
    }

    pub fn command_lists(&self, own: &WorkflowLists) -> CommandLists {
        let denied = self.deny.iter().chain(&own.deny);
        let lists = denied.fold(CommandLists::default(), |lists, patterns| lists.deny(patterns));
        let add =
            if self.strict_allowlist { CommandLists::also_require } else { CommandLists::allow };
        let lists =
            own.allow.iter().fold(lists.allow(&self.allow.join(",")), |lists, it| add(lists, it));
        lists.except(&self.except.join(",")).bypass_denylist(self.bypass_denylist)
    }
}

fn joined<T: PartialEq>(mut old: Vec<T>, mut new: Vec<T>) -> Vec<T> {
    new.retain(|item| !old.contains(item));
    old.append(&mut new);
    old
}
