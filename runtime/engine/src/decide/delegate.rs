//! Starting children and sessions, and the ledger's edge to each.

use std::collections::BTreeMap;

use dip_ir::Text;

use crate::lineage::{ChildKind, EdgeStatus, Fingerprint, Finished, Spawned, summarise};
use crate::{
    Engine, Event, Frame, Id, Notice, NoticeKind, Opening, Progress, Return, Role, Status, digest,
    timestamp,
};

struct Child {
    execution: Id,
    parent: Id,
    kind: ChildKind,
    node: Text,
    tag: Option<String>,
    brief_digest: String,
    fingerprint: Option<Fingerprint>,
}

impl Engine {
    pub(super) fn open_frame(&mut self, opening: Opening) {
        let id = self.emit(Event::FrameStarted(Box::new(opening)));
        self.spawn_frame(id);
        self.agenda.push_back(id);
    }

    pub(crate) fn continue_frame(&mut self, id: Id) {
        if self.frame(id).parent.is_some() {
            self.emit(Event::FrameContinued { frame: id });
            self.spawn_frame(id);
        }
    }

    pub(crate) fn note(&mut self, id: Id, task: Id, progress: Progress) {
        let frame = self.frame(id);
        let node = frame.scoped(&frame.node);
        let execution_of = |session: &str| frame.sessions.get(session).copied();
        match progress {
            Progress::SessionStarted { session, parent, brief, fingerprint } => {
                let earlier = execution_of(&session);
                if earlier.is_some_and(|earlier| self.state.ledger.open_edge_to(earlier).is_some())
                {
                    return;
                }
                let retried =
                    frame.attempts.get(&frame.node).copied().filter(|_| session.is_empty());
                // A parent that never started has no execution, and the ledger refuses the edge.
                let parent =
                    parent.map_or(frame.execution, |parent| execution_of(&parent).unwrap_or(0));
                let child = Child {
                    execution: self.state.seq + 1,
                    parent,
                    kind: ChildKind::Agent,
                    node: node.clone(),
                    tag: None,
                    brief_digest: digest(&*brief),
                    fingerprint: Some((*fingerprint).clone()),
                };
                let replaces = earlier.or(retried);
                self.emit(Event::SessionStarted {
                    frame: id,
                    task,
                    node,
                    session,
                    brief,
                    fingerprint,
                    replaces,
                });
                self.spawn(child);
            }
            Progress::SessionEnded { session, status, summary } => {
                if let Some(execution) = execution_of(&session) {
                    self.end_session(execution, status, &summary);
                }
            }
            Progress::Worked { session, model, spend, detail } => {
                let execution = execution_of(&session).unwrap_or(frame.execution);
                self.emit(Event::Worked { frame: id, task, node, execution, model, spend, detail });
            }
            Progress::Notice(notice) => _ = self.emit(Event::Noticed { node, notice }),
        }
    }

    /// The node's own session ends as the node does, and takes any that it started with it.
    pub(super) fn end_sessions(&mut self, id: Id, result: &Return) {
        let over_budget = self
            .state
            .stopping
            .as_ref()
            .is_some_and(|it| it.status == crate::RunStatus::BudgetExceeded);
        let (status, summary) = match result {
            Return::Done(outcome) if outcome.status == Status::Success => {
                (EdgeStatus::Completed, "success")
            }
            Return::Done(outcome) => {
                (EdgeStatus::Failed, outcome.error.as_deref().unwrap_or(outcome.status.word()))
            }
            Return::Fatal(message) => (EdgeStatus::Failed, message.as_str()),
            Return::NotReady(_, message) => (EdgeStatus::Cancelled, message.as_str()),
            Return::Cancelled if over_budget => (EdgeStatus::Failed, "over the run's budget"),
            Return::Cancelled => (EdgeStatus::Cancelled, "cancelled"),
        };
        for (session, execution) in self.frame(id).sessions.clone().into_iter().rev() {
            match session.as_str() {
                "" => self.end_session(execution, status, summary),
                _ => self.close_edge(execution, Some((EdgeStatus::Cancelled, "its parent ended"))),
            }
        }
    }

    /// Closes every open edge: as its child ended, or else with this status.
    pub(crate) fn reconcile(&mut self, status: EdgeStatus, summary: &str) {
        for child in self.state.ledger.open_children().into_iter().rev() {
            self.close_edge(child, Some((status, summary)));
        }
    }

    pub(super) fn close_edge(&mut self, child: Id, reconciling: Option<(EdgeStatus, &str)>) {
        let Some((edge, execution)) = self.state.ledger.open_edge_to(child) else { return };
        let ended = execution.end.as_ref().map(|(status, summary)| (*status, summary.as_str()));
        let Some((status, summary)) = ended.or(reconciling) else { return };
        self.emit(Event::DelegationFinished(Box::new(Finished {
            id: edge.spawned.id.clone(),
            status,
            summary: summarise(summary),
            completed_at: timestamp(self.now),
            result_seq: self.state.seq,
            nodes: execution.nodes.iter().cloned().collect(),
            reconciled: reconciling.is_some(),
        })));
    }

    fn end_session(&mut self, execution: Id, status: EdgeStatus, summary: &str) {
        if self.state.ledger.open_edge_to(execution).is_some() {
            self.emit(Event::SessionEnded { execution, status, summary: summarise(summary) });
            self.close_edge(execution, None);
        }
    }

    fn spawn_frame(&mut self, id: Id) {
        let frame = self.frame(id);
        let (Some(parent), Some(kind)) = (frame.parent, ChildKind::of(&frame.role)) else { return };
        let parent = self.frame(parent);
        let (tag, target) = match &frame.role {
            Role::Subgraph { reference } | Role::ManagerChild { reference } => {
                (reference.clone(), frame.plan.digest())
            }
            Role::Branch { target, .. } => (target.to_string(), &**target),
            Role::Root => return,
        };
        self.spawn(Child {
            execution: frame.execution,
            parent: parent.execution,
            kind,
            node: parent.scoped(&parent.node),
            tag: Some(tag),
            brief_digest: digest(brief(frame, target)),
            fingerprint: None,
        });
    }

    /// The one place where an edge is made. The child's start record is already written.
    fn spawn(&mut self, child: Child) {
        let predecessor = self.state.ledger.predecessor(child.execution).map(|edge| &edge.spawned);
        let spawned = Spawned {
            id: self.state.ledger.next_id(),
            parent: child.parent,
            child: child.execution,
            child_kind: child.kind,
            node: child.node,
            attempt: predecessor.map_or(1, |earlier| earlier.attempt + 1),
            tag: child.tag,
            spawned_at: timestamp(self.now),
            spawn_seq: self.state.seq,
            brief_digest: child.brief_digest,
            fingerprint: child.fingerprint,
            supersedes: predecessor.map(|earlier| earlier.id.clone()),
        };
        self.emit(match self.state.ledger.check_spawn(&spawned) {
            Ok(()) => Event::DelegationSpawned(Box::new(spawned)),
            Err(problem) => {
                let message = format!("the lineage edge {problem}, and is not recorded");
                Event::Noticed {
                    node: spawned.node,
                    notice: Notice { kind: NoticeKind::Warning, message },
                }
            }
        });
    }
}

/// Compact JSON with sorted keys: the params and inputs that the frame has, and what it runs.
fn brief(frame: &Frame, target: &str) -> String {
    let inputs: BTreeMap<_, _> = frame.context.arguments().collect();
    serde_json::json!({ "inputs": inputs, "target": target }).to_string()
}
