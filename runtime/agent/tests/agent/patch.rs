use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::bench::Bench;

pub fn patch(bench: &Bench, body: &str) -> Result<String, String> {
    bench.call("apply_patch", json!({"patch": format!("*** Begin Patch\n{body}\n*** End Patch\n")}))
}

fn names(bench: &Bench) -> String {
    bench.call("glob", json!({"pattern": "*"})).unwrap().replace('\n', " ")
}

#[test]
fn a_patch_adds_updates_and_deletes() {
    let bench = Bench::new().file("a", "fn a\nx\n\nfn b\nx\nx").file("old", "");
    let body = "*** Add File: d/new\n+n\n\n*** Delete File: old\n*** Update File: a\n\
        @@\n x\n\n+gap\n@@ fn b\n-x\n+y\n@@\n-x\n+z\n*** End of File\n";
    assert_eq!(patch(&bench, body).unwrap(), "Added d/new.\nDeleted old.\nUpdated a.");
    assert_eq!(
        (bench.read("a"), bench.read("d/new")),
        ("fn a\nx\n\ngap\nfn b\ny\nz".into(), "n\n".into())
    );
    assert_eq!(names(&bench), "a d");
}

#[test]
fn a_hunk_lands_in_its_one_place_or_nowhere() {
    const SOURCE: &str = "class A:\n def save_all():\n  pass\n def save(x):\n  pass  \n  end\n\
        class B:\n def save(x):\n  pass\n def load():\n  pass\n";
    let changed_lines = |hunks: &str| {
        let bench = Bench::new().file("a", SOURCE);
        let hunks = hunks.replace("CHANGE", "\n-  pass\n+  new");
        patch(&bench, &format!("*** Update File: a\n{hunks}")).map_or_else(
            |error| {
                assert_eq!(bench.read("a"), SOURCE);
                error.lines().next().unwrap().to_owned()
            },
            |_| {
                let text = bench.read("a");
                let new = (1..).zip(text.lines()).filter(|(_, line)| line.contains("new"));
                format!("{:?}", new.map(|(number, _)| number).collect::<Vec<i32>>())
            },
        )
    };
    let cases = [
        "@@ def load():CHANGE",
        "@@ def loadCHANGE",
        "@@ -9,1 +9,1 @@ def load():CHANGE",
        "@@ class A:\n@@ def saveCHANGE",
        "@@ class B\n@@ def save(x):CHANGE",
        "@@ def save_allCHANGE\n@@ def save_all\n-  end\n+  new",
        "@@CHANGE\n@@CHANGE\n@@CHANGE\n@@CHANGE",
        "@@\n+new\n@@ class A:\n+new",
        "@@ def save(x):CHANGE",
        "@@CHANGE",
        "@@ def storeCHANGE",
        "@@ def store\n+new",
        "@@ def loadCHANGE\n@@ def save_allCHANGE",
    ];
    let results = cases.map(|hunks| format!("{hunks:?} => {}", changed_lines(hunks)));
    insta::assert_snapshot!(results.join("\n"));
}

#[test]
fn deleting_or_moving_a_link_acts_on_the_link() {
    let bench = Bench::new().file("real", "one\n").file("../outside", "kept");
    for (link, target) in [("a", "real"), ("b", "real"), ("c", "../outside"), ("d", "nowhere")] {
        symlink(target, bench.path(link)).unwrap();
    }
    let deletions = "*** Delete File: a\n*** Delete File: c\n*** Delete File: d";
    patch(&bench, &format!("{deletions}\n*** Update File: b\n*** Move to: e\n-one\n+1")).unwrap();
    assert_eq!(names(&bench), "e real");
    assert_eq!(fs::read_link(bench.path("e")).unwrap().to_str(), Some("real"));
    assert_eq!((bench.read("real"), bench.read("../outside")), ("1\n".into(), "kept".into()));
}

#[test]
fn a_patch_that_does_not_apply_changes_nothing() {
    let bench = Bench::new().file("a", "one two\n").file("b", "").file("d/e", "");
    let faults = [
        "*** Update File: a\n@@\n-one\n+1",
        "*** Update File: a\n@@\n?",
        "*** Update File: a\n@@",
        "*** Update File: a\n*** Move to: b",
        "*** Add File: a\n+x",
        "*** Add File: new/below\n+x",
        "*** Delete File: gone",
        "*** Delete File: d",
        "*** Add File: ../out\n+x",
    ];
    let errors =
        faults.map(|fault| patch(&bench, &format!("*** Add File: new\n+n\n{fault}")).unwrap_err());
    assert_eq!(names(&bench), "a b d");
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn a_patch_that_cannot_be_saved_is_taken_back() {
    let bench = Bench::new().file("a", "one\n").file("b", "kept");
    let sound =
        "*** Update File: a\n*** Move to: m\n-one\n+1\n*** Delete File: b\n*** Add File: c\n+c";
    let error = patch(&bench, &format!("{sound}\n*** Add File: c/d\n+d"));
    assert!(error.unwrap_err().starts_with("Cannot write c/d"));
    assert_eq!(names(&bench), "a b");
    assert_eq!((bench.read("a"), bench.read("b")), ("one\n".into(), "kept".into()));
}
