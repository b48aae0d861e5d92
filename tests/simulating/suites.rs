//! `dip test`.

use insta::assert_snapshot;
use serde_json::json;

use crate::{FIX_LOOP, flow, workflow};

#[test]
fn a_failure_shows_where_the_path_diverged_and_why() {
    let sandbox = flow(FIX_LOOP);
    let tests = json!({ "tests": [
        { "name": "passes", "expect": { "status": "success", "not_visited": ["Fix"] } },
        { "name": "a <fix>", "expect": { "visited": ["Fix"] } },
        { "name": "a slip", "scenario": { "Tset.outcome": "fail" }, "expect": { "vistied": [] } },
    ]});
    sandbox.write("flow.test.json", tests.to_string());
    assert_snapshot!(sandbox.dip(&["test", "--coverage", "--junit", "out.xml"]).exits(1).stdout);
    let junit = sandbox.read("out.xml");
    assert!(junit.contains("a &lt;fix&gt;") && junit.matches("<failure").count() == 1, "{junit}");
}

#[test]
fn a_directory_is_searched_and_one_bad_file_hides_no_other() {
    let sandbox = flow(FIX_LOOP);
    let tests = json!({ "tests": [{
        "scenario": { "Test.outcome": ["fail", "success"] },
        "expect": { "path": ["Start", "Test", "Fix", "Test", "Done"] },
    }]});
    sandbox.write("sub/good.dip", workflow(FIX_LOOP));
    sandbox.write("sub/good.test.json", format!("\u{feff}{tests:#}").replace('\n', "\r\n"));
    assert_eq!(sandbox.dip(&["test", "--format", "json"]).exits(0).json()["passed"], 1);

    sandbox.write("flow.test.json", "{\"tests\": [\n{]}");
    let both = sandbox.dip(&["test", "--format", "json"]).exits(1);
    assert_eq!(both.json()["passed"], 1);
    assert!(both.stderr.contains("flow.test.json") && both.stderr.contains("line 2"), "{both:?}");
}

#[test]
fn the_schema_has_every_key_that_is_written() {
    let sandbox = flow(FIX_LOOP);
    sandbox.dip(&["explore", "flow.dip", "--write-tests"]).exits(0);
    let schema = sandbox.dip(&["test", "--schema"]).exits(0).json().to_string();
    let written: serde_json::Value = serde_json::from_str(&sandbox.read("flow.test.json")).unwrap();
    let case = &written["tests"][0];
    for key in [case, &case["expect"]].into_iter().flat_map(|it| it.as_object().unwrap().keys()) {
        assert!(schema.contains(&format!("\"{key}\":{{")), "{key}");
    }
}
