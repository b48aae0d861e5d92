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
async fn a_panic_stops_the_run_so_that_it_can_be_resumed() {
    let scratch = tempfile::tempdir().unwrap();
    let (stored, ended) =
        run(scratch.path(), stubs("").with_node("A", |_: &Task| panic!("on purpose"))).await;
    assert!(ended.end.halt.unwrap().message.contains("its handler panicked"));
    assert_eq!(resume(&stored, stubs("")).await.unwrap().end.status, RunStatus::Success);
}
