//! Lowers each kind of node.

use std::time::Duration;

use dip_ir::params::{self, AgentParams, Params};
use dip_ir::{
    Action, Agent, Backend, Branch, Effort, FanIn, Fidelity, Guard, Human, HumanMode, JailMode,
    ManagerLoop, ModelSource, Node, Parallel, ResponseFormat, Retry, RetryPolicy, Subgraph,
    Template, TimeoutAction, Tool, ToolAccess,
};
use dip_syntax::fields::Key;
use dip_syntax::summary::{Entry, Fields};
use dip_syntax::{NodeKind, condition};

use super::{count, duration, id, positive};
use crate::resolve::params_of;
use crate::{Document, NodeView};

pub fn node<'db>(document: &Document<'db>, node: NodeView<'db>) -> Node {
    let (fields, defaults) = (&node.fields, &document.summary.defaults);
    let find = |name: &str| document.shape.find(name).map(id);
    let reference = || node.reference().unwrap_or_default().to_owned();
    let entries = |key| fields.map(key).iter().map(|it| (it.key.clone(), it.value.clone()));
    let action = match node.kind {
        NodeKind::Agent => Action::Agent(agent(document, node).into()),
        NodeKind::Human => Action::Human(human(fields).into()),
        NodeKind::Tool => Action::Tool(tool(document, node).into()),
        NodeKind::Conditional => Action::Conditional,
        NodeKind::Subgraph => Action::Subgraph(Subgraph {
            reference: reference(),
            params: entries(Key::Params)
                .map(|(key, value)| (key, Template::parse(value)))
                .collect(),
        }),
        NodeKind::ManagerLoop => Action::ManagerLoop(Box::new(ManagerLoop {
            reference: reference(),
            poll_interval: duration(fields.int(Key::PollInterval)),
            max_cycles: count(positive(fields.int(Key::MaxCycles))),
            stop_condition: fields.some(Key::StopCondition).and_then(guard),
            steer_condition: fields.some(Key::SteerCondition).and_then(guard),
            steer_context: entries(Key::SteerContext).collect(),
        })),
        NodeKind::Parallel => {
            let inline = Fields::default();
            let branches = node.members.iter().enumerate().filter_map(|(index, target)| {
                let fields = node.branches.get(index).unwrap_or(&inline);
                Some(Branch { target: find(target)?, ..branch(fields) })
            });
            Action::Parallel(Parallel { branches: branches.collect(), params: params_of(&node).0 })
        }
        NodeKind::FanIn => Action::FanIn(FanIn {
            sources: node.members.iter().filter_map(|source| find(source)).collect(),
            params: params_of(&node).0,
        }),
    };
    let base_delay = fields.int(Key::BaseDelay).and_then(|delay| delay.try_into().ok());
    let policy = |fields: &Fields| RetryPolicy::from_word(fields.text(Key::RetryPolicy));
    Node {
        name: node.id.as_str().into(),
        label: fields.some(Key::Label).map(Template::parse),
        reads: list(fields, Key::Reads),
        writes: list(fields, Key::Writes),
        retry: Retry {
            policy: policy(fields).or(policy(defaults)).unwrap_or_default(),
            max_retries: count(fields.int(Key::MaxRetries).or(defaults.int(Key::MaxRetries))),
            base_delay: base_delay.map(Duration::from_nanos),
            target: fields.some(Key::RetryTarget).and_then(find),
            fallback: fields.some(Key::Fallback).and_then(find),
        },
        action,
    }
}

fn agent<'db>(document: &Document<'db>, node: NodeView<'db>) -> Agent {
    let (fields, defaults) = (&node.fields, &document.summary.defaults);
    let text = |key| fields.some(key).or(defaults.some(key));
    let fidelity = |fields: &Fields| Fidelity::from_word(fields.text(Key::Fidelity));
    let prompt = Some(document.prompt(node)).filter(|prompt| !prompt.trim().is_empty());
    let is_late = |it: &&Entry| {
        params::is_late(&it.value) && params::find(AgentParams::TABLE, &it.key).is_some()
    };
    let late_params = fields.map(Key::Params).iter().filter(is_late);
    Agent {
        prompt: prompt.map(Template::parse),
        system_prompt: document.system_prompt(node).map(|it| Template::parse(it.text)),
        model: text(Key::Model).map(Template::parse),
        model_source: match (fields.some(Key::Model), defaults.some(Key::Model)) {
            (Some(_), _) => ModelSource::Node,
            (None, Some(_)) => ModelSource::Defaults,
            (None, None) => ModelSource::Fallback,
        },
        provider: text(Key::Provider).map(Template::parse),
        reasoning_effort: Effort::from_word(fields.text(Key::ReasoningEffort)),
        fidelity: fidelity(fields).or(fidelity(defaults)).unwrap_or_default(),
        backend: Backend::from_word(fields.text(Key::Backend).trim()),
        working_dir: fields.some(Key::WorkingDir).map(Template::parse),
        tool_access: ToolAccess::of(fields.text(Key::ToolAccess)),
        writable_paths: fields.get(Key::WritablePaths).map(|_| list(fields, Key::WritablePaths)),
        jail_mode: JailMode::from_word(fields.text(Key::WritablePathsMode)).unwrap_or_default(),
        last_response_truncate: positive(fields.int(Key::LastResponseTruncate)),
        response_format: ResponseFormat::from_word(fields.text(Key::ResponseFormat)),
        response_schema: fields.some(Key::ResponseSchema).map(str::to_owned),
        goal_gate: fields.is_set(Key::GoalGate),
        auto_status: fields.is_set(Key::AutoStatus),
        max_turns: count(positive(fields.int(Key::MaxTurns))),
        cmd_timeout: duration(fields.int(Key::CmdTimeout)),
        cache_tools: fields.bool(Key::CacheTools).or(defaults.bool(Key::CacheTools)),
        compaction: text(Key::Compaction).map(str::to_owned),
        compaction_threshold: fields
            .float(Key::CompactionThreshold)
            .filter(|it| *it > 0.0 && *it <= 1.0),
        params: params_of(&node).0,
        late_params: late_params.map(|it| (it.key.clone(), Template::parse(&*it.value))).collect(),
    }
}

fn human(fields: &Fields) -> Human {
    let owned = |key| fields.some(key).map(str::to_owned);
    Human {
        mode: HumanMode::from_word(fields.text(Key::Mode)).unwrap_or_default(),
        prompt: fields.some(Key::Prompt).map(Template::parse),
        default: owned(Key::Default),
        questions_key: owned(Key::QuestionsKey),
        answers_key: owned(Key::AnswersKey),
        timeout: duration(fields.int(Key::Timeout)),
        timeout_action: TimeoutAction::from_word(fields.text(Key::TimeoutAction))
            .unwrap_or_default(),
    }
}

fn tool<'db>(document: &Document<'db>, node: NodeView<'db>) -> Tool {
    let fields = &node.fields;
    Tool {
        command: Template::parse(document.command(node).map_or("", |command| command.text)),
        timeout: duration(fields.int(Key::Timeout)),
        outputs: list(fields, Key::Outputs),
        marker_grep: fields.some(Key::MarkerGrep).map(str::to_owned),
        route_required: fields.is_set(Key::RouteRequired),
        output_limit: positive(fields.int(Key::OutputLimit)),
    }
}

fn branch(fields: &Fields) -> Branch {
    Branch {
        model: fields.some(Key::Model).map(Template::parse),
        provider: fields.some(Key::Provider).map(Template::parse),
        fidelity: Fidelity::from_word(fields.text(Key::Fidelity)),
        tool_access: ToolAccess::of(fields.text(Key::ToolAccess)),
        writable_paths: fields.get(Key::WritablePaths).map(|_| list(fields, Key::WritablePaths)),
        // A misspelt mode is the strict one.
        jail_mode: fields
            .some(Key::WritablePathsMode)
            .map(|it| JailMode::from_word(it).unwrap_or_default()),
        last_response_truncate: positive(fields.int(Key::LastResponseTruncate)),
        ..Branch::default()
    }
}

fn list(fields: &Fields, key: Key) -> Vec<String> {
    fields.list(key).iter().filter(|item| !item.is_empty()).cloned().collect()
}

fn guard(text: &str) -> Option<Guard> {
    Some(Guard { text: text.into(), condition: condition::parse(text).ok()?.condition })
}
