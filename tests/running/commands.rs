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
    let refused = command("", "touch ran\neval true");
    assert!(run(&refused, &["--tool-allowlist", "*"]).exits(1).stderr.contains("eval *"));
    assert!(!refused.path("ran").exists());
    run(&refused, &["--bypass-denylist"]).exits(0);
    run(&refused, &["--tool-denylist-except", "exec *"]).exits(1);
    run(&refused, &["--tool-denylist-except", "eval *"]).exits(0);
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

#[test]
fn a_commands_output_reaches_the_next_as_data_but_never_replaces_a_secret() {
    let body = |file| {
        format!(
            "tool A\n  command: cat conf\ntool B\n  command: printf %s ${{ctx.tool_stdout}} > {file}
edges\n  Start -> A\n  A -> B\n  B -> Done"
        )
    };
    let [copying, replacing] =
        ["copy", "conf"].map(|file| flow(&body(file)).env("TOKEN", "made-up-token-1"));
    copying.write("conf", "$(touch x) made-up-token-1");
    run(&copying, &[]).exits(0);
    assert_eq!(copying.read("copy"), "$(touch x) [redacted]");
    replacing.write("conf", "made-up-token-1");
    assert!(halt(run(&replacing, &[])).contains("the command names `conf`"));
    assert_eq!(replacing.read("conf"), "made-up-token-1");
}

#[test]
fn the_projects_dotenv_files_are_secret() {
    let sandbox = command("", "cat .env .env.local");
    let key = "-----BEGIN KEY-----\r\nmade-up-line-1\r\nmade-up-line-2\r\n-----END KEY-----";
    let dotenv = format!(
        "\u{feff}export STRIPE_KEY=made-up-$1 # live\r\nPORT=shown-8080\r\nPRIVATE_KEY=\"{key}\"\r\n"
    );
    sandbox.write(".env", dotenv).write(".env.local", "URL='redis://:made-up-2@db'");
    run(&sandbox, &[]).exits(0);
    let journal = journal(&sandbox);
    assert!(journal.contains("shown-8080") && !journal.contains("made-up"), "{journal}");
}

#[test]
fn a_dotenv_file_in_a_folder_of_the_project_is_secret() {
    let sandbox = command("", "cat apps/api/.env");
    sandbox.write("apps/api/.env", "API_SECRET=made-up-3\nPORT=shown-8080\n");
    run(&sandbox, &[]).exits(0);
    let journal = journal(&sandbox);
    assert!(journal.contains("shown-8080") && !journal.contains("made-up"), "{journal}");
}

#[test]
fn a_command_that_ended_while_dip_was_suspended_did_not_time_out() {
    // Its output fills the pipe, which nobody reads until `dip` goes on.
    let sandbox = flow(
        "tool A\n  timeout: 4s\n  command: kill -STOP $PPID; touch stopped; seq 100000
edges\n  Start -> A\n  A -> Done",
    );
    let mut dip = sandbox.command(&["run", "flow.dip"]).spawn().unwrap();
    dip_sandbox::wait_until("dip is suspended", || sandbox.path("stopped").exists());
    std::thread::sleep(std::time::Duration::from_millis(4200));
    let id = rustix::process::Pid::from_child(&dip);
    rustix::process::kill_process(id, rustix::process::Signal::CONT).unwrap();
    assert!(dip.wait().unwrap().success());
}
