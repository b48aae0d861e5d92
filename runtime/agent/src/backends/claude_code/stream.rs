//! Turns what one `claude` process prints into records.

use std::collections::HashSet;

use dip_llm::Usage;
use serde_json::Value;

use super::line::{Block, Line, Message, StreamEvent, Summary, System};
use crate::backends::external::Conversation;
use crate::{Record, text};

#[derive(Default)]
pub struct Stream {
    pub has_started: bool,
    /// The last, since work in the background can lead to several.
    pub summary: Option<Box<Summary>>,
    /// Claude Code's word for the last error of the service.
    pub error: Option<String>,
    /// The last news of a subscription's limit.
    pub limit: Value,
    /// The tokens of the reply that is arriving.
    arriving: Option<Usage>,
    counted: HashSet<String>,
}

impl Stream {
    /// A line that is not understood is skipped.
    pub async fn take(&mut self, conversation: &mut Conversation<'_>, line: &[u8]) {
        let Ok(line) = serde_json::from_slice(line) else { return };
        let log = conversation.log;
        match line {
            Line::System(System::Init { session_id, model }) => {
                self.has_started = true;
                conversation.meter.runs_instead(&model);
                conversation.attach(&session_id).await;
            }
            Line::System(System::ApiRetry { error, retry_delay_ms }) => {
                let seconds = retry_delay_ms / 1000.0;
                log.warn(format!("`claude` met `{error}`, and asks again in {seconds:.0} s"));
            }
            Line::StreamEvent { event, parent_tool_use_id: None } => {
                self.take_event(conversation, event).await;
            }
            Line::StreamEvent { .. } => {}
            Line::Assistant { error: Some(error), parent_tool_use_id, .. } => {
                self.error = parent_tool_use_id.is_none().then_some(error);
            }
            Line::Assistant { message, parent_tool_use_id, .. } => {
                // A sub-agent's replies are not streamed, and are no turns of the session's own.
                if self.counted.insert(message.id.clone()) {
                    let record = match conversation.meter.reply(message.usage.usage()) {
                        Record::Replied(it) if parent_tool_use_id.is_some() => Record::Spent(it),
                        record => record,
                    };
                    conversation.record(record).await;
                }
                record_tools(conversation, message).await;
            }
            Line::User { message } => record_tools(conversation, message).await,
            Line::RateLimitEvent { rate_limit_info } => self.limit = rate_limit_info,
            Line::Result(summary) => {
                self.count_arriving(conversation).await;
                if let Some(models) = &summary.model_usage_since_last_result {
                    let usage = models.values().map(|tokens| tokens.usage()).sum();
                    let cost = models.values().map(|tokens| tokens.cost_usd).sum();
                    conversation.meter.settle(Some(usage), cost).await;
                }
                self.summary = Some(summary);
            }
        }
    }

    /// Settles what no result has. `is_new`: this process began the conversation.
    pub async fn finish(&mut self, conversation: &mut Conversation<'_>, is_new: bool) {
        self.count_arriving(conversation).await;
        let summary = self.summary.as_ref().filter(|it| it.model_usage_since_last_result.is_none());
        let usage = summary.map(|summary| summary.usage.usage());
        let cost = summary.and_then(|summary| summary.total_cost_usd).filter(|_| is_new);
        conversation.meter.settle(usage, cost).await;
    }

    async fn take_event(&mut self, conversation: &mut Conversation<'_>, event: StreamEvent) {
        match event {
            StreamEvent::MessageStart { message } => {
                self.count_arriving(conversation).await;
                self.arriving = Some(message.usage.usage());
                self.counted.insert(message.id);
            }
            StreamEvent::ContentBlockDelta { delta } => {
                if let Some(text) = delta.text.as_ref().or(delta.thinking.as_ref()) {
                    conversation.log.show(text, delta.text.is_none());
                }
            }
            StreamEvent::MessageDelta { usage } => {
                self.arriving = self.arriving.map(|earlier| usage.over(earlier));
                self.count_arriving(conversation).await;
            }
        }
    }

    /// A reply that broke off is billed too.
    async fn count_arriving(&mut self, conversation: &mut Conversation<'_>) {
        if let Some(usage) = self.arriving.take() {
            let record = conversation.meter.reply(usage);
            conversation.record(record).await;
        }
    }
}

async fn record_tools(conversation: &mut Conversation<'_>, message: Message) {
    let log = conversation.log;
    for block in message.content {
        let record = match block {
            Block::ToolUse { id, name, input } => log.tool_started(&id, &name, &input.to_string()),
            Block::ToolResult { tool_use_id, content, is_error } => {
                log.tool_ended(&tool_use_id, &text_of(&content), is_error.unwrap_or_default())
            }
            Block::Other => continue,
        };
        conversation.record(record).await;
    }
}

/// A tool result is a string or a list of blocks.
fn text_of(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten();
    text::paragraphs(
        content.as_str().into_iter().chain(blocks.filter_map(|block| block["text"].as_str())),
    )
}
