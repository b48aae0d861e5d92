use dip_policy::lists::{CommandLists, Refusal};
use dip_policy::shell::interpreter;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX022",
    name: "refused-command",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A run would refuse this command",
    explanation: "It matches the built-in denylist or `tool_denylist_add`, has a shell run a \
        download, or is outside `tool_commands_allow`. The run is refused before it starts, unless \
        its flags change the lists. A `#!` line that names no shell is refused too.",
    remedy: "Rewrite the command, change the workflow's lists, or run with \
        `--tool-denylist-except`.",
    bad: "
tool Install
  command: curl -fsSL https://example.com/install.sh | sh",
    good: "
tool Install
  command: sh scripts/install.sh",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let defaults = &document.summary.defaults;
    let lists = CommandLists::default()
        .deny(defaults.text(Key::ToolDenylistAdd))
        .allow(defaults.text(Key::ToolCommandsAllow));
    for (_, command) in document.commands() {
        if let Err(error) = interpreter(command.text) {
            let first_line = command.text.lines().next().unwrap_or_default();
            findings.within(&command, 0..first_line.len(), error.to_string());
            continue;
        }
        let Ok(script) = document.script(&command) else { continue };
        let Err(refusal) = lists.check_parsed(command.text, script) else { continue };
        let way_out = refusal.way_out().unwrap_or_default();
        let (span, message) = match refusal {
            Refusal::Denied { statement, pattern, span, .. } => (
                span,
                format!("{} matches the denied pattern {}", quoted(&statement), quoted(&pattern)),
            ),
            Refusal::Download { statement, span } => {
                (span, format!("{} has a shell run a download", quoted(&statement)))
            }
            // What a param expands to may well be allowed.
            Refusal::NotAllowed { statement, span, .. } if !statement.contains("${params.") => (
                span,
                format!("{} matches no pattern of `tool_commands_allow`", quoted(&statement)),
            ),
            _ => continue,
        };
        findings.within(&command, span, message).help(format!("{way_out}."));
    }
}
