use dip_policy::data::{BindError, Piece, bind};

use super::prelude::*;
use super::support::texts::placeholders;

pub static RULE: Rule = Rule {
    code: "DPX019",
    name: "unsafe-key-in-command",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A value stands where the shell would run it",
    explanation: "Context values and inputs reach a command as data. Where one would choose the \
        program, or be read a second time by `eval`, `sh -c` or the like, the run is refused \
        before it starts.",
    remedy: "Pass the value as an argument.",
    bad: r#"
tool Save
  command: sh -c "echo ${ctx.last_response} > plan.md""#,
    good: r#"
tool Save
  command: sh -c 'printf %s "$1" > plan.md' sh "${ctx.last_response}""#,
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let is_data = |name: &str| {
        ["ctx.", "inputs.", "stack."].iter().any(|start| name.starts_with(start))
            && !name.starts_with("ctx.graph.")
    };
    for (_, command) in document.commands() {
        let values: Vec<_> = placeholders(command).filter(|it| is_data(it.name())).collect();
        // Each is named by its index, since one key may stand in several places.
        let names: Vec<_> = (0..values.len()).map(|index| index.to_string()).collect();
        let (mut pieces, mut done) = (Vec::new(), 0);
        for (found, name) in values.iter().zip(&names) {
            pieces.push(Piece::Code(&command.text[done..found.range.start]));
            pieces.push(Piece::Data { name, value: "0" });
            done = found.range.end;
        }
        pieces.push(Piece::Code(&command.text[done..]));
        if !values.is_empty()
            && let Err(BindError::Unsafe { name, reason }) = bind(&pieces)
            && let Some(index) = names.iter().position(|known| *known == name)
        {
            findings.placeholder(
                &values[index],
                format!("cannot be passed to this command as data: {reason}"),
            );
        }
    }
}
