use dip_engine::{CommandPart, Setup, Work};

use crate::bench::{Bench, plan, workflow};

pub fn calling(body: &str, edges: &str, child_body: &str) -> Bench {
    let child = workflow(child_body, "Start -> X; X -> Y; Y -> Done");
    Bench::start(
        plan(&[("main.dip", &workflow(body, edges)), ("child.dip", &child)]),
        Setup::default(),
    )
}

const CALL: &str = "subgraph Call\n  ref: child.dip";
const LINE: &str = "Start -> Call; Call -> Done";

fn manager(fields: &str) -> Bench {
    let body =
        format!("manager_loop Boss\n  subgraph_ref: child.dip\n  poll_interval: 1s\n  {fields}");
    calling(&body, "Start -> Boss; Boss -> Done on success; Boss -> Help on fail; Help -> Done", "")
}

#[test]
fn a_child_hands_back_its_context_but_not_its_params() {
    let body = format!("vars\n  p: parent\n{CALL}\n  params:\n    p: a, b");
    let mut run = calling(
        &body,
        LINE,
        "vars\n  p: own\nagent X\n  prompt: ${params.p} ${ctx.node.Start.outcome}",
    );
    assert_eq!(run.prompt("Call/X"), "a, b success");
    run.finish("Call/X", "success k=v");
    let run = run.play(&[]);
    assert_eq!(run.story(), "Call/X Call/Y Call/Done Call Done => success");
    assert_eq!(
        ["k", "node.Call.k", "graph.params.p"].map(|key| run.read(key)),
        ["v", "v", "parent"]
    );
}

#[test]
fn a_failure_in_a_child_is_one_that_the_parent_can_route() {
    let mut run = calling(CALL, "Start -> Call; Call -> Help on fail; Help -> Done", "");
    run.finish("Call/X", "fail");
    assert_eq!(run.play(&[]).story(), "Call/X Call Help Done => success");
}

#[test]
fn a_param_keeps_the_distrust_of_what_it_was_made_from() {
    let call = |source: &str, written: &str| {
        let body = format!("{CALL}\n  params:\n    p: {source}");
        let mut run = calling(
            &body,
            "Start -> A; A -> Call; Call -> Done",
            "tool X\n  command: echo ${params.p}",
        );
        run.finish("A", written);
        run
    };
    let answered = call("${ctx.human_response}", "success human_response=$(id)");
    let Work::Tool(work) = &answered.task("Call/X").work else { panic!("a tool") };
    assert!(
        work.command
            .contains(&CommandPart::Data { key: "graph.params.p".into(), value: "$(id)".into() })
    );
    let written = call("at ${ctx.last_response}", "success last_response=x");
    let Work::Tool(work) = &written.task("Call/X").work else { panic!("a tool") };
    assert!(matches!(&work.command[1], CommandPart::Data { value, .. } if value == "at x"));
}

#[test]
fn params_are_held_to_the_childs_inputs() {
    let run = calling(&format!("{CALL}\n  params:\n    n: many"), LINE, "inputs\n  n: number");
    assert_eq!(run.message(), "`Call` cannot run: input `n` must be a number, not `many`");
}

#[test]
fn a_child_is_under_its_callers_command_lists() {
    let body = format!(
        "defaults\n  tool_commands_allow: \"make *\"\n  tool_denylist_add: \"rm *\"\n{CALL}"
    );
    let run = calling(&body, LINE, "");
    let task = run.task("Call/X");
    assert_eq!(
        (&task.lists.allow[..], &task.lists.deny[..]),
        (&["make *".to_owned()][..], &["rm *".to_owned()][..])
    );
}

#[test]
fn a_manager_returns_as_soon_as_its_child_ends() {
    let mut run = manager("");
    run.wait(1000);
    let run = run.play(&[("Boss/Y", &["fail"])]);
    assert_eq!(run.story(), "Boss/X Boss/Y Boss Help Done => success");
    assert_eq!(
        ["status", "cycles"].map(|key| run.read(&format!("stack.child.{key}")).to_owned()),
        ["failed", "1"]
    );
}

#[test]
fn a_stop_condition_reads_the_childs_context() {
    let mut run = manager("stop_condition: ctx.enough = yes");
    run.wait(1000);
    run.finish("Boss/X", "success enough=yes");
    assert!(run.cancelled.is_empty());
    run.wait(1000);
    run.obey_cancels();
    assert_eq!(run.story(), "Boss/X Boss Done => success");
    assert_eq!(run.read("stack.child.status"), "stop_condition_met");
}

#[test]
fn max_cycles_is_a_failure_that_can_be_routed() {
    let mut run = manager("max_cycles: 2");
    (0..2).for_each(|_| run.wait(1000));
    run.obey_cancels();
    let run = run.play(&[]);
    assert_eq!(
        (run.story().as_str(), run.read("stack.child.status")),
        ("Boss Help Done => success", "max_cycles_exceeded")
    );
}

#[test]
fn steering_arrives_after_the_childs_current_node() {
    let mut run = manager("steer_condition: stack.child.cycles = 1\n  steer_context: hint=hurry");
    let hint = |run: &Bench, node| {
        run.engine.state().frames[&run.task(node).frame].context.read("steer.hint").to_owned()
    };
    run.wait(1000);
    assert_eq!(hint(&run, "Boss/X"), "");
    run.finish("Boss/X", "success");
    assert_eq!(hint(&run, "Boss/Y"), "hurry");
}
