//! The context keys that each node writes.

use dip_check::NodeView;
use dip_syntax::NodeKind;
use dip_syntax::fields::Key;
use dip_syntax::summary::Node;

use crate::document::Document;
use crate::workspace::Workspace;

/// The keys that a run fills by itself.
const BUILT_IN: &[(&str, &str)] = &[
    ("outcome", "How the node ended: `success` or `fail`."),
    ("last_response", "The agent's final reply."),
    ("last_cost", "What the agent cost, in US dollars."),
    ("last_turns", "How many model calls the agent made."),
    ("tool_stdout", "The end of what the command printed."),
    ("tool_stderr", "The end of what the command printed as errors."),
    ("tool_route", "The value of the last `_TRACKER_ROUTE=` line that the command printed."),
    ("tool_marker", "The last match of `marker_grep` in the command's output."),
    ("preferred_label", "The choice that the person made."),
    ("human_response", "What the person wrote. It is emptied once an agent has seen it."),
    ("interview_answers", "The answers to an interview, as JSON."),
    ("parallel.results", "Each branch's status and keys, as JSON."),
    ("stack.child.status", "The child's state: `running`, `success` or `failed`."),
    ("stack.child.cycles", "How often the manager has looked at its child."),
    ("stack.child.exit_status", "How the child ended."),
    ("graph.goal", "The workflow's `goal`."),
    ("graph.workflow_dir", "The directory of the workflow's file."),
];

pub fn doc(key: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(name, _)| *name == key).map(|(_, doc)| *doc)
}

/// A child's keys count too, since its whole context comes back to its caller.
pub fn written_by<'db>(
    workspace: &'db Workspace,
    document: &Document<'db>,
    node: &Node,
) -> Vec<&'db str> {
    let children = workspace.with_descendants(workspace.child(document, node));
    let below = children.iter().flat_map(|child| child.checked.nodes());
    let mut keys: Vec<_> =
        document.checked.find(&node.id).into_iter().chain(below).flat_map(own).collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

fn own(view: NodeView<'_>) -> impl Iterator<Item = &str> {
    let node = view.node;
    let fields = &node.fields;
    let of_kind = match (node.kind, fields.text(Key::Mode)) {
        (NodeKind::Agent, _) if fields.is_set(Key::Prompt) || fields.is_set(Key::PromptFile) => {
            vec!["last_response", "last_cost", "last_turns"]
        }
        (NodeKind::Tool, _) => {
            let marker = fields.is_set(Key::MarkerGrep).then_some("tool_marker");
            ["tool_stdout", "tool_stderr", "tool_route"].into_iter().chain(marker).collect()
        }
        (NodeKind::Human, "interview") => {
            vec!["human_response", fields.some(Key::AnswersKey).unwrap_or("interview_answers")]
        }
        (NodeKind::Human, "freeform") => vec!["human_response", "preferred_label"],
        (NodeKind::Human, _) => vec!["preferred_label"],
        (NodeKind::Parallel, _) => vec!["parallel.results"],
        (NodeKind::ManagerLoop, _) => {
            vec!["stack.child.status", "stack.child.cycles", "stack.child.exit_status"]
        }
        _ => Vec::new(),
    };
    let declared = if view.writes_count() { fields.list(Key::Writes) } else { &[] };
    let declared = declared.iter().map(String::as_str);
    of_kind.into_iter().chain(["outcome"]).chain(declared.filter(|key| !key.is_empty()))
}
