//! What of a repository reaches a worker, and what is refused instead.

use dip_check::Sources;
use dip_fleet::inbox::Origin;
use dip_fleet::leg::Next;

use crate::legs::Fleet;

const NESTED: &str = "git init -q lib; (cd lib; echo a > a; commit)";

/// Runs `command` before a gate, and again after it.
fn twice(command: &str) -> String {
    let tool = |name| format!("  tool {name}\n    timeout: 1m\n    command: {command}\n");
    let gate = "  human Ask\n    mode: freeform\n    prompt: Go on?\n";
    let (before, after) = (tool("Before"), tool("After"));
    format!(
        "workflow Twice\n  start: Before\n  exit: After\n{before}{gate}{after}  edges\n    Before -> Ask\n    Ask -> After\n"
    )
}

/// Each side of the gate is on a host of its own.
async fn run_across_a_gate(fleet: &Fleet, sources: Sources) {
    fleet.submit(sources, fleet.packed().await.unwrap()).await;
    assert_eq!(fleet.next(1, 1).await, Next::Wait(None));
    fleet.answer().await;
    assert_eq!(fleet.next(2, 1).await, Next::Nothing);
    assert!(fleet.has_succeeded().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_copy_would_get_wrong_is_not_sent() {
    let cases = [
        (&*format!("{NESTED}; commit"), "no submodules, and the repository has `lib`"),
        (NESTED, "`lib`, as it is a repository of its own"),
        (
            "echo '*.bin filter=lfs -text' > .gitattributes; commit",
            "`.gitattributes` has `filter=lfs`",
        ),
        (
            "mkdir a; echo '*.key filter=crypt' > a/.gitattributes",
            "`a/.gitattributes` has `filter=crypt`",
        ),
        ("mkdir -p .git/info; echo '*.x filter=own' > .git/info/attributes", "has `filter=own`"),
        (
            r#"echo 'README filter=users' > ../all; git config core.attributesFile "$PWD/../all""#,
            "`README` has `filter=users`",
        ),
        ("mkdir many; cd many; seq 10001 | xargs touch", "`many`, as it was too much"),
        ("truncate -s 1025M huge", "`huge`, as it is larger than 1 GiB"),
        ("echo made-up-key-4471 > dump; truncate -s 11M dump", "`dump`, as it holds a secret"),
    ];
    for (script, expected) in cases {
        let fleet = Fleet::new();
        fleet.make_project(script);
        let said = fleet.packed().await.err().map(|error| error.to_string()).unwrap_or_default();
        assert!(said.contains(expected), "{script}: {said}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_ignored_or_no_filter_is_no_obstacle() {
    let fleet = Fleet::new();
    let attributes = r"printf '# *.a filter=lfs\nREADME -filter text\n' > .gitattributes";
    fleet.make_project(&format!("{attributes}; echo lib >> .gitignore; commit; {NESTED}"));
    assert_eq!(fleet.packed().await.err().map(|error| error.to_string()), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_refuses_such_a_url_before_the_first_node_and_notifies() {
    for (script, expected) in [(NESTED, "`lib`"), ("echo '* filter=lfs' > .gitattributes", "lfs")] {
        let fleet = Fleet::new();
        fleet.make_project(&format!("{script}; commit"));
        let url = format!("file://{}", fleet.sandbox.path("project").display());
        let sources = Sources::of(&[("flow.dip", &twice(r#"touch "$OUT/ran""#))]);
        fleet.submit(sources, Origin::Remote { url, reference: None }).await;
        assert_eq!(fleet.next(1, 1).await, Next::Nothing);
        let why = fleet.refusal().await;
        assert!(why.contains(expected) && !fleet.sandbox.path("ran").exists(), "{why}");
        let event: serde_json::Value = serde_json::from_str(&fleet.sandbox.read("events")).unwrap();
        assert_eq!([&event["event"], &event["error"]], ["paused", &why]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_file_that_a_run_began_with_moves_with_it() {
    let fleet = Fleet::new();
    fleet.make_project("truncate -s 11534336 input");
    let workflow = twice(r#"wc -c < input | tr -d ' ' >> "$OUT/sizes""#);
    run_across_a_gate(&fleet, Sources::of(&[("flow.dip", &workflow)])).await;
    assert_eq!(fleet.sandbox.read("sizes"), "11534336\n11534336\n");
}

/// A workflow in `directory`, which adds to a file beside itself.
fn reading_its_directory(fleet: &Fleet, directory: &str) -> Sources {
    let file = r#""${graph.workflow_dir}/count""#;
    let workflow = twice(&format!(r#"echo more >> {file}; cp {file} "$OUT/count""#));
    Sources { root: Some(fleet.sandbox.path(directory)), ..Sources::of(&[("flow.dip", &workflow)]) }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_workflows_directory_is_in_the_runs_own_copy() {
    let fleet = Fleet::new();
    fleet.make_project("mkdir flows; echo first > flows/count; commit");
    run_across_a_gate(&fleet, reading_its_directory(&fleet, "project/flows")).await;
    assert_eq!(fleet.sandbox.read("count"), "first\nmore\nmore\n");
    assert_eq!(fleet.sandbox.read("project/flows/count"), "first\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_workflows_directory_that_is_not_sent_is_refused() {
    let fleet = Fleet::new();
    fleet.make_project("mkdir ignored.log; touch ignored.log/count");
    let said = fleet.describe(reading_its_directory(&fleet, "store")).unwrap_err().to_string();
    assert!(said.contains("`flow.dip` reads `${graph.workflow_dir}`"), "{said}");

    let sources = reading_its_directory(&fleet, "project/ignored.log");
    fleet.submit(sources, fleet.packed().await.unwrap()).await;
    assert_eq!(fleet.next(1, 1).await, Next::Nothing);
    assert!(fleet.refusal().await.contains("its repository has no `ignored.log`"));
}
