//! Handing a node's work to the driver.

use dip_ir::keys::{EPISODE_SUMMARIES, EPISODE_SUMMARY, LAST_COST, LAST_TURNS, OUTCOME};
use dip_ir::{Agent, CostLimit, Fidelity, Human, Tool};

use crate::engine::InFlight;
use crate::{
    AgentWork, Effect, Engine, Flaw, Id, NoticeKind, Question, Role, Task, ToolWork, Work,
    WorkflowLists, digest,
};

impl Engine {
    pub(super) fn run_tool(&mut self, id: Id, task: Id, tool: &Tool) -> Result<(), Flaw> {
        let work = ToolWork::new(self.frame(id), tool)?;
        self.dispatch(id, task, Work::Tool(work));
        Ok(())
    }

    pub(super) fn ask(&mut self, id: Id, task: Id, human: &Human) {
        let question = Question::new(self.frame(id), human);
        self.dispatch(id, task, Work::Ask(Box::new(question)));
    }

    pub(super) fn run_agent(&mut self, id: Id, task: Id, agent: &Agent) -> Result<(), Flaw> {
        if let Some(outcome) = self.memo_key(id).and_then(|key| self.state.memos.get(&key)) {
            let mut outcome = crate::Outcome { notices: Vec::new(), ..outcome.clone() };
            outcome.notice(
                NoticeKind::NodeMemoReplayed,
                "its fields and the context are as they were, so its result is too",
            );
            self.finish(id, task, outcome);
            return Ok(());
        }
        let frame = self.frame(id);
        let episodes = self.state.episodes.get(&frame.scoped(&frame.node)).cloned();
        let work = AgentWork::new(frame, self.settings_of(id, agent), episodes)?;
        let work = AgentWork { budget_left_usd: self.budget_left_usd(id), ..work };
        self.dispatch(id, task, Work::Agent(Box::new(work)));
        Ok(())
    }

    pub(super) fn dispatch(&mut self, id: Id, task: Id, work: Work) {
        let frame = self.frame(id);
        let mut around: Vec<_> = self.state.outwards(id).collect();
        around.reverse();
        let callers = around.iter().filter(|frame| !matches!(frame.role, Role::Branch { .. }));
        let mut lists = WorkflowLists::default();
        callers.for_each(|frame| lists.add(frame.plan.workflow()));
        let task = Task {
            id: task,
            frame: id,
            node: frame.scoped(&frame.node),
            kind: frame.kind,
            worktrees: around.iter().filter_map(|frame| frame.worktree.clone()).collect(),
            lists,
            is_in_a_loop: around.iter().any(|frame| {
                !frame.marks.restarts.is_empty() || frame.plan.graph.is_on_a_loop(frame.node_id())
            }),
            cost_limit: self.cost_limit(id, &work),
            work,
        };
        self.out.insert_mut(task.id, InFlight { frame: id, cancelled: false });
        self.step.effects.push(Effect::Run(Box::new(task)));
    }

    fn cost_limit(&self, id: Id, work: &Work) -> Option<CostLimit> {
        let setup = &self.state.setup;
        if setup.budget.cost_cents.is_some() || setup.allowance.micro_usd.is_some() {
            return Some(CostLimit::Flag);
        }
        let has_own = matches!(work, Work::Agent(it) if it.settings.params.max_cost_usd.is_some());
        let mut budgets = self.state.outwards(id).map(|frame| self.state.budget_of(frame));
        (has_own || budgets.any(|it| it.cost_cents.is_some())).then_some(CostLimit::Workflow)
    }

    pub(super) fn is_handed_over(&self, id: Id) -> bool {
        let (frame, shortcuts) = (self.frame(id), &self.state.setup.shortcuts);
        let name = frame.scoped(&frame.node);
        let is_closed = |reference| {
            frame.plan.child(reference).is_none()
                || shortcuts.entered.as_ref().is_some_and(|it| !it.contains(&*name))
        };
        shortcuts.handed_over.contains(&*name)
            || frame.current().child_reference().is_some_and(is_closed)
    }

    /// For a node that may be memoized, a digest of its fields and of the context that it does not itself write.
    pub(super) fn memo_key(&self, id: Id) -> Option<String> {
        let frame = self.frame(id);
        let mut agent = self.settings_of(
            id,
            frame
                .current()
                .prompted_agent()
                .filter(|agent| agent.params.memoize || !agent.late_params.is_empty())?,
        );
        agent.params =
            AgentWork::params(&frame.context, &agent).ok().filter(|params| params.memoize)?;
        if agent.fidelity != Fidelity::Full || agent.writable_paths.is_some() {
            return None;
        }
        let own_response = format!("response.{}", frame.node);
        let own = [
            own_response.as_str(),
            OUTCOME,
            LAST_COST,
            LAST_TURNS,
            EPISODE_SUMMARY,
            EPISODE_SUMMARIES,
        ];
        let mut context = frame.context.entries();
        context.retain(|key, _| !key.starts_with("node.") && !own.contains(key));
        let prompt = agent.prompt.as_ref().map(|prompt| frame.context.expand(prompt));
        Some(digest(
            serde_json::json!([frame.scoped(&frame.node), agent, prompt, context]).to_string(),
        ))
    }

    /// The agent, with what its branch overrides if it is a branch's target.
    fn settings_of(&self, id: Id, agent: &Agent) -> Agent {
        let frame = self.frame(id);
        if let Role::Branch { fork, position, target } = &frame.role
            && *target == frame.node
            && let Some(fork) = frame.plan.graph.find(fork)
            && let dip_ir::Action::Parallel(parallel) = &frame.plan.workflow()[fork].action
            && let Some(branch) = parallel.branches.get(*position)
        {
            return agent.in_branch(branch);
        }
        agent.clone()
    }
}
