//! The flags that say which commands may run, for every command that refuses a workflow as a run would.

use std::collections::BTreeMap;
use std::sync::Arc;

use clap::Args;
use dip_engine::{Plan, Refusal};
use dip_history::Options;

#[derive(Args)]
pub struct ListFlags {
    /// Allow only the commands that match these patterns or the workflow's
    #[arg(long, value_name = "PATTERNS", help_heading = "Commands")]
    tool_allowlist: Vec<String>,
    /// Demand that a command match both the flag's allowlist and the workflow's
    #[arg(long, help_heading = "Commands")]
    strict_allowlist: bool,
    /// Refuse the commands that match these patterns too
    #[arg(long, value_name = "PATTERNS", help_heading = "Commands")]
    tool_denylist_add: Vec<String>,
    /// Take these patterns off the denylist, or let through the commands that match them
    #[arg(long, value_name = "PATTERNS", help_heading = "Commands")]
    tool_denylist_except: Vec<String>,
    /// Drop every deny pattern
    #[arg(long, help_heading = "Commands")]
    bypass_denylist: bool,
}

impl ListFlags {
    pub fn options(&self) -> Options {
        Options {
            allow: self.tool_allowlist.clone(),
            deny: self.tool_denylist_add.clone(),
            except: self.tool_denylist_except.clone(),
            strict_allowlist: self.strict_allowlist,
            bypass_denylist: self.bypass_denylist,
            ..Options::default()
        }
    }

    pub fn refusals(&self, plan: &Arc<Plan>, params: &BTreeMap<String, String>) -> Vec<Refusal> {
        let options = self.options();
        dip_engine::refusals(plan, params, |own| options.command_lists(own))
    }

    /// Fails as a run would, for what the files show could never work.
    pub fn ensure_runnable(
        &self,
        plan: &Arc<Plan>,
        params: &BTreeMap<String, String>,
    ) -> anyhow::Result<()> {
        let refusals = self.refusals(plan, params);
        Ok(dip_runner::Error::unless_empty(dip_runner::Check::Nodes.found(refusals))?)
    }
}
