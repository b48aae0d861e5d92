//! Lints, simulates and runs `release.dip` from Rust, with a handler in place of its agent and an answerer for its gate.
//!
//! Run it with `cargo run --example embed`. It calls no model, and keeps its run in a temporary directory.

use dip::{
    Actor, Answer, Answerer, Launch, Outcome, Question, Registry, Return, Run, Scenario, Store,
    Task,
};

#[tokio::main(flavor = "current_thread")]
pub async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/release.dip");
    for finding in dip::lint(path)? {
        println!("{finding}");
    }
    let workflow = dip::compile(path)?;

    let mut scenario = Scenario::default();
    scenario.add_flag("Approve.preferred_label=hold")?;
    println!("if held: {}", dip::simulate(&workflow, scenario).trace.path().join(" → "));

    let draft = |_: &Task| {
        let mut outcome = Outcome::default();
        outcome.set("last_response", "Everything is faster.");
        Return::Done(outcome)
    };
    let approve = async |question: Question| {
        Answer::Text(if question.text.contains("faster") { "publish" } else { "hold" }.to_owned())
    };
    let scratch = tempfile::tempdir()?;
    let launch = Launch {
        registry: Registry::default().with_node("Draft", draft),
        answerer: Answerer::own(Actor::Autopilot, approve),
        ..Launch::default()
    };
    let store = Store::at(scratch.path().join("runs"));
    let ended = Run::begin(&store, workflow, scratch.path(), launch).await?.finish().await?;

    let route = Vec::from_iter(ended.view.visits().map(|visit| &*visit.node));
    println!("{}: {}", ended.end.status, route.join(" → "));
    assert_eq!(route, ["Draft", "Approve", "Publish", "Done"]);
    Ok(())
}
