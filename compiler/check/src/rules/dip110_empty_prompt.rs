use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP110",
    name: "empty-prompt",
    severity: Severity::Warning,
    stage: Stage::Notice,
    unit: Unit::Graph,
    summary: "An agent has no prompt",
    explanation: "As the start or the exit, an agent with no prompt does nothing. Anywhere else \
        it ends the run when it is reached. A system prompt or a default prefix is not a \
        prompt.",
    remedy: "Write the prompt, or make the node a `conditional` if it only routes.",
    bad: "
agent Build
  label: Build it",
    good: "
agent Build
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for agent in document
        .nodes_of(NodeKind::Agent)
        .filter(|&it| !document.is_start(it) && !document.is_exit(it))
    {
        let has = |key| document.own(agent, &[key]).is_some_and(|it| !it.text.trim().is_empty());
        if !has(Key::Prompt) && !has(Key::PromptInclude) && !agent.fields.is_set(Key::PromptFile) {
            findings
                .at(agent.name(), format!("{} has no prompt", quoted(&agent.id)))
                .help("A run that reaches it fails. A node that only routes is a `conditional`.");
        }
    }
}
