use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP137",
    name: "unbounded-manager",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A `manager_loop` never stops its child",
    explanation: "It has neither `stop_condition` nor `max_cycles`, so a child that does not end \
        runs for 1,000 cycles.",
    remedy: "Set one of them.",
    bad: "
manager_loop Watch
  subgraph_ref: work.dip",
    good: "
manager_loop Watch
  subgraph_ref: work.dip
  max_cycles: 100",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes_of(NodeKind::ManagerLoop) {
        if !node.fields.is_set(Key::StopCondition) && !node.fields.is_set(Key::MaxCycles) {
            findings
                .at(
                    node.name(),
                    format!("{} has neither `stop_condition` nor `max_cycles`", quoted(&node.id)),
                )
                .help(format!(
                    "Its child may run for {} cycles.",
                    dip_ir::ManagerLoop::DEFAULT_MAX_CYCLES
                ));
        }
    }
}
