//! The package as a library.

#[path = "../../examples/embed.rs"]
mod embed;

use std::path::Path;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use dip::{
    Actor, Answer, Answerer, Error, Launch, Outcome, Question, Registry, Return, Run, RunStatus,
    Store, Task,
};
use dip_runner::Webhook;
use rustix::process::{Resource, getrlimit};

const RELEASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/release.dip");

/// No agent runs, and every gate gets this answer.
fn answering(answer: Answer) -> Launch {
    let answerer =
        Answerer::own(Actor::Human, move |_: Question| std::future::ready(answer.clone()));
    let registry =
        Registry::default().with_node("Draft", |_: &Task| Return::Done(Outcome::default()));
    Launch { registry, answerer, ..Launch::default() }
}

fn text(answer: &str) -> Answer {
    Answer::Text(answer.to_owned())
}

async fn begin(scratch: &Path, launch: Launch) -> Run {
    let workflow = dip::compile(RELEASE).unwrap();
    Run::begin(&Store::at(scratch.join("runs")), workflow, scratch, launch).await.unwrap()
}

#[test]
fn the_example_runs_and_leaves_the_limits_alone() {
    let before = getrlimit(Resource::Nofile);
    embed::main().unwrap();
    assert_eq!(getrlimit(Resource::Nofile), before);
}

#[test]
fn a_workflow_with_errors_comes_back_as_its_diagnostics() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("flow.dip");
    assert!(matches!(dip::compile(&path), Err(Error::Unreadable { .. })));
    let text = std::fs::read_to_string(RELEASE).unwrap();
    std::fs::write(&path, text.replace("Publish -> Done", "Publish -> Dome")).unwrap();
    let Err(Error::Rejected { diagnostics, .. }) = dip::compile(&path) else {
        panic!("it compiled")
    };
    assert!(diagnostics.iter().any(|it| it.code == "DIP003"));
}

#[tokio::test]
async fn a_gate_that_nobody_answers_parks_the_run_for_a_resume() {
    let scratch = tempfile::tempdir().unwrap();
    let run = begin(scratch.path(), answering(Answer::Nobody)).await;
    let stored = run.stored.clone();
    assert_eq!(run.finish().await.unwrap().end.status, RunStatus::PausedGate);
    let resumed = Run::resume(stored, None, answering(text("publish"))).await.unwrap();
    let ended = resumed.finish().await.unwrap();
    assert_eq!(ended.state.root().context.read("tool_stdout"), "published");
}

/// The test has one thread. If the handler held it, the barrier would never be met.
#[tokio::test]
async fn a_handler_that_blocks_leaves_the_callers_runtime_free() {
    let (scratch, barrier) = (tempfile::tempdir().unwrap(), Arc::new(Barrier::new(2)));
    let (theirs, (entered, mut has_entered)) =
        (barrier.clone(), tokio::sync::mpsc::unbounded_channel());
    let draft = move |_: &Task| {
        entered.send(()).unwrap();
        theirs.wait();
        Return::Done(Outcome::default())
    };
    let registry = Registry::default().with_node("Draft", draft);
    let run = begin(scratch.path(), Launch { registry, ..answering(text("hold")) }).await;
    let (ended, _) =
        tokio::join!(run.finish(), async { has_entered.recv().await.map(|()| barrier.wait()) });
    assert_eq!(ended.unwrap().end.status, RunStatus::Success);
}

#[tokio::test]
async fn a_run_that_nothing_waits_for_is_interrupted() {
    let scratch = tempfile::tempdir().unwrap();
    let answerer = Answerer::own(Actor::Human, |_: Question| std::future::pending());
    let run = begin(scratch.path(), Launch { answerer, ..answering(Answer::Nobody) }).await;
    let stored = run.stored.clone();
    assert!(tokio::time::timeout(Duration::from_millis(50), run.finish()).await.is_err());
    dip_sandbox::wait_until("the run stops", || !stored.is_live());
    let end = stored.read().unwrap().end().cloned().unwrap();
    assert_eq!(end.halt.unwrap().message, "interrupted, as nothing waits for the run");
}

#[tokio::test]
async fn a_second_run_can_listen_where_the_first_did() {
    let scratch = tempfile::tempdir().unwrap();
    let callback = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let webhook = Webhook {
        url: format!("http://{callback}/unused").parse().unwrap(),
        authorization: None,
        callback,
        timeout: Duration::from_secs(1),
        approves_on_timeout: false,
    };
    for _ in 0..2 {
        let fails = |_: &Task| Return::Fatal("before the gate".to_owned());
        let registry = Registry::default().with_node("Draft", fails);
        let launch =
            Launch { registry, answerer: Answerer::Webhook(webhook.clone()), ..Launch::default() };
        let ended = begin(scratch.path(), launch).await.finish().await.unwrap();
        assert_eq!(ended.end.status, RunStatus::Fail);
    }
}
