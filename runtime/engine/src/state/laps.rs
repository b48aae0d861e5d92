//! Failures that come round again, though an agent was paid in between and no file changed.

use dip_ir::Text;
use dip_ir::keys::{LAST_RESPONSE, LAST_TURNS, TOOL_STDERR, TOOL_STDOUT};

use crate::{Map, Outcome, Spend, digest, without_noise};

#[derive(Clone, Debug, Default)]
pub struct Laps {
    /// The [`mark`] of the frame's last result.
    pub(super) latest: Option<Text>,
    /// For each node whose last result was a failure.
    by_node: Map<Text, Repeat>,
}

#[derive(Clone, Debug)]
struct Repeat {
    mark: Text,
    /// The frame's, when the node failed.
    spend: Spend,
    laps: u32,
}

impl Laps {
    /// How many paid laps in a row have brought the node back to the same failure.
    pub fn futile(&self, node: &str) -> u32 {
        self.by_node.get(node).map_or(0, |repeat| repeat.laps)
    }

    pub(super) fn note(&mut self, node: &Text, mark: Option<Text>, spend: Spend) {
        self.latest = mark.clone();
        let Some(mark) = mark else {
            self.by_node.remove_mut(node);
            return;
        };
        let same = self.by_node.get(node).filter(|it| it.mark == mark && it.spend != spend);
        let laps = same.map_or(0, |repeat| repeat.laps + 1);
        self.by_node.insert_mut(node.clone(), Repeat { mark, spend, laps });
    }
}

/// Is equal for two failures that said the same of the same files. `None` if the files are not known.
pub(super) fn mark(outcome: &Outcome) -> Option<Text> {
    let files = outcome.files.as_ref()?;
    let value = |key: &str| outcome.updates.get(key).map(|it| &**it);
    // An agent that looked at the files words the same finding anew each time. One that gave its verdict at once
    // judged a text, which may well have changed, so its reply counts.
    let has_looked = value(LAST_TURNS).and_then(|it| it.parse::<u32>().ok()) > Some(1);
    let reply = value(LAST_RESPONSE).filter(|_| !has_looked && outcome.fault.is_none());
    let said = [value(TOOL_STDOUT), value(TOOL_STDERR), reply, outcome.error.as_deref()];
    let said = said.into_iter().flatten();
    let said: Vec<_> = said.map(without_noise).collect();
    Some(digest(serde_json::json!([files, said]).to_string()).into())
}
