use dip_agent::Verdict;
use dip_llm::ResponseFormat;
use dip_scripted_model::Turn;
use serde_json::json;

use crate::bench::{Bench, bash, done};

fn judged() -> Bench {
    Bench::new().with(|config| config.needs_verdict = true)
}

#[test]
fn only_a_clean_last_status_line_outside_a_fence_is_a_verdict() {
    use Verdict::{Fail, Retry, Success};
    let cases = [
        ("STATUS: fail", Some(Fail)),
        ("STATUS: fail (2 tests)", Some(Fail)),
        ("status:RETRY, please\r\n", Some(Retry)),
        ("## **Status:** `success`.", Some(Success)),
        ("STATUS: success ✅\nThe HTTP status: 200.", Some(Success)),
        ("STATUS: success - all 12 tests pass", Some(Success)),
        ("  __STATUS__: _fail_", Some(Fail)),
        ("STATUS: success\nSTATUS: fail", Some(Fail)),
        ("STATUS: retry\n```\nSTATUS: success\n```", Some(Retry)),
        ("STATUS: retry\n````md\n```\nSTATUS: success\n```\n````", Some(Retry)),
        ("STATUS: success\n```\nSTATUS: fail", Some(Fail)),
        ("```STATUS: retry```", Some(Retry)),
        ("~~~\nSTATUS: success\n~~~", None),
        ("STATUS: successful", None),
        ("STATUS: success?", None),
        ("STATUS: success, but two tests are red", None),
        ("STATUS: success/fail", None),
        ("Status: success criteria not met", None),
        ("STATUS: failed", None),
        ("~~STATUS: success~~", None),
        ("STATUS: ~~success~~", None),
        ("STATUS: fail_safe", None),
        ("STATUS: success\nOn second thoughts, STATUS: fail", None),
        ("STATUS: success\n- Status: blocked", None),
    ];
    for (response, expected) in cases {
        assert_eq!(Bench::new().run([Turn::text(response)]).report.verdict, expected, "{response}");
    }
}

#[test]
fn a_missing_verdict_is_asked_for_once_even_at_the_turn_limit() {
    let bench = judged().with(|config| config.settings.max_turns = 1);
    let run = bench.run([done(), Turn::text("STATUS: success")]);
    assert_eq!(run.times_told("no clear verdict"), [0, 1]);
    assert_eq!(
        (run.outcome.verdict, &*run.report.response),
        (Verdict::Success, "Done.\nSTATUS: success")
    );
    let run = bench.run([done(), done()]);
    assert_eq!(run.outcome.verdict, Verdict::Fail);
    assert!(run.reason().contains("no clean `STATUS:` line"));
}

#[test]
fn a_verdict_beside_a_call_is_none() {
    let early = Turn::text("STATUS: success").and_call("bash", json!({"command": "false"}));
    let run = judged().run([early, done(), Turn::text("STATUS: fail")]);
    assert_eq!(run.outcome.verdict, Verdict::Fail);
}

#[test]
fn a_verdict_that_is_asked_for_stays_out_of_json() {
    let bench =
        judged().with(|it| it.format = ResponseFormat::JsonSchema(json!({"type": "object"})));
    let run = bench.run([Turn::text("{}"), Turn::text("STATUS: success")]);
    assert_eq!((run.outcome.verdict, &*run.report.response), (Verdict::Success, "{}"));
}

#[test]
fn a_status_counts_only_where_it_is_needed_and_excuses_no_abnormal_end() {
    assert_eq!(Bench::new().run([Turn::text("STATUS: fail")]).outcome.verdict, Verdict::Success);
    let bench = judged().with(|config| config.settings.max_turns = 2);
    let run = bench.run([Turn::text("STATUS: success\n").cut(), bash("true")]);
    assert_eq!(run.outcome.verdict, Verdict::Fail);
}
