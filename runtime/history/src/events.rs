//! A run as Tracker's events: one flat JSON object on each line.

use dip_agent::Progress;
use dip_engine::{
    Detail, Event, Finish, Millis, Move, Notice, Question, Reason, Record, RunEnd, RunStatus,
    Spend, Status, timestamp,
};
use dip_ir::NodeKind;
use serde::Serialize;
use serde_json::json;

use crate::view::{Act, Entry, Said, View, Visit};

/// Adds the events that a record stands for. `view` has just taken the record in.
pub fn write(out: &mut Vec<u8>, view: &View, record: &Record) {
    let mut events = Events { out, view, at: record.at, node: None };
    match &record.event {
        Event::RunStarted { .. } | Event::RunResumed { .. } => {
            let mut line = events.pipeline("pipeline_started");
            line.with("message", &view.workflow).with("resumed", !view.resumed_at.is_empty());
            drop(line);
            view.running().for_each(|visit| events.started(visit));
        }
        Event::RunEnded(end) => events.ended(end),
        Event::NodeStarted { .. } => {
            view.visit(record.seq).into_iter().for_each(|visit| events.started(visit))
        }
        Event::FrameContinued { frame } => {
            let unfinished = view.latest_in(*frame).filter(|visit| visit.is_running());
            unfinished.into_iter().for_each(|visit| events.started(visit))
        }
        Event::FrameEnded { frame, .. } => {
            let halted =
                view.latest_in(*frame).filter(|it| it.outcome().is_none() && it.has_failed());
            if let Some(visit) = halted {
                events.at_visit(visit).stage("stage_failed", visit).given("error", visit.error());
            }
        }
        Event::NodeFinished(finish) => {
            view.visit(finish.task).into_iter().for_each(|visit| events.finished(visit, finish))
        }
        Event::Moved(step) => events.moved(step),
        Event::Polled { node, cycles, .. } => {
            events.node = Some(node);
            events.pipeline("manager_cycle_tick").with("message", format!("cycle {cycles}"));
        }
        Event::Worked { task, model, spend, detail, .. } => {
            let Some(visit) = view.visit(*task) else { return };
            events.at_visit(visit);
            if let Some(question) = visit
                .transcript
                .question
                .as_ref()
                .filter(|_| matches!(detail, Detail::Asked { .. }))
            {
                events.asked(visit, question);
            }
            visit.transcript.entries_of(record.seq).iter().for_each(|entry| events.acted(entry));
            model.iter().for_each(|model| events.spent(model, spend));
        }
        Event::Noticed { node, notice } => {
            events.node = Some(node);
            events.noticed(notice);
        }
        _ => {}
    }
}

/// Adds the event for what a model is in the middle of. No record holds it.
pub fn write_live(out: &mut Vec<u8>, view: &View, node: &str, progress: &Progress) {
    use dip_llm::Event::{Failover, Reasoning, Retry, Text, ToolCall, Warning};
    let mut events = Events { out, view, at: crate::now(), node: Some(node) };
    let (kind, key, value) = match progress {
        Progress::Model(Text { delta }) => ("text", "content", delta.clone()),
        Progress::Model(Reasoning { delta }) => ("reasoning", "content", delta.clone()),
        Progress::Model(ToolCall { name }) => ("tool_prepare", "tool_name", name.clone()),
        Progress::Model(Retry { error, .. }) => ("retry", "error", error.to_string()),
        Progress::Model(Failover { error, .. }) => ("failover", "error", error.to_string()),
        Progress::Status(status) => ("status", "message", status.clone()),
        Progress::Model(Warning { .. }) | Progress::Warning(_) => return,
    };
    events.line("llm", kind).with(key, value);
}

struct Events<'e> {
    out: &'e mut Vec<u8>,
    view: &'e View,
    at: Millis,
    node: Option<&'e str>,
}

impl<'e> Events<'e> {
    fn started(&mut self, visit: &'e Visit) {
        self.at_visit(visit).stage("stage_started", visit);
        if visit.kind == NodeKind::Parallel {
            self.pipeline("parallel_started");
        }
    }

    fn finished(&mut self, visit: &'e Visit, Finish { outcome, .. }: &Finish) {
        self.at_visit(visit);
        if let Some(question) = &visit.transcript.question {
            self.gate("gate_resolved", visit, question)
                .given("gate_response", visit.response())
                .with("gate_outcome", outcome.status)
                .with("gate_actor", outcome.actor);
        } else if visit.kind == NodeKind::Parallel {
            self.pipeline("parallel_completed");
        }
        outcome.notices.iter().for_each(|notice| self.noticed(notice));
        self.pipeline("decision_outcome")
            .with("outcome_status", outcome.status)
            .given("context_updates", Some(&outcome.updates).filter(|it| !it.is_empty()));
        let kind = match outcome.status {
            Status::Success => "stage_completed",
            Status::Retry => "stage_retrying",
            Status::Fail => "stage_failed",
        };
        self.stage(kind, visit).given("error", visit.error());
    }

    fn moved(&mut self, step: &'e Move) {
        self.node = Some(&step.from);
        for tried in &step.guards {
            self.edge("decision_condition", &tried.to)
                .with("edge_condition", &tried.guard)
                .with("condition_match", tried.held);
        }
        if !step.guards.is_empty() && step.guards.iter().all(|tried| !tried.held) {
            let tried =
                step.guards.iter().map(|it| json!({ "edge_to": it.to, "condition": it.guard }));
            self.edge("conditional_fallthrough", &step.to)
                .with("conditions_tried", tried.collect::<Vec<_>>());
        }
        if step.reason == Reason::Lexical {
            self.edge("edge_tiebreaker", &step.to);
        }
        match (&step.overridden, step.reason) {
            (Some(it), _) => {
                self.edge("decision_edge", &step.to).with("edge_priority", "override");
                self.pipeline("validation_overridden")
                    .with("override_gate", &step.from)
                    .with("override_label", &it.label)
                    .with("override_actor", it.actor);
            }
            (None, reason) => {
                _ = self.edge("decision_edge", &step.to).with("edge_priority", reason)
            }
        }
        if let Some(count) = step.restart {
            self.edge("loop_restart", &step.to);
            self.edge("decision_restart", &step.to).with("restart_count", count);
        }
        // Every record is a point to resume from. Tracker announces one at each move.
        self.pipeline("checkpoint_saved");
    }

    fn asked(&mut self, visit: &Visit, question: &Question) {
        let choices: Vec<_> = question.choices.iter().map(|choice| &choice.label).collect();
        self.gate("gate_opened", visit, question)
            .with("gate_prompt", &question.text)
            .given("gate_choices", Some(choices).filter(|it| !it.is_empty()))
            .given("gate_questions", Some(&question.items).filter(|it| !it.is_empty()));
    }

    fn acted(&mut self, entry: &Entry) {
        match &entry.act {
            Act::Text(text) => _ = self.line("agent", "text_delta").with("content", text),
            Act::ToolCall { name, arguments, .. } => {
                let mut line = self.line("agent", "tool_call_start");
                line.with("tool_name", name).with("tool_input", arguments);
            }
            Act::ToolResult { name, content, failed } => {
                let mut line = self.line("agent", "tool_call_end");
                line.with("tool_name", name)
                    .with(if *failed { "error" } else { "content" }, content);
            }
            Act::Notice(notice) => self.noticed(notice),
            _ => {}
        }
    }

    fn spent(&mut self, target: &str, spend: &Spend) {
        let (provider, model) = target.split_once('/').unwrap_or(("", target));
        self.line("agent", "turn_metrics")
            .with("provider", provider)
            .with("model", model)
            // Negative when it corrects an estimate.
            .with(
                "token_input",
                spend.input_tokens.cast_signed() - spend.overcounted_input_tokens.cast_signed(),
            )
            .with("token_output", spend.output_tokens)
            .with("cache_read_tokens", spend.cache_read_tokens)
            .with("cache_write_tokens", spend.cache_write_tokens)
            .with("estimated_cost", spend.cost_usd);
        self.totals("cost_updated");
    }

    fn noticed(&mut self, notice: &Notice) {
        self.pipeline(&notice.kind.to_string()).with("message", &notice.message);
    }

    fn ended(&mut self, end: &'e RunEnd) {
        let kind = match end.status {
            RunStatus::Success | RunStatus::ValidationOverridden => "pipeline_completed",
            RunStatus::Fail => "pipeline_failed",
            RunStatus::BudgetExceeded => "budget_exceeded",
            RunStatus::PausedBilling => "billing_paused",
            RunStatus::PausedGate => "gate_paused",
        };
        self.node = end.halt.as_ref().map(|halt| &*halt.node);
        self.totals(kind)
            .given("error", end.halt.as_ref().map(|halt| &halt.message))
            .with("terminal_status", end.status);
    }

    fn at_visit(&mut self, visit: &'e Visit) -> &mut Self {
        self.node = Some(&visit.node);
        self
    }

    fn stage(&mut self, kind: &str, visit: &Visit) -> Line<'_> {
        let mut line = self.pipeline(kind);
        line.with("node_kind", visit.kind).with("attempt_no", visit.attempt);
        line
    }

    fn gate(&mut self, kind: &str, visit: &Visit, question: &Question) -> Line<'_> {
        let mut line = self.pipeline(kind);
        line.with("gate_id", visit.task.to_string()).with("gate_mode", question.mode);
        line
    }

    fn edge(&mut self, kind: &str, to: &str) -> Line<'_> {
        let from = self.node;
        let mut line = self.pipeline(kind);
        line.with("edge_from", from).with("edge_to", to);
        line
    }

    fn totals(&mut self, kind: &str) -> Line<'_> {
        let (spend, elapsed) = (self.view.spend, self.view.elapsed());
        let mut line = self.pipeline(kind);
        line.with("total_tokens", spend.tokens()).with("total_cost_usd", spend.cost_usd);
        line.with("wall_elapsed_ms", elapsed);
        line
    }

    fn pipeline(&mut self, kind: &str) -> Line<'_> {
        self.line("pipeline", kind)
    }

    fn line(&mut self, source: &str, kind: &str) -> Line<'_> {
        self.out.extend(format!("{{\"ts\":\"{:.3}\"", timestamp(self.at)).as_bytes());
        let mut line = Line(self.out);
        line.with("source", source).with("type", kind).with("run_id", &self.view.setup.run_id);
        line.given("node_id", self.node);
        line
    }
}

/// An event that is being written. It ends when it is dropped.
struct Line<'o>(&'o mut Vec<u8>);

impl Line<'_> {
    fn with(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        [",\"", key, "\":"].into_iter().for_each(|part| self.0.extend(part.as_bytes()));
        serde_json::to_writer(&mut *self.0, &value).expect("an event's values are plain data");
        self
    }

    fn given(&mut self, key: &str, value: Option<impl Serialize>) -> &mut Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }
}

impl Drop for Line<'_> {
    fn drop(&mut self) {
        self.0.extend(b"}\n");
    }
}
