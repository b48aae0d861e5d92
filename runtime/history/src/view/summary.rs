//! A run at a glance, as data: `run.json`, and what `--format json` prints.

use std::collections::BTreeMap;
use std::path::Path;

use dip_engine::{Halt, Millis, Spend, timestamp};
use dip_ir::NodeKind;
use jiff::Timestamp;
use serde::Serialize;

use super::{Failure, NodeTotal, Said, View};
use crate::Manifest;

#[derive(Debug, Serialize)]
pub struct Summary<'r> {
    pub version: u32,
    pub run_id: &'r str,
    pub workflow: &'r str,
    pub file: &'r Path,
    pub directory: &'r Path,
    /// How the run ended, or else `running`, `crashed` or, on a fleet, `stopped`.
    pub status: String,
    pub halt: Option<&'r Halt>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub elapsed_ms: Millis,
    pub params: &'r BTreeMap<String, String>,
    pub spend: Spend,
    pub models: &'r BTreeMap<String, Spend>,
    pub nodes: Vec<NodeTotal>,
    /// Those that the run went past.
    pub failures: Vec<&'r Failure>,
    /// The git ref that holds a failed run's uncommitted work.
    pub saved: Option<&'r str>,
    /// The git branch of the worktree that the whole run works in.
    pub branch: Option<String>,
    /// What the agent at the exit said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<&'r str>,
}

impl<'r> Summary<'r> {
    pub fn of(manifest: &'r Manifest, view: &'r View, is_live: bool) -> Self {
        let unended = || if is_live { "running" } else { manifest.unended() }.to_owned();
        Self {
            version: 1,
            run_id: &manifest.id,
            workflow: &manifest.workflow,
            file: &manifest.file,
            directory: &manifest.directory,
            status: view.end.as_ref().map_or_else(unended, |end| end.status.to_string()),
            halt: view.end.as_ref().and_then(|end| end.halt.as_ref()),
            started_at: manifest.started_at,
            ended_at: view.end.as_ref().map(|_| timestamp(view.clock.at)),
            elapsed_ms: if is_live { view.elapsed_by(crate::now()) } else { view.elapsed() },
            params: &view.setup.params,
            spend: view.spend,
            models: &view.spend_by_model,
            nodes: view.by_node(),
            failures: view.failures_gone_past(),
            saved: None,
            branch: manifest.worktree().map(|(branch, _)| branch),
            reply: view.exit().filter(|exit| exit.kind == NodeKind::Agent).and_then(Said::response),
        }
    }
}
