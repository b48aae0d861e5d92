//! Turns what an ACP agent reports about one prompt into records and an answer.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, SessionUpdate, ToolCallContent, ToolCallStatus, ToolCallUpdate,
    ToolKind,
};
use dip_llm::Usage;
use dip_policy::backend::ToolAccess;
use serde_json::Value;

use super::failure;
use crate::backends::external::{Conversation, Maker};
use crate::text;

/// Lives as long as the agent's process.
#[derive(Default)]
pub struct Updates {
    maker: Option<Maker>,
    /// What the agent has said since its last tool call.
    pub answer: String,
    /// Codex says so even under another name, when its answer is the error's text.
    pub has_failed: bool,
    /// A call that `tool_access` should have made impossible.
    pub trespass: Option<String>,
    calls: HashMap<String, Call>,
    /// The size of the conversation in tokens, if the agent reports it, and in bytes.
    used: Option<u64>,
    bytes: usize,
    /// The bytes that the model has written since the last reply was counted.
    written: usize,
    /// The agent's running total of dollars: as last reported, and as last settled.
    reported_usd: Option<f64>,
    settled_usd: Option<f64>,
}

#[derive(Default)]
struct Call {
    title: String,
    kind: ToolKind,
    is_recorded: bool,
}

impl Updates {
    /// The running total of a session that was loaded may or may not include its earlier life.
    pub fn new(maker: Option<Maker>, is_new: bool) -> Self {
        Self { maker, settled_usd: is_new.then_some(0.0), ..Self::default() }
    }

    pub fn begin(&mut self, prompt: &[String]) {
        self.bytes += prompt.iter().map(String::len).sum::<usize>();
        (self.has_failed, self.written) = (false, 0);
        self.answer.clear();
    }

    pub async fn take(&mut self, conversation: &mut Conversation<'_>, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                // Gemini CLI marks the first text of a reply that it had to ask for again.
                if chunk.meta.as_ref().is_some_and(|meta| meta.contains_key("reset")) {
                    self.answer.clear();
                }
                let text = self.hear(conversation, chunk, false);
                self.answer += &text;
            }
            SessionUpdate::AgentThoughtChunk(chunk) => drop(self.hear(conversation, chunk, true)),
            SessionUpdate::ToolCall(call) => {
                self.answer.clear();
                self.written += call.title.len().max(1);
                self.advance(conversation, call.into()).await;
            }
            SessionUpdate::ToolCallUpdate(update) => self.advance(conversation, update).await,
            SessionUpdate::UsageUpdate(usage) => {
                let model = usage.meta.as_ref().and_then(|it| it.get("_claude/model")?.as_str());
                if let Some(model) = model {
                    conversation.meter.runs_instead(model);
                }
                self.used = Some(usage.used);
                // Claude's total also follows an error, which it words as if the model had.
                let is_total = self.maker == Some(Maker::Claude) && usage.cost.is_some();
                if (self.written > 0 && !is_total) || self.reports_each_reply() {
                    self.count_reply(conversation).await;
                }
                if let Some(cost) = usage.cost.filter(|cost| cost.currency == "USD") {
                    self.reported_usd = Some(cost.amount);
                    conversation.meter.reprice(self.cost_usd()).await;
                }
            }
            SessionUpdate::SessionInfoUpdate(info) => {
                let meta = Value::from(info.meta);
                self.has_failed |= meta["codex"]["threadStatus"]["type"] == "systemError";
                if let Some(notice) = failure::of_meta(&meta) {
                    conversation.log.warn(notice.message);
                }
            }
            _ => {}
        }
    }

    /// Takes the totals in the agent's answer to the prompt, which is null if it gave none.
    pub async fn settle(&mut self, conversation: &mut Conversation<'_>, answer: &Value) {
        let is_models = !answer.is_null() && !self.has_failed;
        if self.written > 0 && is_models && !self.reports_each_reply() {
            self.count_reply(conversation).await;
        }
        conversation.meter.settle(self.tokens(answer), self.cost_usd()).await;
        // After a prompt with no total, the next one's would include what was priced here.
        self.settled_usd = self.reported_usd.take();
    }

    /// What the agent says this prompt has cost.
    fn cost_usd(&self) -> Option<f64> {
        Some(self.reported_usd? - self.settled_usd?).filter(|cost| *cost >= 0.0)
    }

    /// These two send one `usage_update` for each reply, even one of which nothing else is shown.
    fn reports_each_reply(&self) -> bool {
        matches!(self.maker, Some(Maker::Codex | Maker::Gemini))
    }

    fn tokens(&self, answer: &Value) -> Option<Usage> {
        let mut tokens = tokens_of(&answer["usage"])?;
        match (self.maker, answer["_meta"]["quota"]["model_usage"].as_array()) {
            // Only these include its sub-agents.
            (Some(Maker::Claude), Some(models)) if !models.is_empty() => {
                tokens = models.iter().filter_map(|it| tokens_of(&it["token_count"])).sum();
            }
            // It counts cached tokens in the input too, and leaves thoughts out of the output.
            (Some(Maker::Gemini), _) => {
                let thoughts = answer["usage"]["thoughtTokens"].as_u64().unwrap_or_default();
                tokens.input = tokens.input.saturating_sub(tokens.cache_read);
                tokens.output = tokens.output.saturating_add(thoughts);
            }
            _ => {}
        }
        Some(tokens)
    }

    async fn count_reply(&mut self, conversation: &mut Conversation<'_>) {
        let written = std::mem::take(&mut self.written);
        self.bytes += written;
        let [whole, output] = [self.bytes, written].map(|bytes| bytes.div_ceil(4) as u64);
        let record = conversation.meter.estimated_reply(self.used.unwrap_or(whole), output);
        conversation.record(record).await;
    }

    fn hear(
        &mut self,
        conversation: &Conversation,
        chunk: ContentChunk,
        is_thought: bool,
    ) -> String {
        let text = text_of(chunk.content);
        self.written += text.len();
        conversation.log.show(&text, is_thought);
        text
    }

    async fn advance(&mut self, conversation: &mut Conversation<'_>, update: ToolCallUpdate) {
        let (log, id, fields) = (conversation.log, &*update.tool_call_id.0, update.fields);
        let status = fields.status.unwrap_or_default();
        let has_ended = matches!(status, ToolCallStatus::Completed | ToolCallStatus::Failed);
        let mut call = self.calls.remove(id).unwrap_or_default();
        call.title = fields.title.unwrap_or(call.title);
        call.kind = fields.kind.unwrap_or(call.kind);

        // Claude's adapter announces a call before the model has written its arguments.
        let is_unwritten = fields.raw_input.as_ref().is_some_and(|it| *it == serde_json::json!({}));
        if !call.is_recorded && (has_ended || !is_unwritten) {
            call.is_recorded = true;
            let arguments = fields.raw_input.map(|input| input.to_string()).unwrap_or_default();
            conversation.record(log.tool_started(id, &call.title, &arguments)).await;
        }
        if !has_ended {
            self.calls.insert(id.into(), call);
            return;
        }
        let is_allowed = match log.config.tool_access {
            ToolAccess::Full => true,
            ToolAccess::ReadOnly => matches!(call.kind, ToolKind::Read | ToolKind::Search),
            ToolAccess::None => false,
        };
        if !is_allowed && status == ToolCallStatus::Completed {
            self.trespass = Some(call.title);
        }
        if self.written > 0 && !self.reports_each_reply() {
            self.count_reply(conversation).await;
        }
        let parts = fields.content.into_iter().flatten();
        let shown = text::paragraphs(parts.filter_map(|part| match part {
            ToolCallContent::Content(part) => Some(text_of(part.content)),
            _ => None,
        }));
        let result = match fields.raw_output {
            Some(Value::String(raw)) => raw,
            Some(raw) if shown.is_empty() => raw.to_string(),
            _ => shown,
        };
        self.bytes += result.len();
        conversation.record(log.tool_ended(id, &result, status == ToolCallStatus::Failed)).await;
    }
}

fn tokens_of(usage: &Value) -> Option<Usage> {
    let count = |name: &str| usage[name].as_u64();
    Some(Usage {
        input: count("inputTokens")?,
        output: count("outputTokens")?,
        cache_read: count("cachedReadTokens").or(count("cachedInputTokens")).unwrap_or_default(),
        cache_write: count("cachedWriteTokens").unwrap_or_default(),
    })
}

fn text_of(block: ContentBlock) -> String {
    if let ContentBlock::Text(block) = block { block.text } else { String::new() }
}
