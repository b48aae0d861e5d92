use std::sync::Mutex;

use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::bench::{Bench, bash, done};

fn in_background(command: &str) -> Turn {
    Turn::call("bash", json!({"command": command, "background": true}))
}

fn job(arguments: Value) -> Turn {
    Turn::call("bash_job", arguments)
}

#[test]
fn bash_is_bash_and_fails_only_by_timeout() {
    let bench = Bench::new();
    let run =
        |command, timeout| bench.call("bash", json!({"command": command, "timeout": timeout}));
    let script = "[[ a == a ]] && cat <(echo a); echo b >&2; echo c; exit 3";
    assert_eq!(run(script, 1e300).unwrap(), "a\nb\nc\n[exit code 3]");
    assert_eq!(run("echo so far; sleep 600", 1.0).unwrap_err(), "so far\n[timed out after 1s]");
}

#[test]
fn long_output_keeps_both_ends_and_can_be_read_whole() {
    let turns = Mutex::new([bash("seq 50000"), bash("seq 50000")].into_iter());
    let model = ScriptedModel::answering(move |seen| match seen.results()[..] {
        [long, _] => {
            let path = long.split_once("is in ").unwrap().1.split_once(']').unwrap().0;
            Turn::call("read", json!({"path": path, "offset": 25_000, "limit": 1}))
        }
        _ => turns.lock().unwrap().next().unwrap_or_else(done),
    });
    let run = Bench::new().against(model, Vec::new());
    let [long, again, middle] = run.last().results()[..] else { panic!() };
    assert!(long.starts_with("1\n2\n") && long.ends_with("\n50000") && long.len() < 31_000);
    assert_eq!((again, middle), (long, "[lines 25000-25000 of 50000]\n25000\n"));
}

#[test]
fn a_job_can_be_read_waited_for_and_stopped() {
    let run = Bench::new().run([
        in_background("echo one; until [ -e go ]; do sleep 0.01; done; echo two; exit 4"),
        in_background("echo serving; touch up; sleep 600"),
        bash("touch go; until [ -e up ]; do sleep 0.01; done"),
        job(json!({"job": 1, "wait": 600})),
        job(json!({"job": 1})),
        job(json!({"job": 2})),
        job(json!({"job": 2, "stop": true})),
        job(json!({"job": 3})),
        done(),
    ]);
    let results = &run.last().results()[3..];
    assert_eq!(results[..2], ["one\ntwo\n[exit code 4]", "[exit code 4]"]);
    assert!(results[2].starts_with("serving\n[still running after"), "{}", results[2]);
    assert!(results[3] == "[stopped]" && results[4].starts_with("There is no job 3"));
}

#[test]
fn a_job_dies_with_its_session() {
    let bench = Bench::new();
    bench.run([
        bash("mkfifo pipe"),
        in_background("exec 3<>pipe; sleep 600 & touch up; wait"),
        bash("until [ -e up ]; do sleep 0.01; done"),
        done(),
    ]);
    // The pipe ends only when no process has it open for writing.
    let ends = json!({"command": "exec 3<>pipe 4<pipe 3>&-; cat <&4; echo gone", "timeout": 30});
    assert_eq!(bench.call("bash", ends).unwrap(), "gone");
}
