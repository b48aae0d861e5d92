use serde_json::json;

use crate::with_fixtures;

#[test]
fn graph_in_each_format() {
    let sandbox = with_fixtures();
    let graph = |flags: &[&str]| sandbox.dip(&[&["graph", "release/release.dip"], flags].concat());
    insta::assert_snapshot!(graph(&[]).exits(0).stdout);
    assert_eq!(graph(&["--compact"]).stdout, "[Build] → [Notes] → [Done]\n");
    assert_eq!(
        graph(&["--format", "json"]).json(),
        json!({ "layers": [["Build"], ["Notes"], ["Done"]] })
    );
    assert_eq!(graph(&["--format", "svg"]).stdout.matches("data-node=").count(), 3);
    graph(&["--format", "sarif"]).exits(2);
}

#[test]
fn a_workflow_with_a_broken_graph_is_still_drawn() {
    let sandbox = with_fixtures();
    let text = sandbox.read("release/release.dip").replace("Build -> Notes", "Build -> Nowhere");
    assert!(
        sandbox
            .write("release/a.dip", text)
            .dip(&["graph", "release/a.dip"])
            .exits(0)
            .stdout
            .contains("Notes")
    );
}

#[test]
fn subgraphs_are_inlined_in_mermaid_and_in_one_file() {
    let sandbox = with_fixtures();
    let [mermaid, flat] = ["export-mermaid", "export-dip"]
        .map(|it| sandbox.dip(&[it, "release/release.dip"]).exits(0).stdout);
    sandbox.write("flat.dip", &flat).dip(&["validate", "flat.dip"]).exits(0);
    insta::assert_snapshot!(format!("{mermaid}\n{flat}"));
}

#[test]
fn a_real_route_is_drawn_as_the_simulated_one_is() {
    let sandbox = with_fixtures();
    sandbox.dip(&["run", "check.dot"]).exits(0);
    let simulated = sandbox.dip(&["graph", "check.dot", "--scenario", "Test.outcome=fail,success"]);
    std::fs::remove_file(sandbox.path("check.dot")).unwrap();
    let real = sandbox.dip(&["graph", "--run"]).exits(0).stdout;
    assert_eq!(real, simulated.stdout);
    insta::assert_snapshot!(real);
}
