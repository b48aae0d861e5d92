//! What holds for every maker's program, against stand-ins that replay what the real ones printed.
//! `tests/peers/agents.sh --record` renews the recordings.

use std::time::Duration;

use dip_agent::{Ending, Progress, Record, Verdict};
use dip_llm::{Effort, ErrorClass, Event, Target, Usage};
use dip_policy::backend::Backend;
use serde_json::Value;

use crate::bench::Bench;
use crate::{acp, claude_code};

const AGENTS: [&str; 4] = ["claude", "claude-acp", "codex", "gemini"];

pub fn recorded(name: &str) -> Vec<Value> {
    let path = format!("{}/tests/agent/recorded/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// As the node was set up when the recording was made.
fn replaying(agent: &str, scene: &str) -> Bench {
    let lines = recorded(&format!("{agent}-{scene}"));
    let (mut bench, target) = match agent {
        "claude" => (claude_code::replaying(&lines), "anthropic/claude-sonnet-4-6"),
        "claude-acp" => (acp::replaying("claude-agent-acp", &lines), "anthropic/claude-sonnet-4-6"),
        "codex" => (acp::replaying("codex-acp", &lines), "openai/gpt-6-sol"),
        _ => (acp::replaying("gemini", &lines), "gemini/gemini-2.5-pro"),
    };
    bench.policy.first_delay = Duration::from_millis(1);
    bench.with(|config| {
        (config.target, config.names_model) = (target.parse::<Target>().unwrap(), true);
        (config.needs_verdict, config.effort) = (true, Some(Effort::High));
    })
}

#[test]
fn a_missing_verdict_is_asked_for_and_the_tokens_end_up_exact() {
    for agent in AGENTS {
        let run = replaying(agent, "work").run([]);
        assert_eq!(run.outcome.verdict, Verdict::Success, "{agent}: {:?}", run.report);
        assert_eq!((&*run.report.response, run.report.turns), ("It is done.\nSTATUS: success", 3));
        assert_eq!(run.report.spend.usage, Usage { input: 3000, output: 300, ..Usage::default() });
        assert!(run.report.episode.contains("echo shown"), "{agent}: {}", run.report.episode);
        if agent.starts_with("claude") {
            assert_eq!(run.context("last_cost"), "0.0135");
        }
    }
}

#[test]
fn each_reply_is_paid_for_before_the_agent_gives_its_totals() {
    for agent in AGENTS {
        let records = replaying(agent, "work").run([]).records;
        let first = records.iter().find_map(Record::spend).unwrap();
        assert!(first.usage.billed() == 1100 && first.cost_usd > 0.001, "{agent}: {first:?}");
    }
}

#[test]
fn a_limit_and_an_outage_are_waited_out_and_a_rejected_key_is_not() {
    for agent in AGENTS {
        let run = replaying(agent, "troubles").run([]);
        let waits = run.progress.iter().filter_map(|progress| match progress {
            Progress::Model(Event::Retry { error, .. }) => Some(error.class),
            _ => None,
        });
        assert!(waits.eq([ErrorClass::RateLimit, ErrorClass::Transient]), "{agent}");
        assert!(matches!(run.report.ending, Ending::NotReady(ErrorClass::Key, _)), "{agent}");
        // An error's text is no reply, or an outage would never run out of patience.
        assert_eq!((run.report.turns, run.report.spend.usage), (0, Usage::default()), "{agent}");

        let mut impatient = replaying(agent, "troubles");
        impatient.policy.outage = Duration::ZERO;
        let ending = impatient.run([]).report.ending;
        assert!(matches!(ending, Ending::NotReady(ErrorClass::RateLimit, _)), "{agent}");
    }
}

#[test]
fn a_session_that_had_answered_is_resumed_without_its_program() {
    for agent in AGENTS {
        let bench = replaying(agent, "work");
        let first = bench.run([]);
        std::fs::remove_file(bench.path("environment")).unwrap();
        assert_eq!(bench.resume(first.records, []).report, first.report);
        assert!(!bench.path("environment").exists());
    }
}

#[test]
fn a_session_stored_before_conversations_had_ids_starts_again_and_keeps_its_cost() {
    let stored = r#"{"type":"opened","system":"","prompt":"Old."}
{"type":"tool_started","call_id":"c","name":"Look","arguments":""}
{"type":"tool_ended","call_id":"c","content":"seen","is_error":false}
{"type":"spent","usage":{"input":5,"output":6,"cache_read":0,"cache_write":0},"cost_usd":1.0,"estimated":true}"#;
    for agent in AGENTS {
        let past = stored.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let run = replaying(agent, "work").resume(past, []);
        assert_eq!((run.outcome.verdict, run.report.spend.usage.input), (Verdict::Success, 3005));
        assert!(run.report.spend.cost_usd > 1.0 && run.warnings()[0].contains("starts again"));
    }
}

#[test]
fn a_missing_program_is_named() {
    for (backend, program) in [(Backend::ClaudeCode, "claude"), (Backend::Acp, "claude-agent-acp")]
    {
        let bench = Bench::new().env("PATH", "/no/such/directory").with(|it| it.backend = backend);
        assert!(bench.run([]).reason().starts_with(&format!("`{program}` is not on PATH")));
    }
}
