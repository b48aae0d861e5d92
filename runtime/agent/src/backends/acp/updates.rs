//! Turns what an ACP agent reports into records, a response and an estimate of its tokens.

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, SessionUpdate, ToolCallContent, ToolCallId, ToolCallStatus,
};
use dip_exec::CancellationToken;
use dip_llm::{Target, Usage};
use serde_json::Value;

use crate::session::{Answer, Log};
use crate::{Record, Spend, text};

pub struct Updates<'a> {
    log: &'a Log<'a>,
    answer: Answer,
    has_called: bool,
    /// Characters so far.
    input: usize,
    output: usize,
    /// The agent's own running total, which outranks our estimate.
    reported_usd: Option<f64>,
    recorded: Spend,
    over_cost: CancellationToken,
}

impl<'a> Updates<'a> {
    pub fn new(log: &'a Log<'a>) -> Self {
        Self {
            log,
            answer: Answer::default(),
            has_called: false,
            input: 0,
            output: 0,
            reported_usd: None,
            recorded: Spend::default(),
            over_cost: CancellationToken::new(),
        }
    }

    pub fn count_prompt(&mut self, texts: &[String]) {
        self.input += texts.iter().map(|text| text.chars().count()).sum::<usize>();
    }

    pub fn over_cost(&self) -> impl Future<Output = ()> + use<> {
        self.over_cost.clone().cancelled_owned()
    }

    pub fn is_silent(&self) -> bool {
        !self.has_called && self.answer.response.trim().is_empty()
    }

    pub async fn take(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                let text = self.hear(chunk, false);
                self.answer.response += &text;
            }
            SessionUpdate::AgentThoughtChunk(chunk) => drop(self.hear(chunk, true)),
            SessionUpdate::ToolCall(call) => {
                self.has_called = true;
                // Or a `STATUS:` line after the call would run on from the text before it.
                if self.answer.response.ends_with(|last| last != '\n') {
                    self.answer.response.push('\n');
                }
                let arguments = call.raw_input.map(|input| input.to_string()).unwrap_or_default();
                self.output += arguments.chars().count();
                let started = self.log.tool_started(&call.tool_call_id.0, &call.title, &arguments);
                self.log.append(started).await;
                self.advance(&call.tool_call_id, call.status, call.content, call.raw_output).await;
            }
            SessionUpdate::ToolCallUpdate(update) => {
                let fields = update.fields;
                let (status, content) =
                    (fields.status.unwrap_or_default(), fields.content.unwrap_or_default());
                self.advance(&update.tool_call_id, status, content, fields.raw_output).await;
            }
            SessionUpdate::UsageUpdate(usage) => {
                if let Some(cost) = usage.cost.filter(|cost| cost.currency == "USD") {
                    self.reported_usd = Some(cost.amount);
                    self.record_spend().await;
                }
            }
            _ => {}
        }
    }

    pub async fn finish(mut self) -> Answer {
        self.record_spend().await;
        let turns = self.answer.turns.max(u32::from(!self.is_silent()));
        Answer { turns, verdict: crate::verdict::find(&self.answer.response), ..self.answer }
    }

    fn hear(&mut self, chunk: ContentChunk, is_thought: bool) -> String {
        let text = text_of(chunk.content);
        self.output += text.chars().count();
        self.log.show(&text, is_thought);
        text
    }

    async fn advance(
        &mut self,
        id: &ToolCallId,
        status: ToolCallStatus,
        content: Vec<ToolCallContent>,
        raw: Option<Value>,
    ) {
        if !matches!(status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            return;
        }
        let shown = text::paragraphs(content.into_iter().filter_map(|part| match part {
            ToolCallContent::Content(part) => Some(text_of(part.content)),
            _ => None,
        }));
        let result = raw.filter(|_| shown.is_empty()).map_or(shown, |raw| raw.to_string());
        self.input += result.chars().count();
        self.answer.turns += 1;
        self.log
            .append(self.log.tool_ended(&id.0, &result, status == ToolCallStatus::Failed))
            .await;
        self.record_spend().await;
    }

    /// Records what has been added since the last time. The protocol reports no tokens.
    async fn record_spend(&mut self) {
        let config = self.log.config;
        let ratio = config.shell.environment.setting("ACP_CACHE_READ_RATIO");
        let ratio =
            ratio.and_then(|text| text.parse().ok()).filter(|ratio| (0.0..=1.0).contains(ratio));
        let [input, output] =
            [self.input, self.output].map(|characters| characters.div_ceil(4) as u64);
        let cache_read = (input as f64 * ratio.unwrap_or(0.0)) as u64;
        let usage = Usage { input: input - cache_read, output, cache_read, cache_write: 0 };

        let Target { provider, model } = &config.target;
        let cost_usd =
            self.reported_usd.or(self.log.client.catalog().cost(provider, model, &usage));
        let total = Spend { usage, cost_usd: cost_usd.unwrap_or_default(), estimated: true };
        let before = std::mem::replace(&mut self.recorded, total);
        let added = Usage {
            input: usage.input.saturating_sub(before.usage.input),
            output: output - before.usage.output,
            cache_read: cache_read - before.usage.cache_read,
            cache_write: 0,
        };
        // Negative when the agent's first report undercuts the estimate.
        let cost_usd = total.cost_usd - before.cost_usd;
        if added != Usage::default() || cost_usd != 0.0 {
            self.log.append(Record::Spent(Spend { usage: added, cost_usd, estimated: true })).await;
        }
        if self.log.is_over_cost() {
            self.over_cost.cancel();
        }
    }
}

fn text_of(block: ContentBlock) -> String {
    if let ContentBlock::Text(block) = block { block.text } else { String::new() }
}
