use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX027",
    name: "restart-target-redirects",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Graph,
    summary: "`restart_target` sends a loop somewhere other than its edge says",
    explanation: "Every `loop` edge of the workflow goes to `restart_target`, whatever target is \
        written on it.",
    remedy: "Delete `restart_target`, so that each loop goes where its edge points.",
    bad: "
defaults
  restart_target: Plan

edges
  Plan -> Build
  Build -> Done  on success
  Build -> Build  on fail  loop",
    good: "
edges
  Plan -> Build
  Build -> Done  on success
  Build -> Build  on fail  loop",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let Some(target) = document.shape.restart_target.and_then(|it| document.node(it)) else {
        return;
    };
    let mut redirected = document.edges().filter(|edge| edge.is_loop && edge.to != target.id);
    if let Some(first) = redirected.next() {
        let others = match redirected.count() {
            0 => String::new(),
            count => format!(", and so do {count} more"),
        };
        findings
            .at(
                document.spans.defaults.whole_field(Key::RestartTarget),
                format!("every loop goes to {}, whatever its edge says", quoted(&target.id)),
            )
            .related(first.ends(), format!("this loop goes there too{others}"));
    }
}
