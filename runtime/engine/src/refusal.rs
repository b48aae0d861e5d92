//! What the files alone show could never work. `run`, `simulate` and `explore` refuse it before the first node.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dip_ir::{Action, Agent, Node, Template, Text, Tool};
use dip_policy::command::{self, prepare};
use dip_policy::data::Piece;
use dip_policy::jail::{GlobError, WritablePaths};
use dip_policy::lists::CommandLists;

use crate::decide::{arguments, passed};
use crate::{AgentWork, CommandPart, Context, Plan, Setup, Trust, WorkflowLists};

/// Calls that differ in their params can multiply without end. Those past this many are judged as they run.
const MOST_CALLS: usize = 10_000;

#[derive(Debug, thiserror::Error)]
#[error("`{node}` cannot run: {flaw}")]
pub struct Refusal {
    /// Scoped.
    pub node: Text,
    pub flaw: Flaw,
}

#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error(transparent)]
    Command(#[from] command::Refusal),
    #[error("`marker_grep` is not a valid pattern: `{0}`")]
    Marker(String),
    #[error(transparent)]
    Jail(#[from] GlobError),
    #[error("it is an agent with no prompt")]
    NoPrompt,
    #[error("`steer_condition` and `steer_context` need each other")]
    HalfSteering,
    #[error("its command is blank")]
    BlankCommand,
    #[error("its workflow was not found")]
    NoChild,
    #[error("no `fan_in` joins its branches")]
    NoJoin,
    #[error("it is inside one of its own branches, and would fork without end")]
    ForkInItself,
    #[error("no parallel node has run before it")]
    NoFork,
    #[error(transparent)]
    Param(#[from] dip_ir::params::BadParam),
    #[error("its `{0}` uses a param that a model, a command or a person may have written")]
    UntrustedParam(String),
    #[error(transparent)]
    Input(#[from] dip_ir::InputError),
    #[error("the file or secret input `{0}` cannot be passed as a param")]
    StagedInput(String),
}

/// Of the workflow and all its children. `lists` adds the operator's command lists to those of the workflows.
pub fn refusals(
    plan: &Arc<Plan>,
    params: &BTreeMap<String, String>,
    lists: impl Fn(&WorkflowLists) -> CommandLists,
) -> Vec<Refusal> {
    let setup = Setup { params: params.clone(), ..Setup::default() };
    let context = Context::at_start(plan, crate::state::arguments_of(&setup));
    let root =
        Call { plan: plan.clone(), prefix: String::new(), context, around: Default::default() };
    let (mut pending, mut seen, mut found) = (vec![root], BTreeSet::new(), Vec::new());
    while let Some(mut call) = pending.pop().filter(|_| seen.len() < MOST_CALLS) {
        let workflow = call.plan.workflow();
        call.around.add(workflow);
        if !seen.insert(call.identity()) {
            continue;
        }
        let (lists, later) = (lists(&call.around), pending.len());
        for id in workflow.node_ids() {
            let is_end = [workflow.start, workflow.exit].contains(&id);
            match call.judge(&workflow[id], is_end, &lists) {
                Ok(child) => pending.extend(child),
                Err(flaw) => found.push(Refusal { node: call.scoped(&workflow[id]).into(), flaw }),
            }
        }
        pending[later..].reverse();
    }
    found
}

/// A workflow, with what is known of how it is called.
struct Call {
    plan: Arc<Plan>,
    prefix: String,
    context: Context,
    around: WorkflowLists,
}

impl Call {
    /// Gives the node's child workflow, if it has one.
    fn judge(&self, node: &Node, is_end: bool, lists: &CommandLists) -> Result<Option<Self>, Flaw> {
        match &node.action {
            Action::Tool(tool) => self.judge_tool(tool, lists)?,
            Action::Agent(agent) if agent.prompt.is_some() => self.judge_agent(agent)?,
            Action::Agent(_) if !is_end => return Err(Flaw::NoPrompt),
            Action::Parallel(parallel) => {
                for globs in parallel.branches.iter().flat_map(|it| &it.writable_paths) {
                    WritablePaths::new(globs)?;
                }
            }
            Action::Subgraph(call) => return self.child(node, &call.params),
            Action::ManagerLoop(it)
                if it.steer_condition.is_some() == it.steer_context.is_empty() =>
            {
                return Err(Flaw::HalfSteering);
            }
            Action::ManagerLoop(_) => return self.child(node, &BTreeMap::new()),
            _ => {}
        }
        Ok(None)
    }

    fn judge_tool(&self, tool: &Tool, lists: &CommandLists) -> Result<(), Flaw> {
        let parts = CommandPart::of(&self.context, &tool.command);
        let pieces = parts.iter().map(|part| match part.piece() {
            Piece::Data { name, .. } => Piece::Data { name, value: "0" },
            code => code,
        });
        prepare(&pieces.collect::<Vec<_>>(), lists)?;
        match &tool.marker_grep {
            Some(pattern) if regex_syntax::parse(pattern).is_err() => {
                Err(Flaw::Marker(pattern.clone()))
            }
            _ => Ok(()),
        }
    }

    fn judge_agent(&self, agent: &Agent) -> Result<(), Flaw> {
        agent.writable_paths.as_deref().map(WritablePaths::new).transpose()?;
        AgentWork::params(&self.context, agent).map(drop)
    }

    fn child(
        &self,
        node: &Node,
        params: &BTreeMap<String, Template>,
    ) -> Result<Option<Self>, Flaw> {
        let Some(plan) = node.child_reference().and_then(|it| self.plan.child(it)) else {
            return Ok(None);
        };
        let given = passed(&self.context, params);
        // Only a run can tell whether a node's result suits an input.
        let inputs = plan.workflow().inputs.iter().filter(|input| {
            let value = given.get(&format!("graph.params.{}", input.name));
            input.is_staged() || value.is_none_or(|it| it.trust == Trust::Code)
        });
        let inputs: Vec<_> = inputs.collect();
        let context = Context::at_start(plan, arguments(given, inputs)?);
        let (prefix, around) = (self.scoped(node) + "/", self.around.clone());
        Ok(Some(Self { plan: plan.clone(), prefix, context, around }))
    }

    fn scoped(&self, node: &Node) -> String {
        format!("{}{}", self.prefix, node.name)
    }

    /// Two calls that agree in this have the same flaws.
    fn identity(&self) -> impl Ord + use<> {
        let value =
            |(key, value): (&String, &Text)| (key.clone(), value.clone(), self.context.trust(key));
        let arguments: Vec<_> = self.context.arguments().map(value).collect();
        (Arc::as_ptr(&self.plan), arguments, self.around.clone())
    }
}
