use rustc_hash::FxHashSet;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX021",
    name: "bashism",
    severity: Severity::Warning,
    stage: Stage::Lint,
    summary: "A command needs bash, and is run by `sh`",
    explanation: "Commands run under `sh`, whatever their `#!` line says. On Debian and Ubuntu \
        that is dash, where this fails or means something else. Each kind is reported once for a \
        command.",
    remedy: "Use the portable form, or put the script in a file and run it with `bash`.",
    bad: "
tool Test
  command: if [[ -f Makefile ]]; then echo ok; fi",
    good: "
tool Test
  command: if [ -f Makefile ]; then echo ok; fi",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (_, command) in document.commands() {
        let Ok(script) = document.script(&command) else { continue };
        let mut seen = FxHashSet::default();
        for found in script.bashisms().into_iter().filter(|found| seen.insert(found.what)) {
            findings
                .within(
                    &command,
                    found.span,
                    format!("{} needs bash, and commands run under `sh`", found.what),
                )
                .help(format!("Instead, {}.", found.instead));
        }
    }
}
