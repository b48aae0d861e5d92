use dip_agent::{Ending, Record};
use dip_scripted_model::Turn;
use serde_json::json;

use crate::bench::{Bench, done};

fn coding() -> Bench {
    Bench::new().env("TRACKER_CODEGEN_MODEL", "gpt-4o-mini")
}

fn planning() -> Bench {
    let sprint = |n| json!({"path": format!("SPRINT-00{n}.md"), "description": "Do it."});
    Bench::new()
        .env("TRACKER_SPRINT_WRITER_MODEL", "claude-haiku-4-5")
        .file(".ai/contract.md", "THE CONTRACT")
        .file(
            ".ai/sprint_descriptions.jsonl",
            format!("\u{feff}{}\r\n\r\n{}", sprint(1), sprint(2)),
        )
}

#[test]
fn generate_code_has_another_model_write_each_file() {
    let files =
        json!([{"path": "a.py", "description": "A"}, {"path": "d/b.md", "description": "B"}]);
    let call =
        Turn::call("generate_code", json!({"contract": "C", "output_dir": "out", "files": files}));
    let bench = coding();
    let run =
        bench.run([call, Turn::text("```python\n  a = 1\n```"), Turn::text("b\n```\n```"), done()]);
    assert_eq!(
        (bench.read("out/a.py"), bench.read("out/d/b.md")),
        ("  a = 1\n".into(), "b\n```\n```\n".into())
    );
    let child = &run.requests[1];
    assert!(child.model == "gpt-4o-mini" && child.tools.is_empty() && child.mentions("a.py"));
    let starts = run.records.iter().filter(|record| matches!(record, Record::ChildStarted { .. }));
    assert_eq!((starts.count(), run.report.spend.usage.input), (2, 400));
}

#[test]
fn generate_code_splits_one_reply_and_stays_in_its_directory() {
    let generate = |reply: &str| {
        let call = Turn::call("generate_code", json!({"contract": "C", "output_dir": "out"}));
        let bench = coding();
        bench.run([call, Turn::text(reply), done()]);
        bench.call("grep_search", json!({"pattern": "."})).unwrap()
    };
    assert_eq!(generate("# === FILE: a ===\n1\n\n# === FILE: b ===\n2"), "out/a:1:1\nout/b:1:2");
    assert_eq!(generate("print()"), "out/generated.py:1:print()");
    assert_eq!(generate("# === FILE: a ===\n1\n# === FILE: ../b ===\n2"), "No line matches.");
}

#[test]
fn sprints_are_drafted_audited_and_never_paid_for_twice() {
    let script = [
        Turn::call("dispatch_sprints", json!({})),
        Turn::text("# Sprint 001\nteh"),
        Turn::text(r#"{"fixes": [{"old": "teh", "new": "the"}, {"old": "absent", "new": ""}]}"#),
        Turn::text("# Sprint 002"),
        Turn::text("Looks fine."),
        Turn::text("Really."),
        done(),
    ];
    let whole = planning().run(script.clone());
    assert!(whole.requests[1].mentions("THE CONTRACT") && whole.requests[2].mentions("teh"));
    let told = whole.last().results()[0];
    assert!(
        told.starts_with("Wrote 2 of 2")
            && told.contains("1 of 2 could")
            && told.contains("not audited")
    );

    for past in (0..whole.records.len()).map(|cut| &whole.records[..cut]) {
        let paid = past.iter().filter(|record| record.spend().is_some()).count();
        let bench = planning();
        let resumed = bench.resume(past.to_vec(), script[paid..].to_vec());
        assert_eq!(
            (&resumed.report.ending, resumed.report.spend),
            (&Ending::Finished, whole.report.spend)
        );
        if !past.iter().any(|record| matches!(record, Record::ToolEnded(_))) {
            assert_eq!(bench.read(".ai/sprints/SPRINT-001.md"), "# Sprint 001\nthe\n");
            assert_eq!(bench.read(".ai/sprints/SPRINT-002.md"), "# Sprint 002\n");
        }
    }
}

#[test]
fn one_sprint_can_be_written_alone() {
    let call = Turn::call(
        "write_enriched_sprint",
        json!({"path": "S.md", "description": "D", "contract": "INLINE"}),
    );
    let bench = planning();
    let run = bench.run([call, Turn::text("Spec"), Turn::text(r#"{"fixes": []}"#), done()]);
    assert_eq!(run.last().results(), ["Wrote 5 bytes to S.md. The audit passed it."]);
    assert!(run.requests[1].mentions("INLINE") && bench.read("S.md") == "Spec\n");
}

#[test]
fn a_bad_plan_or_a_spent_ceiling_buys_no_more_sprints() {
    let bench = planning().file("plan", "{\"path\": \"../SPRINT-001.md\", \"description\": \"x\"}");
    let refused = bench.call("dispatch_sprints", json!({"descriptions_file": "plan"}));
    assert!(refused.unwrap_err().starts_with("Line 1 of plan"));

    let dear = Turn::text("# Sprint 001").usage(10_000_000, 1);
    let run = bench.set("max_cost_usd", "1").run([Turn::call("dispatch_sprints", json!({})), dear]);
    assert_eq!((&run.report.ending, run.requests.len()), (&Ending::CostCeiling, 2));
}
