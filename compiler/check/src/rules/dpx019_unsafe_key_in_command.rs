use dip_ir::keys::SAFE_IN_COMMANDS;
use dip_policy::data::{BindError, Piece, bind};

use super::prelude::*;
use super::support::texts::placeholders;

pub static RULE: Rule = Rule {
    code: "DPX019",
    name: "unsafe-key-in-command",
    severity: Severity::Warning,
    stage: Stage::Lint,
    summary: "A command uses a key that will fail the node",
    explanation: "A model or a command may have written the key, so a run refuses to put it into \
        a command, and ends. Only `human_response` and `interview_answers` are passed, as data, \
        and not where the shell would read them as code. Shell comments count too.",
    remedy: "Have the earlier node write the value to a file, and read that.",
    bad: r#"
tool Save
  command: echo "${ctx.last_response}" > plan.md"#,
    good: "
tool Save
  command: test -s plan.md",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (tool, command) in document.commands() {
        let (mut pieces, mut done, mut answers) = (Vec::new(), 0, Vec::new());
        for found in placeholders(tool, command) {
            match found
                .name
                .strip_prefix("ctx.")
                .or(found.name.starts_with("stack.").then_some(found.name))
            {
                Some(key) if SAFE_IN_COMMANDS[2..].contains(&key) => {
                    pieces.extend([
                        Piece::Code(&command.text[done..found.range.start]),
                        Piece::Data { name: key, value: "0" },
                    ]);
                    done = found.range.end;
                    answers.push((key, found));
                }
                Some(key) if !SAFE_IN_COMMANDS.contains(&key) && !key.starts_with("graph.") => {
                    findings
                        .placeholder(
                            &found,
                            "is refused in a command, so the run ends here once it is set",
                        )
                        .help(RULE.remedy);
                }
                _ => {}
            }
        }
        pieces.push(Piece::Code(&command.text[done..]));
        if !answers.is_empty()
            && let Err(BindError::Unsafe { name, reason }) = bind(&pieces)
            && let Some((_, found)) = answers.iter().find(|(key, _)| *key == name)
        {
            findings
                .placeholder(found, format!("cannot be passed to this command as data: {reason}"));
        }
    }
}
