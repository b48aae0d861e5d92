use dip_engine::{BranchResult, Status};

use crate::bench::{Bench, bench};

const LINE: &str = "Start -> Fork; Join -> Done";

fn fork(params: &str) -> String {
    let params =
        if params.is_empty() { String::new() } else { format!("  params:\n    {params}\n") };
    format!("parallel Fork -> A, B, C\n{params}fan_in Join <- A, B, C")
}

fn statuses(run: &Bench) -> Vec<Status> {
    let results: Vec<BranchResult> = serde_json::from_str(run.read("parallel.results")).unwrap();
    results.iter().map(|result| result.status).collect()
}

#[test]
fn branches_overlap_and_merge_in_declared_order() {
    let mut run = bench(&fork(""), LINE);
    assert_eq!(run.busy(), ["A", "B", "C"]);
    run.finish("C", "fail k=c c=1");
    run.finish("B", "success k=b");
    run.finish("A", "success k=a a=1");
    assert_eq!(run.story(), "C B A Fork Join Done => success");
    assert_eq!(
        ["k", "a", "c", "node.C.k", "node.Join.k"].map(|key| run.read(key)),
        ["b", "1", "", "c", "b"]
    );
    assert_eq!(statuses(&run), [Status::Success, Status::Success, Status::Fail]);
}

#[test]
fn a_branch_sees_nothing_of_its_siblings() {
    let mut run = bench(&fork(""), &format!("{LINE}; B -> Saw when ctx.k = a; Saw -> Join"));
    run.finish("A", "success k=a");
    assert_eq!(run.play(&[]).story(), "A B C Fork Join Done => success");
}

#[test]
fn max_concurrency_holds_branches_back() {
    let mut run = bench(&fork("max_concurrency: 2"), LINE);
    assert_eq!(run.busy(), ["A", "B"]);
    run.finish("B", "success");
    assert_eq!(run.busy(), ["A", "C"]);
}

#[test]
fn a_branch_times_out_from_its_own_start() {
    let mut run = bench(&fork("branch_timeout: 10s\n    max_concurrency: 2"), LINE);
    run.wait(6000);
    run.finish("A", "success");
    run.wait(4000);
    assert_eq!(run.cancelled, [run.task("B").id]);
    run.obey_cancels();
    assert_eq!(statuses(&run.play(&[])), [Status::Success, Status::Fail, Status::Success]);
}

#[test]
fn each_policy_counts_the_successes() {
    let policies = [("any", 1), ("quorum\n    quorum: 2", 2), ("all", 3)];
    for (policy, needed) in policies {
        for succeeding in 0..=3 {
            let script: Vec<(&str, &[&str])> =
                ["A", "B", "C"][succeeding..].iter().map(|it| (*it, &["fail"][..])).collect();
            let run = bench(&fork(&format!("fan_in_policy: {policy}")), LINE).play(&script);
            assert_eq!(
                run.end().status.is_success(),
                succeeding >= needed,
                "{policy} with {succeeding}"
            );
        }
    }
}

#[test]
fn a_failed_policy_never_reaches_the_join() {
    let edges = format!("{LINE}; Fork -> Done when ctx.k = never");
    let run = bench(&fork("fan_in_policy: all"), &edges).play(&[("B", &["fail"])]);
    assert_eq!(run.story(), "A B C Fork => fail NodeFailed");
    assert_eq!(run.read("fan_in.policy_detail"), "policy all: 2/3 branches succeeded; failed: B");
}

#[test]
fn a_branch_loops_and_retries_but_takes_no_on_failure() {
    let body = format!("defaults\n  on_failure: Help\n{}", fork(""));
    let edges =
        format!("{LINE}; A -> Test; Test -> A on fail loop; Test -> Join on success; Help -> Done");
    let run =
        bench(&body, &edges).play(&[("Test", &["fail", "success"]), ("B", &["retry", "fail"])]);
    assert_eq!(run.story(), "A B C Test A Test B Fork Join Done => success");
}

#[test]
fn the_first_declared_exit_is_taken_unless_a_written_policy_is_met() {
    let edges =
        format!("{LINE}; B -> Left on fail; C -> Right on fail; Left -> Done; Right -> Done");
    let mut run = bench(&fork(""), &edges);
    run.finish("C", "fail");
    run.finish("B", "fail why=b");
    let run = run.play(&[]);
    assert_eq!((run.story().as_str(), run.read("why")), ("C B A Fork Left Done => success", "b"));

    let run = bench(&fork("fan_in_policy: any"), &edges).play(&[("B", &["fail"])]);
    assert_eq!(run.story(), "A B C Fork Join Done => success");
    let run =
        bench(&fork(""), &format!("{edges}; Fork -> Right on fail")).play(&[("B", &["fail"])]);
    assert_eq!(run.story(), "A B C Fork Right Done => success");
}

#[test]
fn an_exit_back_to_before_the_fork_is_a_counted_loop() {
    let edges = "Start -> Plan; Plan -> Fork; Join -> Done; A -> Plan on fail loop";
    let run = bench(&format!("defaults\n  max_restarts: 1\n{}", fork("")), edges)
        .play(&[("A", &["fail"])]);
    assert_eq!(run.story(), "Plan A B C Fork Plan A B C Fork => fail RestartLimit");
}

#[test]
fn a_gate_in_a_branch_is_judged_and_retried_there() {
    let body = format!(
        "{}\nagent A\n  prompt: x\n  goal_gate: true\n  retry_target: A\n  max_retries: 1",
        fork("")
    );
    let run = bench(&body, LINE).play(&[("A", &["fail"])]);
    assert_eq!(run.story(), "A B C A Fork Join Done => success");
    assert_eq!(statuses(&run)[0], Status::Fail);
}

#[test]
fn entering_a_branch_from_outside_reopens_it_alone() {
    let edges = "Start -> Fork; Join -> Check; Check -> B on fail loop; Check -> Done on success";
    let run = bench(&fork(""), edges)
        .play(&[("Check", &["fail", "success"]), ("B", &["fail", "success k=new"])]);
    assert_eq!(run.story(), "A B C Fork Join Check B Fork Join Check Done => success");
    assert_eq!((statuses(&run), run.read("k")), (vec![Status::Success; 3], "new"));
}

#[test]
fn forks_nest() {
    let body = "parallel Fork -> A, Inner\nparallel Inner -> X, Y\nfan_in Met <- X, Y\nfan_in Join <- A, Inner";
    let run = bench(body, LINE).play(&[("Y", &["success deep=1"])]);
    assert_eq!(
        (run.story().as_str(), run.read("deep")),
        ("A X Y Inner Met Fork Join Done => success", "1")
    );
}

#[test]
fn two_forks_may_share_a_target() {
    let body =
        "parallel One -> A, B\nfan_in First <- A, B\nparallel Two -> A, C\nfan_in Second <- A, C";
    let run = bench(body, "Start -> One; First -> Two; Second -> Done").play(&[]);
    assert_eq!(run.story(), "A B One First A C Two Second Done => success");
}
