use dip_policy::shell::first_program;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP125",
    name: "program-not-found",
    severity: Severity::Hint,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A command's first program is not installed here",
    explanation: "The first program that the script runs is not on this machine's `PATH`. It may \
        well be there on the machine that runs the workflow.",
    remedy: "Install it, and list it in `requires:` so that a run checks for it before it \
        starts.",
    bad: "
tool Test
  command: no-such-test-runner --all",
    good: "
tool Test
  command: echo ok",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (_, command) in document.commands() {
        let script = document.script(&command).as_ref().ok();
        let Some(name) = first_program(command.text, script) else { continue };
        if !document.db.has_program(name) {
            let mut words =
                script.iter().flat_map(|it| &it.commands).filter_map(|it| it.invocation().first());
            let range = words.find(|word| word.text == name).map_or(0..0, |word| word.span.clone());
            findings.within(
                &command,
                range,
                format!("{} is not installed on this machine", quoted(name)),
            );
        }
    }
}
