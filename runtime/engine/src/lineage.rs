//! The ledger of who started whom, with what brief and model, and what came back.
//!
//! It is a fold over the run's records. The engine and every reader hold a record to the same checks.

mod fault;
mod tree;

use std::fmt;

use dip_ir::{Backend, Effort, ModelSource, Text};
use jiff::Timestamp;
use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync, VectorSync};
use serde::{Deserialize, Serialize};

pub use self::fault::{BadEdge, EdgeFault};
pub use self::tree::Tree;
use crate::text::first_chars;
use crate::{Cause, Ending, Event, Id, Map, ROOT, Record, Role, Spend, is_default};

const SUMMARY_CHARS: usize = 280;

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    executions: Map<Id, Execution>,
    /// Each frame's latest execution.
    current: Map<Id, Id>,
    /// By the `seq` of the record that spawned each.
    edges: RedBlackTreeMapSync<u64, Edge>,
    by_id: Map<String, u64>,
    /// The children whose edge is open.
    open: RedBlackTreeSetSync<Id>,
    problems: VectorSync<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Execution {
    /// `None` for the root run.
    kind: Option<ChildKind>,
    replaces: Option<Id>,
    edge: Option<u64>,
    pub end: Option<(EdgeStatus, String)>,
    pub nodes: VectorSync<Text>,
    spend: Spend,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub spawned: Spawned,
    /// `None` while the child runs.
    pub finished: Option<Finished>,
    pub superseded_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spawned {
    pub id: String,
    pub parent: Id,
    pub child: Id,
    pub child_kind: ChildKind,
    pub node: Text,
    pub attempt: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tag: Option<String>,
    pub spawned_at: Timestamp,
    pub spawn_seq: u64,
    pub brief_digest: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fingerprint: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub supersedes: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    pub id: String,
    pub status: EdgeStatus,
    pub summary: String,
    pub completed_at: Timestamp,
    pub result_seq: u64,
    pub nodes: Vec<Text>,
    pub reconciled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub backend: Backend,
    pub provider: String,
    pub model: String,
    pub reasoning_effort: Option<Effort>,
    pub resolved_at: Timestamp,
    pub routing_key: ModelSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChildKind {
    Agent,
    Branch,
    Subgraph,
    ManagerChild,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EdgeStatus {
    Completed,
    Failed,
    Cancelled,
    Superseded,
}

impl Ledger {
    pub fn of<'r>(records: impl IntoIterator<Item = &'r Record>) -> Self {
        let mut ledger = Self::default();
        records.into_iter().for_each(|record| ledger.apply(record));
        ledger
    }

    /// In the order that they were spawned.
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.edges.values()
    }

    /// The records that were skipped, and why.
    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.problems.iter()
    }

    /// What an execution spent itself, its children aside.
    pub fn spend(&self, execution: Id) -> Spend {
        self.executions.get(&execution).map(|it| it.spend).unwrap_or_default()
    }

    pub fn apply(&mut self, record: &Record) {
        let seq = record.seq;
        let mut accepted = Ok(());
        match &record.event {
            Event::RunStarted { .. } => self.begin(ROOT, None, None),
            Event::FrameStarted(opening) => {
                self.begin(seq, ChildKind::of(&opening.role), None);
                self.current.insert_mut(seq, seq);
            }
            Event::FrameContinued { frame } => {
                let previous = self.current.get(frame).copied();
                let kind = previous.and_then(|previous| self.executions.get(&previous)?.kind);
                self.begin(seq, kind, previous);
                self.current.insert_mut(*frame, seq);
            }
            Event::SessionStarted { replaces, .. } => {
                self.begin(seq, Some(ChildKind::Agent), *replaces)
            }
            Event::NodeFinished(finish) => {
                if let Some(execution) = self.of_frame(finish.frame) {
                    execution.nodes.push_back_mut(finish.node.clone());
                }
            }
            Event::FrameEnded { frame, ending } => {
                if let Some(execution) = self.of_frame(*frame) {
                    execution.end.get_or_insert_with(|| result_of(ending));
                }
            }
            Event::SessionEnded { execution, status, summary } => {
                if let Some(execution) = self.executions.get_mut(execution) {
                    execution.end.get_or_insert_with(|| (*status, summary.clone()));
                }
            }
            Event::Worked { execution, spend, .. } => {
                if let Some(execution) = self.executions.get_mut(execution) {
                    execution.spend += *spend;
                }
            }
            Event::DelegationSpawned(spawned) => {
                accepted = self.check_spawn(spawned).map(|()| self.open_edge(seq, spawned));
            }
            Event::DelegationFinished(finished) => {
                accepted = self.check_finish(finished).map(|edge| self.close_edge(edge, finished));
            }
            _ => {}
        }
        if let Err(problem) = accepted {
            self.problems.push_back_mut(format!("record {seq} is skipped: {problem}"));
        }
    }

    pub fn check_spawn(&self, spawned: &Spawned) -> Result<(), BadEdge> {
        let Spawned { id, parent, child, child_kind, brief_digest, .. } = spawned;
        let is_hex = |c: u8| matches!(c, b'0'..=b'9' | b'a'..=b'f');
        let started = self.executions.get(child);
        let problem = if id.strip_prefix("D-").is_none_or(|number| number.parse::<u64>().is_err()) {
            EdgeFault::Id
        } else if self.by_id.contains_key(id) {
            EdgeFault::Repeated
        } else if brief_digest.len() != 64 || !brief_digest.bytes().all(is_hex) {
            EdgeFault::Digest
        } else if spawned.attempt == 0 {
            EdgeFault::Attempt
        } else if spawned.fingerprint.is_some() != (*child_kind == ChildKind::Agent) {
            EdgeFault::Fingerprint
        } else if parent >= child || !self.executions.contains_key(parent) {
            EdgeFault::NoParent(*parent)
        } else if started.is_none() {
            EdgeFault::NoChild(*child)
        } else if started.is_some_and(|it| it.kind != Some(*child_kind)) {
            EdgeFault::Kind(*child, *child_kind)
        } else if started.is_some_and(|it| it.edge.is_some()) {
            EdgeFault::SecondEdge(*child)
        } else {
            return Ok(());
        };
        Err(BadEdge(id.clone(), problem))
    }

    fn check_finish(&self, Finished { id, summary, .. }: &Finished) -> Result<u64, BadEdge> {
        match self.by_id.get(id) {
            None => Err(BadEdge(id.clone(), EdgeFault::NoSpawn)),
            Some(edge) if self.edges[edge].finished.is_some() => {
                Err(BadEdge(id.clone(), EdgeFault::SecondResult))
            }
            Some(_) if summary.chars().count() > SUMMARY_CHARS => {
                Err(BadEdge(id.clone(), EdgeFault::LongSummary))
            }
            Some(&edge) => Ok(edge),
        }
    }

    pub(crate) fn next_id(&self) -> String {
        let ids = (self.edges.size() + 1..).map(|number| format!("D-{number}"));
        ids.into_iter().find(|id| !self.by_id.contains_key(id)).unwrap_or_default()
    }

    pub(crate) fn open_children(&self) -> Vec<Id> {
        self.open.iter().copied().collect()
    }

    pub(crate) fn open_edge_to(&self, child: Id) -> Option<(&Edge, &Execution)> {
        let execution = self.executions.get(&child).filter(|_| self.open.contains(&child))?;
        Some((&self.edges[&execution.edge?], execution))
    }

    /// The edge that one to `child` would supersede. A crash can leave an execution in between without one.
    pub(crate) fn predecessor(&self, child: Id) -> Option<&Edge> {
        let earlier = |execution: &Execution| self.executions.get(&execution.replaces?);
        let mut chain =
            std::iter::successors(earlier(self.executions.get(&child)?), |it| earlier(it));
        chain.find_map(|execution| self.edges.get(&execution.edge?))
    }

    fn begin(&mut self, id: Id, kind: Option<ChildKind>, replaces: Option<Id>) {
        let replaces = replaces.filter(|&earlier| earlier < id);
        self.executions.insert_mut(id, Execution { kind, replaces, ..Execution::default() });
    }

    fn of_frame(&mut self, frame: Id) -> Option<&mut Execution> {
        self.executions.get_mut(self.current.get(&frame)?)
    }

    fn open_edge(&mut self, seq: u64, spawned: &Spawned) {
        let superseded = spawned.supersedes.as_ref().and_then(|id| self.by_id.get(id));
        if let Some(edge) = superseded.and_then(|edge| self.edges.get_mut(edge)) {
            edge.superseded_by = Some(spawned.id.clone());
        }
        if let Some(child) = self.executions.get_mut(&spawned.child) {
            child.edge = Some(seq);
        }
        self.by_id.insert_mut(spawned.id.clone(), seq);
        self.open.insert_mut(spawned.child);
        self.edges.insert_mut(
            seq,
            Edge { spawned: spawned.clone(), finished: None, superseded_by: None },
        );
    }

    fn close_edge(&mut self, edge: u64, finished: &Finished) {
        if let Some(edge) = self.edges.get_mut(&edge) {
            edge.finished = Some(finished.clone());
            self.open.remove_mut(&edge.spawned.child);
        }
    }
}

pub(crate) fn summarise(text: &str) -> String {
    first_chars(text.trim(), SUMMARY_CHARS).to_owned()
}

fn result_of(ending: &Ending) -> (EdgeStatus, String) {
    match ending {
        Ending::Success => (EdgeStatus::Completed, "success".to_owned()),
        Ending::Exit { to } => (EdgeStatus::Failed, format!("left for `{to}`")),
        Ending::Halt(halt) => {
            let stopped = matches!(
                halt.cause,
                Cause::BranchTimeout | Cause::StopCondition | Cause::MaxCycles
            ) || halt.cause.trouble() == Some(crate::Trouble::NotReady);
            (if stopped { EdgeStatus::Cancelled } else { EdgeStatus::Failed }, halt.message.clone())
        }
    }
}

impl ChildKind {
    pub(crate) fn of(role: &Role) -> Option<Self> {
        match role {
            Role::Root => None,
            Role::Branch { .. } => Some(Self::Branch),
            Role::Subgraph { .. } => Some(Self::Subgraph),
            Role::ManagerChild { .. } => Some(Self::ManagerChild),
        }
    }
}

impl fmt::Display for ChildKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for EdgeStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// An edge is shown as its two records merged.
impl Serialize for Edge {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut merged = serde_json::Map::new();
        let running = serde_json::json!({ "status": "running" });
        for part in [serde_json::json!(self.spawned), running, serde_json::json!(self.finished)] {
            merged.extend(part.as_object().cloned().unwrap_or_default());
        }
        merged.extend(self.superseded_by.clone().map(|id| ("superseded_by".to_owned(), id.into())));
        merged.serialize(serializer)
    }
}
