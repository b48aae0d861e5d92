use std::time::Duration;

use dip_exec::{
    CancellationToken, Environment, Exit, Limits, Output, Reaper, Secrets, Shell, Tail,
};
use dip_policy::data::Piece;
use tempfile::TempDir;

pub const PATIENT: Limits = Limits { timeout: Duration::from_secs(60), output: 1024 };

pub fn shell() -> (TempDir, Shell) {
    let directory = TempDir::new().unwrap();
    let environment = Environment::default().with("PATH", "/usr/bin:/bin");
    let shell = Shell { directory: directory.path().into(), environment, ..Shell::default() };
    (directory, shell)
}

pub async fn run(shell: &Shell, script: &str, limits: Limits) -> Output {
    shell.run(script, limits, &CancellationToken::new()).await.unwrap()
}

/// Waits until a process is gone or a zombie.
async fn dies(id: &str) {
    let is_alive = || {
        let state =
            std::process::Command::new("ps").args(["-o", "stat=", "-p", id.trim()]).output();
        state.unwrap().stdout.first().is_some_and(|&state| state != b'Z')
    };
    for _ in 0..1000 {
        if !is_alive() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("process {id} lives on");
}

#[tokio::test]
async fn a_command_gives_both_streams_and_its_code() {
    let (_directory, shell) = shell();
    let output = run(&shell, "cat; echo out; echo err >&2; exit 3", PATIENT).await;
    assert_eq!(output.exit, Exit::Code(3));
    assert_eq!((&*output.stdout.text, &*output.stderr.text), ("out\n", "err\n"));
    assert_eq!(run(&shell, "kill -9 $$", PATIENT).await.exit, Exit::Code(137));
}

#[tokio::test]
async fn only_the_tail_is_kept_and_it_starts_on_a_character() {
    let (_directory, shell) = shell();
    let script = "head -c 3000000 /dev/zero; printf 'ééé!'";
    let output = run(&shell, script, Limits { output: 4, ..PATIENT }).await;
    assert_eq!((&*output.stdout.text, output.stdout.dropped), ("é!", 3_000_004));
}

#[tokio::test]
async fn what_is_left_in_the_background_is_killed() {
    let (_directory, shell) = shell();
    let output = run(&shell, "sleep 600 & echo $!", PATIENT).await;
    assert_eq!(output.exit, Exit::Code(0));
    dies(&output.stdout.text).await;
}

#[tokio::test]
async fn a_timeout_keeps_the_output_so_far() {
    let (_directory, shell) = shell();
    let limits = Limits::timeout(Duration::from_secs(1));
    let output = run(&shell, "sleep 600 & echo $!; wait", limits).await;
    assert_eq!(output.exit, Exit::TimedOut);
    assert!(output.stdout.text.trim().parse::<u32>().is_ok());
    dies(&output.stdout.text).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_timeout_reaches_a_command_that_made_its_own_group() {
    let (_directory, shell) = shell();
    for rest in ["", "; true"] {
        let script = format!("timeout 600 sh -c 'echo $$; exec sleep 600'{rest}");
        let output = run(&shell, &script, Limits::timeout(Duration::from_secs(1))).await;
        assert_eq!(output.exit, Exit::TimedOut);
        assert!(output.stdout.text.trim().parse::<u32>().is_ok());
        dies(&output.stdout.text).await;
    }
}

#[tokio::test]
async fn cancelling_ends_the_command() {
    let (_directory, shell) = shell();
    let cancel = CancellationToken::new();
    let (output, ()) =
        tokio::join!(shell.run("sleep 600", PATIENT, &cancel), async { cancel.cancel() });
    assert_eq!(output.unwrap().exit, Exit::Cancelled);
}

#[tokio::test]
async fn the_lock_is_held_for_as_long_as_a_command_lives() {
    let (directory, mut shell) = shell();
    let path = directory.path().join("lock");
    shell.reaper = Reaper::lock(&path).unwrap();
    let process = shell.spawn("sleep", ["600"], std::process::Stdio::null()).unwrap();
    drop(shell);
    assert!(std::fs::File::open(&path).unwrap().try_lock().is_err());
    drop(process);
    Reaper::lock(&path).unwrap();
}

#[tokio::test]
async fn credentials_are_stripped_unless_passed_on_purpose() {
    let (_directory, mut shell) = shell();
    let full = shell.environment.with("my_api_key", "sk-0123456789").with("PLAIN", "seen");
    let script = "echo $my_api_key $PLAIN $CARGO";
    shell.environment = full.clone().without_secrets();
    assert_eq!(run(&shell, script, PATIENT).await.stdout.text, "seen\n");
    let one = full.clone().with("DIP_PASS_ENV", "A_TOKEN, B_TOKEN").with("B_TOKEN", "b");
    shell.environment = one.without_secrets();
    assert_eq!(run(&shell, "echo $my_api_key $B_TOKEN", PATIENT).await.stdout.text, "b\n");
    shell.environment = full.clone().with("TRACKER_PASS_ENV", "1").without_secrets();
    let passed = run(&shell, script, PATIENT).await.stdout.text;
    assert_eq!(passed, "sk-0123456789 seen\n");
    assert_eq!(Secrets::of(&full).redact(passed), "[redacted] seen\n");
}

#[tokio::test]
async fn a_script_gets_bash_as_sh_unless_it_names_a_shell() {
    let (_directory, shell) = shell();
    for (script, printed) in [
        ("set -o pipefail; [[ -o posix ]] && echo 'a\\tb'; echo -n c; echo $LINENO", "a\tb\nc1\n"),
        ("#!/bin/sh -e\n[[ -o posix ]]; echo a; false; echo b", "a\n"),
        ("#!/opt/elsewhere/bash\n[[ -o posix ]] || echo 'a\\tb'", "a\\tb\n"),
        ("#!/usr/bin/env -S bash -u\necho a; echo $none; echo b", "a\n"),
    ] {
        assert_eq!(run(&shell, script, PATIENT).await.stdout.text, printed, "{script}");
    }
    let bare = Shell { environment: Environment::default().with("PATH", "/nowhere"), ..shell };
    assert_eq!(run(&bare, "echo a", PATIENT).await.stdout.text, "a\n");
    let missing = bare.start("#!/usr/bin/env zsh\n").err().unwrap();
    assert_eq!(missing.to_string(), "the `#!` line names `zsh`, which is not on PATH");
}

#[tokio::test]
async fn a_value_of_any_length_arrives_whole() {
    let (directory, shell) = shell();
    let value = "it's $(echo a) \\n é\n".repeat(20_000);
    let code = Piece::Code("#!/bin/bash\n[[ -o posix ]] || printf %s > out ");
    let pieces = [code, Piece::Data { name: "v", value: &value }];
    let bound = dip_policy::command::prepare(&pieces, &Default::default()).unwrap();
    assert!(run(&shell, &bound.script, PATIENT).await.exit.is_success());
    assert!(std::fs::read_to_string(directory.path().join("out")).unwrap() == value);
}

#[tokio::test]
async fn long_output_keeps_both_ends_and_the_whole_in_a_file() {
    let (directory, shell) = shell();
    let output = Tail::new(7).with_head(4).spilling_to(directory.path().join("whole"));
    let process = shell.start_bash("seq 100000").unwrap();
    process.follow([&output, &output], None, &CancellationToken::new()).await.unwrap();
    let captured = output.take();
    assert_eq!((&*captured.head, &*captured.text), ("1\n2\n", "100000\n"));
    let whole = std::fs::read_to_string(captured.whole.unwrap()).unwrap();
    assert!(whole.lines().eq((1..=100_000).map(|number| number.to_string())));
    assert_eq!(captured.dropped, whole.len() - 11);
    assert_eq!(output.take().text, "");
}

#[tokio::test]
async fn one_command_ending_leaves_another_alone() {
    let (_directory, shell) = shell();
    let waiting = run(&shell, "until [ -e go ]; do sleep 0.01; done", PATIENT);
    let others = async {
        run(&shell, "kill 0", PATIENT).await;
        run(&shell, "touch go", PATIENT).await
    };
    assert!(tokio::join!(waiting, others).0.exit.is_success());
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn descendants_in_sessions_of_their_own_can_be_made_to_die_too() {
    let (_directory, shell) = shell();
    let script = "setsid sh -c 'echo $$ > new; mv new id; exec sleep 600' & \
        until [ -e id ]; do sleep 0.01; done; cat id";
    let process = shell.spawn_with_descendants("sh", ["-c", script], std::process::Stdio::null());
    let output = Tail::new(100);
    process.unwrap().follow([&output, &output], None, &CancellationToken::new()).await.unwrap();
    assert!(output.captured().text.trim().parse::<u32>().is_ok());
    dies(&output.captured().text).await;
}
