//! What an agent is shown of the context, beside its own prompt.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use dip_ir::keys::{
    CHILD_CYCLES, CHILD_EXIT_STATUS, CHILD_STATUS, EPISODE_SUMMARIES, EPISODE_SUMMARY, GOAL,
    HUMAN_RESPONSE, LAST_COST, LAST_RESPONSE, LAST_TURNS, NODE_COST_EXCEEDED, NODE_NO_PROGRESS,
    OUTCOME, PARALLEL_RESULTS, POLICY_DETAIL, PREFERRED_LABEL, TOOL_MARKER, TOOL_ROUTE,
    TOOL_STDERR, TOOL_STDOUT, TURN_BREACH_CLASS, WORKFLOW_DIR, WRITES_WARNING,
};
use dip_ir::{Agent, Fidelity, Text};

use crate::text::{first_bytes, first_chars, last_bytes};
use crate::{BranchResult, Frame};

const INJECTION_BYTES: usize = 4096;
const SUMMARY_BYTES: usize = 2000;
const TRUNCATE_BYTES: usize = 500;
const MEDIUM_KEYS: [&str; 7] =
    [OUTCOME, LAST_RESPONSE, HUMAN_RESPONSE, PREFERRED_LABEL, TOOL_STDOUT, TOOL_STDERR, GOAL];

/// They serve guards and reports, and tell a model nothing about its work.
const BOOKKEEPING: [&str; 19] = [
    OUTCOME,
    PREFERRED_LABEL,
    "suggested_next_nodes",
    LAST_TURNS,
    LAST_COST,
    TURN_BREACH_CLASS,
    NODE_COST_EXCEEDED,
    NODE_NO_PROGRESS,
    EPISODE_SUMMARY,
    EPISODE_SUMMARIES,
    TOOL_MARKER,
    TOOL_ROUTE,
    WRITES_WARNING,
    PARALLEL_RESULTS,
    POLICY_DETAIL,
    CHILD_STATUS,
    CHILD_EXIT_STATUS,
    CHILD_CYCLES,
    WORKFLOW_DIR,
];

/// By heading.
type Sections<'t> = Vec<(Cow<'t, str>, Cow<'t, str>)>;

/// As much of an earlier reply as the agent may see.
pub(super) fn allowed<'t>(agent: &Agent, reply: &'t str) -> &'t str {
    agent.last_response_truncate.map_or(reply, |chars| first_chars(reply, chars))
}

pub(super) fn with_context(frame: &Frame, agent: &Agent, body: &str) -> String {
    let level = if frame.degraded { agent.fidelity.one_lower() } else { agent.fidelity };
    let branches: Vec<BranchResult> =
        frame.joined.as_ref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let fit = |text| match level {
        Fidelity::Full => capped(text, agent.params.injection_cap),
        Fidelity::Truncate => truncated(text),
        Fidelity::SummaryHigh if frame.degraded => first_bytes(text, SUMMARY_BYTES).into(),
        _ => text.into(),
    };
    // After a join, no one reply is the last.
    let replies = branches.iter().map(|it| section_of(it, fit(allowed(agent, reply_of(it)))));
    let replies = replies.filter(|_| !matches!(level, Fidelity::SummaryLow | Fidelity::Compact));
    let is_reply = |text: &str| branches.iter().any(|branch| reply_of(branch) == text);

    if level == Fidelity::Full {
        let previous = Some(frame.context.read(LAST_RESPONSE)).filter(|it| !is_reply(it));
        let own = [
            ("Human Response".into(), frame.context.read(HUMAN_RESPONSE).into()),
            ("Previous Node Output".into(), fit(allowed(agent, previous.unwrap_or_default()))),
        ];
        match joined(own.into_iter().chain(replies).collect()).trim_end() {
            "" => body.to_owned(),
            shown => format!("{body}\n\n---\n# Context from Prior Pipeline Stages\n\n{shown}"),
        }
    } else {
        let mut keys = keys(frame, level);
        let is_response = |key: &str| key.contains("response");
        keys.retain(|key| !(is_response(key) && is_reply(frame.context.read(key))));
        let shown = joined(kept(frame, agent, level, keys).into_iter().chain(replies).collect());
        format!("# Context Summary (fidelity: {level})\n\n{shown}---\n\n{body}")
    }
}

/// What the branch's last agent said, or else its person, or else its command.
fn reply_of(branch: &BranchResult) -> &str {
    let keys = [LAST_RESPONSE, HUMAN_RESPONSE, TOOL_STDOUT, TOOL_STDERR];
    let mut said = keys.into_iter().filter_map(|key| branch.context_updates.get(key));
    said.find(|text| !text.is_empty()).map_or("", |text| text)
}

fn section_of<'t>(branch: &BranchResult, reply: Cow<'t, str>) -> (Cow<'t, str>, Cow<'t, str>) {
    let heading = format!("Branch {} ({})", branch.node_id, branch.status);
    let text = match &branch.error {
        Some(error) => format!("{error}\n\n{reply}").trim_end().to_owned().into(),
        None => reply,
    };
    (heading.into(), text)
}

fn joined(sections: Sections) -> String {
    let filled = sections.into_iter().filter(|(_, text)| !text.is_empty());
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

fn keys(frame: &Frame, level: Fidelity) -> Vec<&str> {
    let reads = frame.current().reads.iter().map(|key| key.strip_prefix("ctx.").unwrap_or(key));
    match level {
        Fidelity::Full | Fidelity::SummaryHigh => {
            let asked_for = reads.filter(|key| is_bookkeeping(key));
            substance(frame).into_iter().chain([OUTCOME]).chain(asked_for).collect()
        }
        Fidelity::SummaryMedium | Fidelity::Truncate => {
            MEDIUM_KEYS.into_iter().chain(reads).collect()
        }
        Fidelity::SummaryLow => vec![GOAL],
        Fidelity::Compact => vec![GOAL, OUTCOME],
    }
}

fn kept<'f>(frame: &'f Frame, agent: &Agent, level: Fidelity, keys: Vec<&'f str>) -> Sections<'f> {
    let entry = |key: &'f str| {
        let value = frame.context.read(key);
        let value = if key == LAST_RESPONSE { allowed(agent, value) } else { value };
        match (level, key.strip_prefix("response.")) {
            (Fidelity::Truncate, _) => (key.into(), truncated(value)),
            (Fidelity::SummaryHigh, Some(node)) if frame.degraded => {
                (format!("summary.{node}").into(), first_bytes(value, SUMMARY_BYTES).into())
            }
            _ => (key.into(), value.into()),
        }
    };
    let mut kept: BTreeMap<Cow<str>, Cow<str>> = keys.into_iter().map(entry).collect();
    if level == Fidelity::SummaryLow && frame.degraded {
        let lines =
            frame.marks.completed.from_rank(0).map(|(node, ())| format!("{node}: completed"));
        kept.insert("completed_summary".into(), lines.collect::<Vec<_>>().join("\n").into());
    }
    kept.into_iter().collect()
}

/// Every key but the bookkeeping, and the scoped copies of values that are shown anyway.
fn substance(frame: &Frame) -> Vec<&str> {
    let mut entries = frame.context.entries();
    entries.retain(|key, _| !is_bookkeeping(key));
    let mut shown: BTreeSet<&Text> =
        entries.iter().filter(|(key, _)| !key.starts_with("node.")).map(|it| *it.1).collect();
    entries.retain(|key, value| !key.starts_with("node.") || shown.insert(*value));
    entries.into_keys().collect()
}

fn is_bookkeeping(key: &str) -> bool {
    let is_scope = |scope: &str| scope.starts_with("node.") && scope.ends_with('.');
    let mut scopes = BOOKKEEPING.iter().filter_map(|name| key.strip_suffix(name));
    scopes.any(|scope| scope.is_empty() || is_scope(scope))
}

fn truncated(value: &str) -> Cow<'_, str> {
    if value.len() <= TRUNCATE_BYTES {
        return value.into();
    }
    let head = first_bytes(value, TRUNCATE_BYTES);
    format!("{}...", head.rfind(char::is_whitespace).map_or(head, |space| &head[..space])).into()
}
