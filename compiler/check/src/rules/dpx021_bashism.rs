use dip_policy::shell::interpreter;
use rustc_hash::FxHashSet;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX021",
    name: "bashism",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A command needs bash, and its `#!` line names a shell that is not",
    explanation: "A command runs under bash unless its `#!` line names another shell. Under dash \
        or ash, this fails or means something else. Each kind is reported once for a command.",
    remedy: "Remove the `#!` line, or use the portable form.",
    bad: "
tool Test
  command:
    #!/bin/dash
    if [[ -f Makefile ]]; then echo ok; fi",
    good: "
tool Test
  command:
    if [[ -f Makefile ]]; then echo ok; fi",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (_, command) in document.commands() {
        let named = interpreter(command.text).unwrap_or_default();
        let Some(shell @ ("dash" | "ash")) = named.name() else { continue };
        let Ok(script) = document.script(&command) else { continue };
        let mut seen = FxHashSet::default();
        for found in script.bashisms().into_iter().filter(|found| seen.insert(found.what)) {
            findings
                .within(
                    &command,
                    found.span,
                    format!("{} needs bash, and this command runs under `{shell}`", found.what),
                )
                .help(format!("Instead, {}.", found.instead));
        }
    }
}
