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
        // What a param expands to may well be allowed.
        if let Refusal::Denied { span, .. } | Refusal::NotAllowed { span, .. } = &refusal
            && (matches!(refusal, Refusal::Denied { .. })
                || !command.text[span.clone()].contains("${params."))
        {
            findings
                .within(&command, span.clone(), refusal.to_string())
                .help("A run that reaches it ends.");
        }
    }
}
