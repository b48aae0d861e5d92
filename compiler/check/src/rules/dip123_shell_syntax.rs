use dip_syntax::value::offsets;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP123",
    name: "shell-syntax",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A command is not valid shell",
    explanation: "The script has a syntax error, so the run is refused before it starts. The check \
        uses bash's grammar and starts no shell.",
    remedy: "Correct the script.",
    bad: "
tool Test
  command:
    if true; then
      echo ok",
    good: "
tool Test
  command:
    if true; then
      echo ok
    fi",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (tool, command) in document.commands() {
        if let Err(error) = document.script(&command) {
            // A script that ends too soon has its error after the last character.
            let last_line = command.text.trim_end().rsplit('\n').next().unwrap_or_default().trim();
            let range = if error.span.is_empty() {
                offsets(command.text, last_line)
            } else {
                error.span.clone()
            };
            findings
                .within(
                    &command,
                    range,
                    format!("the command of {} is not valid shell: {error}", quoted(&tool.id)),
                )
                .help("A run refuses it.");
        }
    }
}
