//! Two runs' inputs in one directory.

use dip_workspace::{Error, Inputs, StagedInputs};

use super::*;

fn spec(content: Option<&str>) -> BTreeMap<String, Option<Vec<u8>>> {
    [("spec".to_owned(), content.map(|text| text.into()))].into()
}

#[test]
fn a_live_run_shares_an_input_but_does_not_let_it_change() {
    let project = Project::new("");
    let stage = |content| StagedInputs::new(&project.work, &spec(content));
    let own = Inputs::of(&project.store());
    own.save(&spec(Some("a"))).unwrap();
    let _first = stage(Some("a")).unwrap();
    assert!(stage(Some("a")).is_ok());
    assert!([Some("b"), None].into_iter().all(|it| matches!(stage(it), Err(Error::InputInUse(_)))));

    own.delete("spec", &project.work).unwrap();
    assert_eq!(own.find("spec", &project.work), None);
    assert_eq!(project.sh("cat .tracker/inputs/spec; git status -s"), "a");
}

#[test]
fn an_input_that_is_not_given_is_not_an_earlier_runs() {
    let project = Project::new("mkdir -p .tracker/inputs; echo old > .tracker/inputs/spec");
    StagedInputs::new(&project.work, &spec(None)).unwrap();
    assert_eq!(project.sh("ls .tracker/inputs"), "");
}
