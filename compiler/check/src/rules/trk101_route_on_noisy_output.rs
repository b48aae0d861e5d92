use dip_syntax::value::offsets;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "TRK101",
    name: "route-on-noisy-output",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::File,
    summary: "A tool routes on output that a noisy command may crowd out",
    explanation: "The command merges its errors into its output or uses `tee`, one guard looks \
        for a word in `ctx.tool_stdout`, and an unguarded edge takes everything else. Only the \
        last 64 KiB are kept, so the word can be lost, and the run then takes the other edge \
        without complaint.",
    remedy: "Set `marker_grep`, which fails the node when no marker is found, or send the noise \
        to a file.",
    bad: "
tool Test
  command: make test 2>&1 && echo passed

edges
  Test -> Done  when ctx.tool_stdout contains passed
  Test -> Report
  Report -> Done",
    good: "
tool Test
  command: make test > test.log && echo passed

edges
  Test -> Done  when ctx.tool_stdout contains passed
  Test -> Report
  Report -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for tool in document.nodes_of(NodeKind::Tool) {
        let mentions = |key: &'static str| {
            let guards = document.edges_from(tool).filter_map(|edge| edge.edge.guard.as_ref());
            guards
                .filter(move |text| {
                    ["ctx.", "context."].iter().any(|it| text.contains(&format!("{it}{key}")))
                })
                .count()
        };
        if tool.fields.is_set(Key::MarkerGrep)
            || tool.fields.is_set(Key::OutputLimit)
            || !document.has_unguarded_link(tool)
            || mentions("tool_stdout") != 1
            || mentions("outcome") != 0
        {
            continue;
        }
        let (excerpt, written) = document.in_full(tool);
        let Some(command) = excerpt.command(written) else { continue };
        let mut words = command.text.split_whitespace();
        if let Some(noise) =
            command.text.matches("2>&1").next().or_else(|| words.find(|word| *word == "tee"))
        {
            findings
                .within(
                    &command,
                    offsets(command.text, noise),
                    format!("this may crowd out the output that {} routes on", quoted(&tool.id)),
                )
                .help(RULE.remedy);
        }
    }
}
