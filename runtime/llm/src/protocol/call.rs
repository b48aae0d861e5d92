//! A request, as it goes to one model.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::answer::is_tagged;
use super::{Concession, Continuation};
use crate::meter::prompt_tokens;
use crate::{Block, Catalog, Effort, Image, Provider, Reasoning, Request, ResponseFormat};
use crate::{Role, ToolDefinition, ToolResult};

/// The length of a prompt is only estimated, so it never squeezes the output limit below this.
const LEAST_ROOM: u64 = 16_384;

pub(crate) struct Call<'a> {
    /// As the service knows it.
    pub model: Cow<'a, str>,
    /// The fingerprints of reasoning and images that have been refused.
    pub refused: HashSet<u64>,
    pub continuation: Option<&'a Continuation>,
    pub(super) provider: Provider,
    pub(super) request: &'a Request,
    pub(super) effort: Option<Effort>,
    /// The format to send in the protocol's own field.
    pub(super) format: &'a ResponseFormat,
    /// `None` leaves it to the service.
    pub(super) output_limit: Option<u32>,
    takes_images: bool,
    conceded: Vec<Concession>,
}

impl<'a> Call<'a> {
    pub fn new(
        request: &'a Request,
        provider: Provider,
        model: &'a str,
        catalog: &'a Catalog,
    ) -> Self {
        let listed = catalog.find(provider.name(), model);
        let own_limit = listed.and_then(|model| {
            let (limit, window) = (model.output_limit?, model.context_window.unwrap_or(u64::MAX));
            // Code has more tokens to a byte than the estimate allows for.
            let room = window.saturating_sub(prompt_tokens(request) / 2 * 3).max(LEAST_ROOM);
            Some(limit.min(room.try_into().unwrap_or(u32::MAX)))
        });
        // vLLM and Ollama force the format on every reply, so that no tool is ever called.
        let hides_tools = provider.speaks_chat() && !request.tools.is_empty();
        Self {
            model: catalog.wire_name(provider.name(), model),
            refused: HashSet::new(),
            continuation: None,
            provider,
            request,
            effort: request.effort,
            format: if hides_tools { &ResponseFormat::Text } else { &request.format },
            output_limit: request.max_output_tokens.or(own_limit),
            takes_images: listed.is_some_and(|model| model.takes_images),
            conceded: Concession::known_for(provider).to_vec(),
        }
    }

    /// Every way in which this call can still give way, in the order in which to try them.
    pub fn concessions(&self) -> Vec<Concession> {
        let format = match self.format {
            ResponseFormat::Text => None,
            ResponseFormat::JsonObject => Some(Concession::Format(None)),
            ResponseFormat::JsonSchema(schema) => Some(Concession::Format(Some(schema.clone()))),
        };
        let has_limit = self.output_limit.is_some() || self.provider == Provider::Anthropic;
        let general = [
            self.sent_reasoning().next().map(|_| Concession::Reasoning),
            self.sent_images().next().map(|_| Concession::Images),
            self.effort.map(Concession::Effort),
            format,
            has_limit.then_some(Concession::OutputLimit),
        ];
        let chat = Concession::CHAT.into_iter().filter(|_| self.provider.speaks_chat());
        chat.chain(general.into_iter().flatten()).filter(|each| !self.concedes(each)).collect()
    }

    pub fn concede(&mut self, concession: Concession) {
        self.refused.extend(self.content(&concession));
        match concession {
            Concession::Effort(effort) => {
                self.effort = (effort > Effort::High).then_some(Effort::High)
            }
            Concession::Format(_) => self.format = &ResponseFormat::Text,
            Concession::OutputLimit => self.output_limit = None,
            _ => {}
        }
        self.conceded.push(concession);
    }

    /// The fingerprints of what a concession takes out of the history.
    pub fn content(&self, concession: &Concession) -> Vec<u64> {
        match concession {
            Concession::Reasoning => self.sent_reasoning().map(fingerprint).collect(),
            Concession::Images => self.sent_images().map(fingerprint).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn concedes(&self, concession: &Concession) -> bool {
        self.conceded.contains(concession)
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

    /// Each message, without what providers refuse: blank texts, foreign or refused reasoning,
    /// and reasoning that was cut off before it led to anything.
    pub(super) fn history(&self) -> impl Iterator<Item = (Role, Vec<&'a Block>)> {
        let sendable = move |block: &&Block| match block {
            Block::Text { text } => !text.trim().is_empty(),
            Block::Reasoning(reasoning) => self.may_replay(reasoning),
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

    /// A result's text, and the images that the model takes.
    pub(super) fn result<'r>(&self, result: &'r ToolResult) -> (Cow<'r, str>, &'r [Image]) {
        if result.images.is_empty() || (self.takes_images && !self.was_refused(&result.images)) {
            return (Cow::from(&result.content), &result.images);
        }
        let note = "[An image is left out here, because the model does not take it.]";
        (format!("{}\n{note}", result.content).into(), &[])
    }

    fn may_replay(&self, reasoning: &Reasoning) -> bool {
        reasoning.provider == self.provider.name()
            && (self.provider.speaks_chat() || !is_tagged(reasoning))
            && !self.was_refused(reasoning)
    }

    fn was_refused(&self, content: impl Hash) -> bool {
        !self.refused.is_empty() && self.refused.contains(&fingerprint(content))
    }

    /// Those of each result that has any.
    fn sent_images(&self) -> impl Iterator<Item = &'a [Image]> {
        self.history().flat_map(|(_, blocks)| blocks).filter_map(|block| match block {
            Block::ToolResult(result) => Some(self.result(result).1).filter(|it| !it.is_empty()),
            _ => None,
        })
    }

    fn sent_reasoning(&self) -> impl Iterator<Item = &'a Reasoning> {
        self.history().flat_map(|(_, blocks)| blocks).filter_map(|block| match block {
            Block::Reasoning(reasoning) => Some(reasoning),
            _ => None,
        })
    }
}

pub(super) fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
