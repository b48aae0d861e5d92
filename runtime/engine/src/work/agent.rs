//! An agent node's prompt, shaped by its fidelity.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use dip_ir::params::{AgentParams, Params};
use dip_ir::{Agent, Fidelity, Namespace, Template, Text};
use serde::{Deserialize, Serialize};

use crate::text::{first_bytes, first_chars, last_bytes};
use crate::{Frame, Outcome, Trust, Writes};

const INJECTION_BYTES: usize = 4096;
const SUMMARY_BYTES: usize = 2000;
const TRUNCATE_BYTES: usize = 500;
const MEDIUM_KEYS: [&str; 7] = [
    "outcome",
    "last_response",
    "human_response",
    "preferred_label",
    "tool_stdout",
    "tool_stderr",
    "graph.goal",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentWork {
    /// The node's name, not scoped.
    pub name: Text,
    /// Expanded, with the context that its fidelity shows.
    pub prompt: String,
    pub system_prompt: Option<String>,
    pub model: Option<String>,
    pub provider: Option<String>,
    pub working_dir: Option<String>,
    /// The `episode_summaries` that this node last wrote.
    pub episodes: Option<Text>,
    /// What its earlier attempts have cost, which counts against `max_cost_usd`.
    pub spent_usd: f64,
    pub writes: Writes,
    /// The rest of the node, with its branch's overrides. Its templates are expanded above.
    pub settings: Agent,
}

impl AgentWork {
    pub(crate) fn new(
        frame: &Frame,
        mut settings: Agent,
        episodes: Option<Text>,
    ) -> Result<Self, String> {
        settings.params = Self::params(frame, &settings)?;
        // These fields take `$goal` and params, and nothing from the context.
        let field = |template: &Option<Template>, takes_params: bool| {
            let expanded = template.as_ref()?.expand(|reference| match reference.namespace {
                Namespace::Bare => frame.context.value_of(reference).map(Cow::Borrowed),
                Namespace::Params if takes_params => {
                    frame.context.value_of(reference).map(Cow::Borrowed)
                }
                _ => None,
            });
            (!expanded.is_empty()).then(|| expanded.into_owned())
        };
        Ok(Self {
            name: frame.node.clone(),
            prompt: prompt(frame, &settings),
            system_prompt: field(&settings.system_prompt, !frame.prefix.is_empty()),
            model: field(&settings.model, true),
            provider: field(&settings.provider, true),
            working_dir: field(&settings.working_dir, true),
            episodes,
            spent_usd: frame.retried_cost_usd(),
            writes: Writes(frame.current().writes.clone()),
            settings,
        })
    }

    /// The agent's params, with those that use `${params.*}` read too.
    pub(crate) fn params(frame: &Frame, agent: &Agent) -> Result<AgentParams, String> {
        let mut params = agent.params.clone();
        for (name, template) in &agent.late_params {
            params
                .set(name, &setting(frame, name, template)?)
                .map_err(|error| error.to_string())?;
        }
        Ok(params)
    }

    /// Stores the agent's reply where later nodes look for it. `writes` is applied apart.
    pub fn respond(&self, text: &str, outcome: &mut Outcome) {
        outcome.set("last_response", text);
        outcome.set(format!("response.{}", self.name), text);
    }
}

/// A param can be a command, such as `verify_command`, so it takes only what a command may take as code.
fn setting(frame: &Frame, key: &str, template: &Template) -> Result<String, String> {
    let mut is_trusted = true;
    let expanded = template.expand(|reference| {
        let is_param = reference.namespace == Namespace::Params;
        is_trusted &= !is_param || frame.context.trust(&reference.key) == Trust::Code;
        is_param.then(|| frame.context.read(&reference.key).into())
    });
    let refusal =
        || format!("its `{key}` uses a param that a model, a command or a person may have written");
    is_trusted.then(|| expanded.into_owned()).ok_or_else(refusal)
}

/// Expands text that a model or a person reads, in which a command's output stands in a block of its own.
pub(super) fn prose<'f>(frame: &'f Frame, template: &Template, last_response: &'f str) -> String {
    let expanded = template.expand(|reference| {
        let value = if reference.key == "last_response" {
            last_response
        } else {
            frame.context.value_of(reference)?
        };
        let key = reference
            .key
            .strip_prefix("node.")
            .and_then(|it| it.rsplit('.').next())
            .unwrap_or(&reference.key);
        let heading = match key {
            "tool_stdout" if !value.is_empty() => "Tool Stdout",
            "tool_stderr" if !value.is_empty() => "Tool Stderr",
            _ => return Some(value.into()),
        };
        // Longer than any run of backticks in the output, which therefore cannot close it.
        let fence =
            "`".repeat(value.split(|c| c != '`').map(|run| run.len() + 1).fold(3, usize::max));
        Some(format!("\n\n## {heading}\n\n{fence}text\n{value}\n{fence}\n").into())
    });
    expanded.into_owned()
}

fn prompt(frame: &Frame, agent: &Agent) -> String {
    let last_response = frame.context.read("last_response");
    let last_response =
        agent.last_response_truncate.map_or(last_response, |it| first_chars(last_response, it));
    let body = agent.prompt.as_ref().map(|it| prose(frame, it, last_response)).unwrap_or_default();
    let level = if frame.degraded { agent.fidelity.one_lower() } else { agent.fidelity };

    if level == Fidelity::Full {
        let previous = capped(last_response, agent.params.injection_cap);
        let parts = [
            ("Human Response", frame.context.read("human_response")),
            ("Previous Node Output", &previous),
        ];
        match sections(parts) {
            shown if shown.is_empty() => body,
            shown => format!(
                "{body}\n\n---\n# Context from Prior Pipeline Stages\n\n{}",
                shown.trim_end()
            ),
        }
    } else {
        let kept = kept(frame, level, last_response);
        let shown = sections(kept.iter().map(|(key, value)| (&**key, &**value)));
        format!("# Context Summary (fidelity: {level})\n\n{shown}---\n\n{body}")
    }
}

fn sections<'t>(parts: impl IntoIterator<Item = (&'t str, &'t str)>) -> String {
    let filled = parts.into_iter().filter(|(_, text)| !text.is_empty());
    filled.map(|(heading, text)| format!("## {heading}\n{text}\n\n")).collect()
}

fn capped(text: &str, cap: Option<i64>) -> Cow<'_, str> {
    let cap = cap
        .filter(|&cap| cap != 0)
        .map_or(INJECTION_BYTES, |cap| usize::try_from(cap).unwrap_or(usize::MAX));
    if text.len() <= cap {
        return text.into();
    }
    let (head, tail) = (first_bytes(text, cap / 2), last_bytes(text, cap / 2));
    format!("{head}\n\n[{} bytes left out]\n\n{tail}", text.len() - head.len() - tail.len()).into()
}

fn kept<'f>(
    frame: &'f Frame,
    level: Fidelity,
    last_response: &'f str,
) -> BTreeMap<Cow<'f, str>, Cow<'f, str>> {
    let reads = frame.current().reads.iter().map(|key| key.strip_prefix("ctx.").unwrap_or(key));
    let keys: Vec<&str> = match level {
        Fidelity::Full | Fidelity::SummaryHigh => everything(frame),
        Fidelity::SummaryMedium | Fidelity::Truncate => {
            MEDIUM_KEYS.into_iter().chain(reads).collect()
        }
        Fidelity::SummaryLow => vec!["graph.goal"],
        Fidelity::Compact => vec!["graph.goal", "outcome"],
    };
    let entry = |key: &'f str| {
        let value = if key == "last_response" { last_response } else { frame.context.read(key) };
        match (level, key.strip_prefix("response.")) {
            (Fidelity::Truncate, _) => (key.into(), truncated(value)),
            (Fidelity::SummaryHigh, Some(node)) if frame.degraded => {
                (format!("summary.{node}").into(), first_bytes(value, SUMMARY_BYTES).into())
            }
            _ => (key.into(), value.into()),
        }
    };
    let mut kept: BTreeMap<_, _> = keys.into_iter().map(entry).collect();
    if level == Fidelity::SummaryLow && frame.degraded {
        let lines =
            frame.marks.completed.from_rank(0).map(|(node, ())| format!("{node}: completed"));
        kept.insert("completed_summary".into(), lines.collect::<Vec<_>>().join("\n").into());
    }
    kept
}

/// Every key but other agents' episodes, and the scoped copies of values that are shown anyway.
fn everything(frame: &Frame) -> Vec<&str> {
    let mut entries = frame.context.entries();
    entries.retain(|key, _| !matches!(*key, "episode_summary" | "episode_summaries"));
    let shown: BTreeSet<&Text> =
        entries.iter().filter(|(key, _)| !key.starts_with("node.")).map(|it| *it.1).collect();
    entries.retain(|key, value| !key.starts_with("node.") || !shown.contains(value));
    entries.into_keys().collect()
}

fn truncated(value: &str) -> Cow<'_, str> {
    if value.len() <= TRUNCATE_BYTES {
        return value.into();
    }
    let head = first_bytes(value, TRUNCATE_BYTES);
    format!("{}...", head.rfind(char::is_whitespace).map_or(head, |space| &head[..space])).into()
}
