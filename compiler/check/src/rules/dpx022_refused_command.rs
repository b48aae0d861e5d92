use dip_policy::lists::{CommandLists, Refusal};

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX022",
    name: "refused-command",
    severity: Severity::Warning,
    stage: Stage::Lint,
    summary: "A run would refuse this command",
    explanation: "It matches the built-in denylist (`eval`, `source`, piping into a shell and \
        the like) or `tool_denylist_add`, or it is outside `tool_commands_allow`. A run that \
        reaches it ends at once, unless its flags change the lists.",
    remedy: "Rewrite the command, or change the workflow's lists.",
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
        let Ok(script) = document.script(&command) else { continue };
        let Err(refusal) = lists.check_parsed(command.text, script) else { continue };
        let (span, message) = match refusal {
            Refusal::Denied { statement, pattern, span, .. } => (
                span,
                format!("{} matches the denied pattern {}", quoted(&statement), quoted(&pattern)),
            ),
            // What a param expands to may well be allowed.
            Refusal::NotAllowed { statement, span, .. } if !statement.contains("${params.") => (
                span,
                format!("{} matches no pattern of `tool_commands_allow`", quoted(&statement)),
            ),
            _ => continue,
        };
        findings.within(&command, span, message).help("A run that reaches it ends.");
    }
}
