//! Lowers each kind of node.

use std::time::Duration;

use dip_ir::{
    Action, Agent, Backend, Branch, Condition, Effort, FanIn, Fidelity, Guard, Human, HumanMode,
    JailMode, JoinPolicy, ManagerLoop, ModelSource, Node, Parallel, ResponseFormat, Retry,
    RetryPolicy, Subgraph, Template, TimeoutAction, Tool,
};
use dip_policy::backend::removes_tools;
use dip_syntax::NodeKind;
use dip_syntax::fields::Key;
use dip_syntax::summary::Fields;
use dip_syntax::value::{parse_bool, parse_duration};

use super::layers::{Layers, Stylesheet};
use super::{count, duration, id, positive};
use crate::{Document, NodeView};

pub fn node<'db>(
    document: &Document<'db>,
    stylesheet: &Stylesheet<'db>,
    node: NodeView<'db>,
) -> Node {
    let layers = Layers::new(node.node, stylesheet, &document.summary.defaults);
    let find = |name: &str| document.shape.find(name).map(id);
    let reference = || node.reference().unwrap_or_default().to_owned();
    let entries = |key| node.fields.map(key).iter().map(|it| (it.key.clone(), it.value.clone()));
    let action = match node.kind {
        NodeKind::Agent => Action::Agent(agent(document, node, &layers).into()),
        NodeKind::Human => Action::Human(human(&layers).into()),
        NodeKind::Tool => Action::Tool(tool(document, node, &layers).into()),
        NodeKind::Conditional => Action::Conditional,
        NodeKind::Subgraph => Action::Subgraph(Subgraph {
            reference: reference(),
            params: entries(Key::Params)
                .map(|(key, value)| (key, Template::parse(value)))
                .collect(),
        }),
        NodeKind::ManagerLoop => Action::ManagerLoop(Box::new(ManagerLoop {
            reference: reference(),
            poll_interval: duration(layers.int(Key::PollInterval)),
            max_cycles: count(positive(layers.int(Key::MaxCycles))),
            stop_condition: layers.text(Key::StopCondition).and_then(guard),
            steer_condition: layers.text(Key::SteerCondition).and_then(guard),
            steer_context: entries(Key::SteerContext).collect(),
        })),
        NodeKind::Parallel => {
            let inline = Fields::default();
            let branches = node.members.iter().enumerate().filter_map(|(index, target)| {
                let fields = node.branches.get(index).unwrap_or(&inline);
                Some(Branch { target: find(target)?, ..branch(fields) })
            });
            Action::Parallel(Parallel {
                branches: branches.collect(),
                policy: join_policy(&layers),
                max_concurrency: positive(layers.param("max_concurrency").parse().ok()),
                branch_timeout: duration(parse_duration(layers.param("branch_timeout"))),
                worktrees: layers.param("isolation") == "worktree",
            })
        }
        NodeKind::FanIn => Action::FanIn(FanIn {
            sources: node.members.iter().filter_map(|source| find(source)).collect(),
            policy: join_policy(&layers),
            merge: layers.param("merge") == "sequential",
        }),
    };
    let base_delay = layers.int(Key::BaseDelay).and_then(|delay| delay.try_into().ok());
    Node {
        name: node.id.as_str().into(),
        label: layers.text(Key::Label).map(Template::parse),
        reads: layers.list(Key::Reads).unwrap_or_default(),
        writes: layers.list(Key::Writes).unwrap_or_default(),
        retry: Retry {
            policy: layers.word(Key::RetryPolicy, RetryPolicy::from_word).unwrap_or_default(),
            max_retries: count(layers.int(Key::MaxRetries)),
            base_delay: base_delay.map(Duration::from_nanos),
            target: node.fields.some(Key::RetryTarget).and_then(find),
            fallback: node.fields.some(Key::Fallback).and_then(find),
        },
        action,
    }
}

fn agent<'db>(document: &Document<'db>, node: NodeView<'db>, layers: &Layers) -> Agent {
    let template = |key| layers.text(key).map(Template::parse);
    let owned = |key| layers.text(key).map(str::to_owned);
    let prompt = Some(document.prompt(node)).filter(|prompt| !prompt.trim().is_empty());
    let system_prompt = match document.own(node, &[Key::SystemPrompt, Key::SystemPromptFile]) {
        Some(own) => Some(own.text),
        None => layers.text(Key::SystemPrompt).or(document.system_prompt(node).map(|it| it.text)),
    };
    let backend =
        |word: &str| Backend::from_word(word.parse::<dip_policy::backend::Backend>().ok()?.name());
    Agent {
        prompt: prompt.map(Template::parse),
        system_prompt: system_prompt.map(Template::parse),
        model: template(Key::Model),
        model_source: match (layers.near(Key::Model), layers.text(Key::Model)) {
            (Some(_), _) => ModelSource::Node,
            (None, Some(_)) => ModelSource::Defaults,
            (None, None) => ModelSource::Fallback,
        },
        provider: template(Key::Provider),
        reasoning_effort: layers.word(Key::ReasoningEffort, Effort::from_word),
        fidelity: layers.word(Key::Fidelity, Fidelity::from_word).unwrap_or_default(),
        backend: layers.word(Key::Backend, backend),
        working_dir: template(Key::WorkingDir),
        no_tools: layers.text(Key::ToolAccess).is_some_and(removes_tools),
        writable_paths: layers.list(Key::WritablePaths),
        jail_mode: layers.word(Key::WritablePathsMode, JailMode::from_word).unwrap_or_default(),
        last_response_truncate: positive(layers.int(Key::LastResponseTruncate)),
        response_format: layers.word(Key::ResponseFormat, ResponseFormat::from_word),
        response_schema: owned(Key::ResponseSchema),
        goal_gate: layers.bool(Key::GoalGate) == Some(true),
        auto_status: layers.bool(Key::AutoStatus) == Some(true),
        max_turns: count(positive(layers.int(Key::MaxTurns))),
        cmd_timeout: duration(layers.int(Key::CmdTimeout)),
        cache_tools: layers.bool(Key::CacheTools),
        compaction: owned(Key::Compaction),
        compaction_threshold: layers
            .float(Key::CompactionThreshold)
            .filter(|it| *it > 0.0 && *it <= 1.0),
        memoize: parse_bool(layers.param("memoize")) == Some(true),
        injection_cap: layers.param("injection_cap").parse().ok(),
        params: layers.params.clone(),
    }
}

fn human(layers: &Layers) -> Human {
    let owned = |key| layers.text(key).map(str::to_owned);
    Human {
        mode: layers.word(Key::Mode, HumanMode::from_word).unwrap_or_default(),
        prompt: layers.text(Key::Prompt).map(Template::parse),
        default: owned(Key::Default),
        questions_key: owned(Key::QuestionsKey),
        answers_key: owned(Key::AnswersKey),
        timeout: duration(layers.int(Key::Timeout)),
        timeout_action: layers
            .word(Key::TimeoutAction, TimeoutAction::from_word)
            .unwrap_or_default(),
    }
}

fn tool<'db>(document: &Document<'db>, node: NodeView<'db>, layers: &Layers) -> Tool {
    Tool {
        command: Template::parse(document.command(node).map_or("", |command| command.text)),
        timeout: duration(layers.int(Key::Timeout)),
        outputs: layers.list(Key::Outputs).unwrap_or_default(),
        marker_grep: layers.text(Key::MarkerGrep).map(str::to_owned),
        route_required: layers.bool(Key::RouteRequired) == Some(true),
        output_limit: positive(layers.int(Key::OutputLimit)),
    }
}

fn branch(fields: &Fields) -> Branch {
    Branch {
        model: fields.some(Key::Model).map(Template::parse),
        provider: fields.some(Key::Provider).map(Template::parse),
        fidelity: Fidelity::from_word(fields.text(Key::Fidelity)),
        no_tools: removes_tools(fields.text(Key::ToolAccess)),
        writable_paths: fields
            .get(Key::WritablePaths)
            .map(|_| fields.list(Key::WritablePaths).to_vec()),
        // A misspelt mode is the strict one.
        jail_mode: fields
            .some(Key::WritablePathsMode)
            .map(|it| JailMode::from_word(it).unwrap_or_default()),
        last_response_truncate: positive(fields.int(Key::LastResponseTruncate)),
        ..Branch::default()
    }
}

fn join_policy(layers: &Layers) -> Option<JoinPolicy> {
    match layers.param("fan_in_policy") {
        "any" => Some(JoinPolicy::Any),
        "all" => Some(JoinPolicy::All),
        "quorum" => positive(layers.param("quorum").parse().ok()).map(JoinPolicy::Quorum),
        _ => None,
    }
}

fn guard(text: &str) -> Option<Guard> {
    Some(Guard { text: text.into(), condition: Condition::parse(text).ok()?.condition })
}
