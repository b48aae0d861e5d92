use std::time::Duration;

use dip_exec::{CancellationToken, Environment, Exit, Limits, Output, Reaper, Secrets, Shell};
use tempfile::TempDir;

const PATIENT: Limits = Limits { timeout: Duration::from_secs(60), output: 1024 };

fn shell() -> (TempDir, Shell) {
    let directory = TempDir::new().unwrap();
    let environment = Environment::default().with("PATH", "/usr/bin:/bin");
    let shell = Shell { directory: directory.path().into(), environment, ..Shell::default() };
    (directory, shell)
}

async fn run(shell: &Shell, script: &str, limits: Limits) -> Output {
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
    shell.environment = full.clone().with("TRACKER_PASS_ENV", "1").without_secrets();
    let passed = run(&shell, script, PATIENT).await.stdout.text;
    assert_eq!(passed, "sk-0123456789 seen\n");
    assert_eq!(Secrets::of(&full).redact(passed), "[redacted] seen\n");
}
