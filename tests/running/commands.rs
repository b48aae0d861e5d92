use crate::{command, finishes, flow, halt, journal, run};

#[test]
fn a_command_sees_the_run_and_no_secret() {
    let sandbox = command("", "test -d \"$TRACKER_RUN_DIR\" && env > seen")
        .env("SOME_api_key", "hidden-value");
    let id = run(&sandbox, &[]).exits(0).json()["run_id"].as_str().unwrap().to_owned();
    let seen = sandbox.read("seen");
    assert!(seen.contains(&format!("TRACKER_RUN_ID={id}\n")) && !seen.contains("hidden-value"));
}

#[test]
fn a_secret_that_is_passed_on_is_still_not_stored() {
    let sandbox = command("", "echo \"$MY_TOKEN\" | tee seen")
        .env("MY_TOKEN", "hidden-value")
        .env("TRACKER_PASS_ENV", "1");
    run(&sandbox, &[]).exits(0);
    assert_eq!(sandbox.read("seen"), "hidden-value\n");
    assert!(!journal(&sandbox).contains("hidden-value"));
}

#[test]
fn only_the_end_of_a_long_output_is_kept() {
    let sandbox = command("", "seq 100000");
    run(&sandbox, &[]).exits(0);
    let outcome = &finishes(&sandbox)[1]["outcome"];
    let kept = outcome["updates"]["tool_stdout"].as_str().unwrap();
    assert_eq!((kept.len(), kept.ends_with("\n100000")), (65535, true));
    assert_eq!(outcome["notices"][0]["kind"], "tool_output_truncated");
}

#[test]
fn an_answer_reaches_the_shell_as_data_however_it_is_quoted() {
    let sandbox = flow(
        "human Ask\n  mode: freeform\ntool A\n  command:
    printf '%s\\n' ${ctx.human_response} \"${ctx.human_response}\" '${ctx.human_response}' > said
edges\n  Start -> Ask\n  Ask -> A\n  A -> Done",
    );
    let answer = "'; touch a; \"$(touch b)\" `touch c` *\n";
    sandbox.dip_with_input(&["run", "flow.dip"], answer).exits(0);
    assert_eq!(sandbox.read("said"), answer.repeat(3));
}

#[test]
fn the_denylist_reads_commands_and_not_their_text() {
    let refused = command("", "touch ran\nif eval true; then :; fi");
    assert!(halt(run(&refused, &["--tool-allowlist", "*"])).contains("eval *"));
    assert!(!refused.path("ran").exists());
    run(&refused, &["--bypass-denylist"]).exits(0);
    let quoting = command("", "cat <<END\neval this\nEND");
    run(&quoting, &[]).exits(0);
    run(&quoting, &["--tool-denylist-add", "ls,cat*"]).exits(1);
}

#[test]
fn allowlists_are_joined_unless_strict() {
    let sandbox = command("defaults\n  tool_commands_allow: \"echo *\"", "echo a; printf b");
    run(&sandbox, &[]).exits(1);
    run(&sandbox, &["--tool-allowlist", "printf *"]).exits(0);
    run(&sandbox, &["--tool-allowlist", "printf *,echo *", "--strict-allowlist"]).exits(1);
}

#[test]
fn a_wall_time_budget_stops_a_command_and_a_larger_one_continues() {
    let sandbox = command("", "test -e again || sleep 600");
    assert_eq!(
        run(&sandbox, &["--max-wall-time", "200ms"]).exits(1).json()["status"],
        "budget_exceeded"
    );
    sandbox.write("again", "").dip(&["resume"]).exits(1);
    sandbox.dip(&["resume", "--max-wall-time", "1h"]).exits(0);
}
