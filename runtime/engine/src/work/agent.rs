//! An agent node's prompt, shaped by its fidelity.

use std::borrow::Cow;

use dip_ir::keys::{LAST_RESPONSE, TOOL_STDERR, TOOL_STDOUT};
use dip_ir::params::{AgentParams, Params};
use dip_ir::{Agent, Namespace, Template, Text};
use serde::{Deserialize, Serialize};

use super::fidelity;
use crate::{Context, Flaw, Frame, Outcome, Trust, Writes, digest};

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
    /// How much more would breach the cost budget of the run, or of a child workflow around the node.
    pub budget_left_usd: Option<f64>,
    pub writes: Writes,
    /// The rest of the node, with its branch's overrides. Its templates are expanded above.
    pub settings: Agent,
}

impl AgentWork {
    pub(crate) fn new(
        frame: &Frame,
        mut settings: Agent,
        episodes: Option<Text>,
    ) -> Result<Self, Flaw> {
        settings.params = Self::params(&frame.context, &settings)?;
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
        let last_response = fidelity::allowed(&settings, frame.context.read(LAST_RESPONSE));
        let body = settings.prompt.as_ref().map(|it| prose(frame, it, last_response));
        Ok(Self {
            name: frame.node.clone(),
            prompt: fidelity::with_context(frame, &settings, &body.unwrap_or_default()),
            system_prompt: field(&settings.system_prompt, !frame.prefix.is_empty()),
            model: field(&settings.model, true),
            provider: field(&settings.provider, true),
            working_dir: field(&settings.working_dir, true),
            episodes,
            spent_usd: frame.retried_cost_usd(),
            budget_left_usd: None,
            writes: Writes(frame.current().writes.clone()),
            settings,
        })
    }

    /// The agent's params, with those that use `${params.*}` read too.
    pub(crate) fn params(context: &Context, agent: &Agent) -> Result<AgentParams, Flaw> {
        let mut params = agent.params.clone();
        for (name, template) in &agent.late_params {
            params.set(name, &setting(context, name, template)?)?;
        }
        Ok(params)
    }

    /// Changes when the author edits what the agent is told, and not with the context that it is shown.
    pub fn wording(&self) -> String {
        let texts = [&self.settings.prompt, &self.settings.system_prompt];
        digest(serde_json::json!(texts.map(|it| it.as_ref().map(Template::text))).to_string())
    }

    /// Stores the agent's reply where later nodes look for it. `writes` is applied apart.
    pub fn respond(&self, text: &str, outcome: &mut Outcome) {
        outcome.set(LAST_RESPONSE, text);
        outcome.set(format!("response.{}", self.name), text);
    }
}

/// A param can be a command, such as `verify_command`, so it takes only what a command may take as code.
fn setting(context: &Context, key: &str, template: &Template) -> Result<String, Flaw> {
    let mut is_trusted = true;
    let expanded = template.expand(|reference| {
        let is_param = reference.namespace == Namespace::Params;
        is_trusted &= !is_param || context.trust(&reference.key) == Trust::Code;
        is_param.then(|| context.read(&reference.key).into())
    });
    is_trusted.then(|| expanded.into_owned()).ok_or_else(|| Flaw::UntrustedParam(key.to_owned()))
}

/// Expands text that a model or a person reads, in which a command's output stands in a block of its own.
pub(super) fn prose<'f>(frame: &'f Frame, template: &Template, last_response: &'f str) -> String {
    let expanded = template.expand(|reference| {
        let value = if reference.key == LAST_RESPONSE {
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
            TOOL_STDOUT if !value.is_empty() => "Tool Stdout",
            TOOL_STDERR if !value.is_empty() => "Tool Stderr",
            _ => return Some(value.into()),
        };
        // Longer than any run of backticks in the output, which therefore cannot close it.
        let fence =
            "`".repeat(value.split(|c| c != '`').map(|run| run.len() + 1).fold(3, usize::max));
        Some(format!("\n\n## {heading}\n\n{fence}text\n{value}\n{fence}\n").into())
    });
    expanded.into_owned()
}
