use dip_engine::{Outcome, Return, RunStatus, Task};

use crate::{resume, run, stubs};

#[tokio::test]
async fn a_node_is_replaced_before_its_kind() {
    let scratch = tempfile::tempdir().unwrap();
    let registry =
        stubs("").with_node("Last", |_: &Task| Return::Done(Outcome::failed("as scripted")));
    let (stored, ended) = run(scratch.path(), registry).await;
    assert_eq!(ended.end.halt.unwrap().message, "`Last` failed: as scripted");
    assert_eq!(resume(&stored, stubs("")).await.unwrap().end.status, RunStatus::Success);
}

#[tokio::test]
async fn a_panic_fails_only_its_branch() {
    let scratch = tempfile::tempdir().unwrap();
    let (_, ended) =
        run(scratch.path(), stubs("").with_node("A", |_: &Task| panic!("on purpose"))).await;
    assert_eq!(ended.end.status, RunStatus::Success);
    assert!(ended.state.root().context.read("parallel.results").contains("its handler panicked"));
}
