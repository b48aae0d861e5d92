//! What a frame does next. Each decision is one record, so that a crash never leaves half of one.

mod budget;
mod call;
mod delegate;
mod dispatch;
mod failure;
mod fork;
mod gates;
mod route;
mod stop;
mod turns;

use dip_ir::{Action, NodeKind};

pub(crate) use call::{arguments, passed};
pub use fork::BranchResult;
pub use route::after_failure;

use crate::engine::InFlight;
use crate::{
    Cause, Ending, Engine, Event, Finish, Flaw, Frame, Halt, Id, Move, Outcome, Phase, Return,
    RunEnd, RunStatus, Status, Work,
};

/// Where a frame goes, or why it goes nowhere.
type Route = Result<Move, Halt>;

impl Engine {
    /// Emits nothing if the frame has to wait.
    pub(crate) fn advance(&mut self, id: Id) {
        let Some(frame) = self.state.frames.get(&id) else { return };
        match (&frame.ending, frame.phase) {
            (Some(ending), _) if frame.parent.is_none() => self.end_run(self.verdict(ending)),
            (Some(_), _) => {}
            _ if frame.stopping.is_some() => self.wind_down(id),
            (None, Phase::Ready { not_before }) => {
                if self.is_due(id, not_before) {
                    self.arrive(id);
                }
            }
            (None, Phase::Running { task }) if self.out.contains_key(&task) => {}
            (None, Phase::Running { task }) => {
                if let Err(flaw) = self.run(id, task) {
                    self.halt(id, Cause::Fatal, flaw.to_string());
                }
            }
            (None, Phase::Finished) => self.depart(id),
        }
    }

    fn arrive(&mut self, id: Id) {
        let frame = self.frame(id);
        let node = frame.node_id();
        if !frame.contains(node) {
            return self.end_branch(id);
        }
        // An exit that does work waits for the goal gates, so that a retry does not repeat it.
        if frame.branch().is_none()
            && node == frame.plan.workflow().exit
            && !frame.current().is_idle()
            && !frame.abandoned
            && let Some(route) = gates::judge(frame, Some(&frame.node))
        {
            return self.take(id, route);
        }
        if self.waits_its_turn(id) {
            self.queued.insert(id);
            return;
        }
        let (node, reopens) =
            fork::reopening(frame).map_or((node, None), |(fork, it)| (fork, Some(it)));
        let node = &frame.plan.workflow()[node];
        self.emit(Event::NodeStarted {
            frame: id,
            node: frame.scoped(&node.name),
            kind: node.kind(),
            attempt: frame.retries(&node.name) + 1,
            reopens,
        });
        self.agenda.extend(std::mem::take(&mut self.queued));
    }

    /// An error is fatal to the frame.
    fn run(&mut self, id: Id, task: Id) -> Result<(), Flaw> {
        let plan = self.frame(id).plan.clone();
        let node_id = self.frame(id).node_id();
        let is_end = [plan.workflow().start, plan.workflow().exit].contains(&node_id);
        match &plan.workflow()[node_id].action {
            Action::Tool(tool) => self.run_tool(id, task, tool)?,
            Action::Human(human) => self.ask(id, task, human),
            Action::Agent(agent) if agent.prompt.is_some() => self.run_agent(id, task, agent)?,
            Action::Agent(_) if !is_end => return Err(Flaw::NoPrompt),
            _ if self.is_handed_over(id) => self.dispatch(id, task, Work::Assumed),
            Action::Agent(_) | Action::Conditional => {
                self.finish(id, task, self.frame(id).passed_on())
            }
            Action::Parallel(parallel) => self.fork(id, task, parallel)?,
            Action::FanIn(fan_in) => self.join(id, task, fan_in)?,
            Action::Subgraph(subgraph) => self.call(id, task, subgraph)?,
            Action::ManagerLoop(manager) => self.supervise(id, task, manager)?,
        }
        Ok(())
    }

    pub(crate) fn accept(&mut self, out: InFlight, task: Id, result: Return) {
        let id = out.frame;
        self.end_sessions(id, &result);
        match result {
            Return::Done(outcome) => match self.frame(id).kind {
                NodeKind::Parallel if !self.is_handed_over(id) => self.sealed(id, task, outcome),
                NodeKind::FanIn if !self.is_handed_over(id) => self.merged(id, task, outcome),
                _ => self.finish(id, task, outcome),
            },
            Return::Fatal(message) if !out.cancelled => self.halt(id, Cause::Fatal, message),
            Return::NotReady(obstacle, message) if !out.cancelled => {
                self.halt(id, obstacle.into(), message)
            }
            Return::Cancelled if !out.cancelled => {
                let node = self.frame(id).scoped(&self.frame(id).node);
                self.stop(RunStatus::Fail, Halt::new(Cause::Interrupted, node, "interrupted"));
            }
            Return::Fatal(_) | Return::NotReady(..) | Return::Cancelled => {}
        }
    }

    fn finish(&mut self, id: Id, task: Id, outcome: Outcome) {
        let frame = self.frame(id);
        let is_agent = frame.current().prompted_agent().is_some();
        let finish = Finish {
            used_answer: is_agent && outcome.status != Status::Retry,
            memo: self.memo_key(id).filter(|_| outcome.status == Status::Success),
            ..self.finish_of(id, task, outcome)
        };
        self.emit(Event::NodeFinished(Box::new(finish)));
    }

    fn finish_of(&self, id: Id, task: Id, outcome: Outcome) -> Finish {
        let frame = self.frame(id);
        Finish { frame: id, task, node: frame.scoped(&frame.node), outcome, ..Finish::default() }
    }

    fn depart(&mut self, id: Id) {
        let frame = self.frame(id);
        let status = frame.last.as_ref().map_or(Status::Success, |last| last.status);
        if status == Status::Retry {
            let jitter = fastrand::Rng::with_seed(self.state.setup.seed ^ self.state.seq).f64();
            self.take(id, route::after_retry(frame, jitter));
        } else if frame.branch().is_some() || frame.node_id() != frame.plan.workflow().exit {
            let route = route::onward(frame);
            match route.as_ref().ok().and_then(|step| route::going_nowhere(frame, step)) {
                Some(halt) => self.stop(RunStatus::BudgetExceeded, halt),
                None => self.take(id, route),
            }
        } else if frame.abandoned {
            self.halt(id, Cause::Abandoned, "the run was abandoned at a gate");
        } else if let Some(route) = gates::judge(frame, None) {
            self.take(id, route);
        } else {
            self.end_frame(id, route::last_result(frame));
        }
    }

    fn take(&mut self, id: Id, route: Route) {
        match route {
            Ok(step) => _ = self.emit(Event::Moved(Box::new(step))),
            Err(halt) => self.end_frame(id, Ending::Halt(halt)),
        }
    }

    fn halt(&mut self, id: Id, cause: Cause, message: impl Into<String>) {
        let frame = self.frame(id);
        let node = frame.scoped(&frame.node);
        let message = match cause {
            Cause::Fatal => format!("`{node}` cannot run: {}", message.into()),
            _ => message.into(),
        };
        self.end_frame(id, Ending::Halt(Halt::new(cause, node, message)));
    }

    fn end_frame(&mut self, id: Id, ending: Ending) {
        self.emit(Event::FrameEnded { frame: id, ending });
        self.close_edge(self.frame(id).execution, None);
        self.agenda.extend(self.frame(id).parent);
        self.agenda.extend(std::mem::take(&mut self.queued));
    }

    /// What has ended one of the frame's children, and must stop the run. A waiting gate gives way to a graver cause.
    fn stop_within(&self, id: Id) -> Option<Halt> {
        let frame = self.frame(id);
        let stops = self.state.children(frame).filter(|_| frame.waits()).filter_map(Frame::stop);
        stops.min_by_key(|halt| halt.cause == Cause::Unanswered).cloned()
    }

    fn verdict(&self, ending: &Ending) -> RunEnd {
        match ending {
            Ending::Halt(halt) => RunEnd { status: halt.cause.status(), halt: Some(halt.clone()) },
            _ if self.state.overridden => {
                RunEnd { status: RunStatus::ValidationOverridden, halt: None }
            }
            _ => RunEnd { status: RunStatus::Success, halt: None },
        }
    }
}
