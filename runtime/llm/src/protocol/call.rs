//! A request, as it goes to one model.

use serde_json::Value;

use crate::failure::Failure;
use crate::{Block, Effort, ErrorClass, Provider, Request, ResponseFormat, Role, ToolDefinition};

const DEFAULT_OUTPUT_LIMIT: u32 = 16_384;

pub(crate) struct Call<'a> {
    pub model: &'a str,
    pub(super) request: &'a Request,
    pub(super) effort: Option<Effort>,
    /// The format to send in the protocol's own field.
    pub(super) format: &'a ResponseFormat,
    /// Whether to send an output limit to a chat server, where it is optional.
    pub(super) limited: bool,
    provider: Provider,
}

/// A part of a request that not every model takes, and that a reply can do without.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extra {
    Effort(Effort),
    /// With its schema, if it has one: a model may refuse one schema and take another.
    Format(Option<Value>),
    /// Too high for many small models, and renamed at some servers.
    OutputLimit,
}

impl<'a> Call<'a> {
    pub fn new(request: &'a Request, provider: Provider, model: &'a str) -> Self {
        let (effort, format) = (request.effort, &request.format);
        Self {
            model,
            request,
            effort,
            format,
            limited: provider == Provider::OpenAiCompat,
            provider,
        }
    }

    pub fn extras(&self) -> Vec<Extra> {
        let format = match self.format {
            ResponseFormat::Text => None,
            ResponseFormat::JsonObject => Some(Extra::Format(None)),
            ResponseFormat::JsonSchema(schema) => Some(Extra::Format(Some(schema.clone()))),
        };
        let limit = self.limited.then_some(Extra::OutputLimit);
        [self.effort.map(Extra::Effort), format, limit].into_iter().flatten().collect()
    }

    pub fn leave_out(&mut self, extra: &Extra) {
        match extra {
            Extra::Effort(_) => self.effort = None,
            Extra::Format(_) => self.format = &ResponseFormat::Text,
            Extra::OutputLimit => self.limited = false,
        }
    }

    /// The system prompt, and the format in words where no field says it. JSON without a schema
    /// is always asked for in words too: OpenAI refuses a request that does not mention it.
    pub(super) fn system(&self) -> String {
        let ask = "Give your final answer as one JSON object, with nothing around it.";
        let format = match (&self.request.format, self.format) {
            (ResponseFormat::Text, _) | (_, ResponseFormat::JsonSchema(_)) => String::new(),
            (ResponseFormat::JsonObject, _) => ask.to_owned(),
            (ResponseFormat::JsonSchema(schema), _) => {
                format!("{ask} It must match this JSON Schema: {schema}")
            }
        };
        let parts = [&self.request.system, &format].map(String::as_str);
        parts.into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    /// Each message, without what providers refuse: blank texts, another provider's reasoning,
    /// and reasoning that was cut off before it led to anything.
    pub(super) fn history(&self) -> impl Iterator<Item = (Role, Vec<&'a Block>)> {
        let provider = self.provider.name();
        let sendable = move |block: &&Block| match block {
            Block::Text { text } => !text.trim().is_empty(),
            Block::Reasoning(reasoning) => reasoning.provider == provider,
            Block::ToolCall(_) | Block::ToolResult(_) => true,
        };
        self.request.messages.iter().filter_map(move |message| {
            let mut blocks: Vec<_> = message.blocks.iter().filter(sendable).collect();
            let last = blocks.iter().rposition(|block| !matches!(block, Block::Reasoning(_)))?;
            blocks.truncate(last + 1);
            Some((message.role, blocks))
        })
    }

    /// `None` when there are no tools, since some servers refuse an empty list.
    pub(super) fn tools(&self, shape: impl Fn(&ToolDefinition) -> Value) -> Option<Vec<Value>> {
        let tools = &self.request.tools;
        (!tools.is_empty()).then(|| tools.iter().map(shape).collect())
    }

    pub(super) fn output_limit(&self) -> u32 {
        self.request.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_LIMIT)
    }
}

impl Extra {
    pub fn is_refused_by(&self, failure: &Failure) -> bool {
        let names: &[&str] = match self {
            Self::Effort(_) => &["effort", "thinking level", "thinking_level", "thinkinglevel"],
            Self::Format(_) => &["format", "schema", "mime type"],
            Self::OutputLimit => &["max_tokens", "in the completion"],
        };
        // "For more information" names no field.
        let detail = failure.detail.to_lowercase().replace("information", "");
        matches!(failure.status, Some(400 | 422))
            && failure.class != ErrorClass::Billing
            && (failure.class == ErrorClass::Fatal || *self == Self::OutputLimit)
            && names.iter().any(|name| detail.contains(name))
    }

    pub fn consequence(&self) -> &'static str {
        match self {
            Self::Effort(_) => "The reasoning effort was refused, and is left out",
            Self::Format(_) => "The response format was refused, and is asked for in words",
            Self::OutputLimit => "The output limit was refused, and is left to the server",
        }
    }
}
