use dip_agent::{Config, Ending, Outcome, Report, Settings, Spend, StatusRule, Verdict};

fn outcome(ending: Ending, response: &str, rule: StatusRule) -> Outcome {
    let (response, spend) = (response.to_owned(), Spend::default());
    let report = Report { ending, response, turns: 1, spend, episode: String::new() };
    Outcome::of(&report, &Config::default(), rule)
}

#[test]
fn the_last_status_line_outside_a_fence_wins() {
    use Verdict::{Fail, Retry, Success};
    let cases = [
        ("STATUS: fail", Some(Fail)),
        ("status:RETRY, please\r\n", Some(Retry)),
        ("## **Status:** `success` at last", Some(Success)),
        ("  __STATUS__: _fail_", Some(Fail)),
        ("STATUS: success\nSTATUS: fail", Some(Fail)),
        ("STATUS: retry\n```\nSTATUS: success\n```", Some(Retry)),
        ("STATUS: retry\n````md\n```\nSTATUS: success\n```\n````", Some(Retry)),
        ("~~~\nSTATUS: success\n~~~", None),
        ("STATUS: success\n```\nSTATUS: fail", Some(Fail)),
        ("```STATUS: retry```", Some(Retry)),
        ("STATUS: successful", None),
        ("STATUS: fail_safe", None),
        ("The STATUS: fail line", None),
    ];
    for (response, expected) in cases {
        let read = outcome(Ending::Finished, response, StatusRule::Read);
        assert_eq!(read.warning.is_none().then_some(read.verdict), expected, "{response}");
    }
}

#[test]
fn a_missing_status_fails_only_where_it_is_required() {
    assert_eq!(outcome(Ending::Finished, "Done.", StatusRule::Read).verdict, Verdict::Success);
    assert_eq!(outcome(Ending::Finished, "Done.", StatusRule::Require).verdict, Verdict::Fail);
    assert_eq!(
        outcome(Ending::Finished, "STATUS: fail", StatusRule::Ignore).verdict,
        Verdict::Success
    );
}

#[test]
fn a_status_cannot_excuse_an_abnormal_end() {
    assert_eq!(outcome(Ending::Loop, "STATUS: success", StatusRule::Read).verdict, Verdict::Fail);
}

#[test]
fn malformed_settings_say_what_is_expected() {
    let mut settings = Settings::default();
    settings.set("allowed_tools", "Read").unwrap();
    let cases = [
        ("verify_after_edit", "maybe"),
        ("max_cost_usd", "NaN"),
        ("no_progress_turns", "-1"),
        ("turn_checkpoints", "50%"),
        ("cost_exceeded_action", "stop"),
        ("llm_fallbacks", "gpt-5.4"),
        ("disallowed_tools", "Bash"),
        ("mcp_servers", "server"),
    ];
    let errors = cases.map(|(key, value)| settings.set(key, value).unwrap_err().to_string());
    insta::assert_snapshot!(errors.join("\n"));
}
