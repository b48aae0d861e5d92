//! The mechanisms that shape a conversation.

use dip_agent::{Ending, Progress, Record, Verdict};
use dip_exec::Secrets;
use dip_llm::{ResponseFormat, Target};
use dip_scripted_model::{Item, Turn};
use serde_json::json;

use crate::bench::{Bench, bash, busy, done, read, write};

#[test]
fn a_session_works_through_every_protocol() {
    let targets = [
        ("anthropic", "claude-sonnet-4-6"),
        ("openai", "gpt-5.4"),
        ("gemini", "gemini-3-pro"),
        ("openai-compat", "local"),
    ];
    for (provider, model) in targets {
        let bench = Bench::new().with(|config| config.target = Target::new(provider, model));
        let first = write("a.txt", "hello").and_call("bash", json!({"command": "cat a.txt"}));
        let turns =
            [first.thinking("Hm.").bytewise(), read("missing"), Turn::empty().cut(), done()];
        let run = bench.run(turns);
        assert_eq!((&run.report.ending, &*run.report.response), (&Ending::Finished, "Done."));
        assert_eq!(run.last().results()[1], "hello", "{provider}");
        assert_eq!((run.report.turns, run.report.spend.usage.input), (4, 400));
        assert_eq!(run.last().tools.contains(&"edit".into()), provider != "openai");
    }
}

#[test]
fn the_commit_rule_comes_first_and_the_authors_system_prompt_last() {
    let bench =
        Bench::new().set("commit_only", "true").with(|c| c.system_prompt = "Be brief.".into());
    let system = bench.run([done()]).last().system.clone();
    assert!(system.starts_with("Your only job is to commit") && system.ends_with("Be brief."));
}

#[test]
fn a_cut_text_is_continued_and_joined() {
    let run = Bench::new().run([Turn::text("{\"a\": \"b").cut(), Turn::text("c\"}")]);
    assert_eq!(run.times_told("cut off"), [0, 1]);
    assert_eq!(run.report.response, "{\"a\": \"bc\"}");
}

#[test]
fn the_calls_of_a_cut_reply_are_not_run() {
    let bench = Bench::new();
    let run = bench.run([write("a", "x").and_raw_call("write", "{\"pa").cut(), done()]);
    assert!(!bench.path("a").exists());
    assert_eq!(
        run.last().results().iter().filter(|result| result.contains("Send it again")).count(),
        2
    );
}

#[test]
fn an_empty_reply_is_asked_again_twice() {
    let run = Bench::new().run([Turn::empty(), Turn::empty(), done()]);
    assert_eq!((run.outcome.verdict, run.report.turns), (Verdict::Success, 3));
    assert!(run.last().items.iter().all(|item| matches!(item, Item::User(_))));
    assert_eq!(Bench::new().run(vec![Turn::empty(); 3]).outcome.verdict, Verdict::Retry);
}

#[test]
fn reasoning_alone_is_an_empty_reply_after_a_call_too() {
    let thought = Turn::text(" ").thinking("Next, the file.");
    let run = Bench::new().run([bash("true"), thought, done()]);
    assert_eq!((run.times_told("was empty"), &*run.report.response), (vec![0, 0, 1], "Done."));
}

#[test]
fn three_cut_replies_in_a_row_end_the_session() {
    let run = Bench::new().run(vec![Turn::text("").thinking("Hm.").cut(); 3]);
    assert_eq!(run.outcome.verdict, Verdict::Fail);
    assert!(run.reason().contains("output limit"));
}

#[test]
fn reflection_stops_after_three_errors_and_returns_after_a_clean_turn() {
    let failing = (0..4).map(|n| read(format!("missing{n}")));
    let turns: Vec<_> = failing.chain([bash("exit 1"), read("gone"), done()]).collect();
    assert_eq!(Bench::new().run(turns.clone()).times_told("went wrong"), [0, 1, 2, 3, 3, 3, 4]);
    let quiet = Bench::new().set("reflect_on_error", "false").run(turns);
    assert_eq!(quiet.times_told("went wrong"), [0; 7]);
}

#[test]
fn checkpoints_fire_once_each() {
    let run = |bench: Bench| bench.with(|c| c.settings.max_turns = 10).run(busy(8).chain([done()]));
    let usual = run(Bench::new());
    assert_eq!(usual.times_told("5 left after it. Take stock"), [0, 0, 0, 0, 1, 1, 1, 1, 1]);
    assert_eq!(usual.times_told("2 left after it. Wrap up"), [0, 0, 0, 0, 0, 0, 0, 1, 1]);
    assert_eq!(run(Bench::new().set("turn_checkpoints", "none")).times_told("left"), [0; 9]);
    assert_eq!(run(Bench::new().set("turn_checkpoints", "0")).times_told("turn 1 of"), [1; 9]);
}

#[test]
fn planning_is_one_uncounted_call_without_tools() {
    let bench = Bench::new().set("plan", "true").with(|config| config.settings.max_turns = 1);
    let run = bench.run([Turn::text("1. Look."), done()]);
    assert!(run.requests[0].tools.is_empty() && !run.requests[1].tools.is_empty());
    assert_eq!(run.times_told("carry out"), [0, 1]);
    assert_eq!((run.report.turns, &*run.report.response), (1, "Done."));
    assert_eq!(run.report.spend.usage.input, 200);
}

#[test]
fn steering_reaches_the_next_turn_and_stays() {
    let bench = Bench::new();
    bench.steering.lock().unwrap().push("Use tabs.".into());
    assert_eq!(bench.run([bash("true"), done()]).times_told("Use tabs."), [1, 1]);
}

#[test]
fn a_failed_verification_is_repaired_outside_the_turn_limit() {
    let bench = Bench::new()
        .set("verify_after_edit", "true")
        .set("verify_command", "echo run >> runs; cat a; grep -q good a")
        .with(|config| config.settings.max_turns = 2);
    let run = bench.run([write("a", "bad"), write("a", "good"), done()]);
    assert_eq!(run.times_told("Repair that now.\n\nbad\n[exit code 1]"), [0, 1, 1]);
    assert_eq!((run.outcome.verdict, run.report.turns), (Verdict::Success, 2));
    assert_eq!(bench.read("runs"), "run\nrun\n");
}

#[test]
fn repairs_are_bounded_and_only_edits_are_verified() {
    let bench =
        Bench::new().set("verify_after_edit", "true").set("verify_command", "echo >> runs; false");
    let turns =
        [bash("touch b"), write("a", "1"), write("a", "2"), Turn::text("I give up."), done()];
    let run = bench.run(turns);
    assert_eq!(run.times_told("Repair that"), [0, 0, 1, 2, 2]);
    assert_eq!((bench.read("runs").len(), &*run.report.response), (3, "Done."));
}

#[test]
fn the_test_command_is_detected() {
    let detected = |file: &str, content: &str| {
        let mut bench = Bench::new().set("verify_after_edit", "true").file(file, content);
        for program in ["go", "cargo", "npm", "make", "pytest"] {
            bench = bench.program(program, "true");
        }
        let run = bench.run([write("a", ""), done()]);
        let command = run.records.into_iter().find_map(|record| match record {
            Record::Verified(verification) => Some(verification.command),
            _ => None,
        });
        command.unwrap()
    };
    assert_eq!(detected("go.mod", ""), "go test ./...");
    assert_eq!(detected("Cargo.toml", ""), "cargo test");
    assert_eq!(detected("package.json", "{}"), "npm test");
    assert_eq!(detected("Makefile", "\u{feff}test: all\r\n"), "make test");
    assert_eq!(detected("Makefile", "pretest:\n"), "");
    assert_eq!(detected("pyproject.toml", "[tool.pytest.ini_options]\n"), "pytest");
}

#[test]
fn a_verify_command_that_cannot_start_only_warns() {
    let bench =
        Bench::new().set("verify_after_edit", "true").set("verify_command", "./no-such-tests");
    let run = bench.run([write("a", ""), done()]);
    assert!(run.warnings()[0].contains("could not start"));
    assert_eq!(run.times_told("Repair"), [0, 0]);
}

#[test]
fn a_response_that_misses_its_schema_gets_one_correction() {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let bench = Bench::new().with(|config| config.format = ResponseFormat::JsonSchema(schema));
    let run = bench.run([Turn::text("{\"n\": \"one\"}"), Turn::text("{\"n\": 1}")]);
    assert_eq!(run.times_told("at /n"), [0, 1]);
    assert_eq!((run.outcome.verdict, &*run.report.response), (Verdict::Success, "{\"n\": 1}"));
    assert_eq!(bench.run([Turn::text("no"), Turn::text("{}")]).outcome.verdict, Verdict::Fail);
    assert_eq!(
        bench.run([Turn::text("```json\n{\"n\": 1}\n```")]).outcome.verdict,
        Verdict::Success
    );

    let broken =
        bench.with(|config| config.format = ResponseFormat::JsonSchema(json!({"type": 7})));
    assert!(matches!(broken.run([]).report.ending, Ending::Refused(_)));
}

#[test]
fn an_episode_is_kept_even_after_an_error_and_shown_to_the_next_attempt() {
    let first = Bench::new().run([bash("echo 'a   b'; exit 2"), done().filtered()]);
    let episode = r#"1. bash {"command":"echo 'a b'; exit 2"} -> fail: a b [exit code 2]"#;
    assert_eq!((first.outcome.verdict, first.context("episode_summary")), (Verdict::Fail, episode));
    let episodes = serde_json::from_str(first.context("episode_summaries")).unwrap();
    let second = Bench::new().with(|config| config.episodes = episodes).run([done()]);
    assert!(second.last().mentions(&format!("## Attempt 1\n{episode}\n\nDo the task.")));
}

#[test]
fn memory_is_bounded() {
    let kept = |earlier: Vec<String>| {
        let run =
            Bench::new().with(|config| config.episodes = earlier).run(busy(30).chain([done()]));
        assert_eq!(run.report.episode.lines().count(), 24);
        assert!(run.report.episode.starts_with("7. glob"));
        serde_json::from_str::<Vec<String>>(run.context("episode_summaries")).unwrap()
    };
    let many = kept((0..8).map(|n| n.to_string()).collect());
    assert_eq!((many.len(), &*many[0]), (8, "1"));
    assert_eq!(kept(vec!["é".repeat(2000); 2]).len(), 2);
}

#[test]
fn secrets_reach_neither_the_model_nor_the_records() {
    const KEY: &str = "sk-live-0123456789";
    let bench = Bench::new().env("MY_API_KEY", KEY).file(".env", KEY).with(|config| {
        config.secrets = Secrets::of(&config.shell.environment);
        config.prompt = format!("Use {KEY}.");
    });
    let run = bench.run([bash("echo \"<$MY_API_KEY>\"; cat .env"), read(".env"), done()]);
    assert_eq!(run.last().results(), ["<>\n[redacted]", "[redacted]"]);
    assert!(
        !format!("{:?}{:?}{:?}", run.records, run.last().body, bench.config.shell).contains(KEY)
    );
}

#[test]
fn hiding_secrets_damages_no_file() {
    let bench = Bench::new()
        .env("MY_API_KEY", "sk-live-0123456789")
        .env("POSTGRES_PASSWORD", "postgres")
        .file("config", "postgres sk-live-0123456789")
        .with(|config| config.secrets = Secrets::of(&config.shell.environment));
    let shown = bench.call("read", json!({"path": "config"})).unwrap();
    assert_eq!(shown, "postgres [redacted]");
    assert!(bench.call("write", json!({"path": "config", "content": shown})).is_err());
    assert_eq!(bench.read("config"), "postgres sk-live-0123456789");
}

#[test]
fn a_status_report_is_progress() {
    let run = Bench::new().run([Turn::call("report_status", json!({"status": "Reading"})), done()]);
    assert!(run.progress.contains(&Progress::Status("Reading".into())));
}
