use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP154",
    name: "needless-opt-out",
    severity: Severity::Hint,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "An agent opts out of a prefix or suffix that does not exist",
    explanation: "`prompt_prefix: none` and `prompt_suffix: none` leave out what `defaults` \
        adds, and it adds nothing.",
    remedy: "Delete the line.",
    bad: "
agent Build
  prompt: Build it.
  prompt_prefix: none",
    good: "
agent Build
  prompt: Build it.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let defaults = &document.summary.defaults;
    let parts = [
        (Key::PromptPrefix, Key::PromptPrefixFile, "prefix"),
        (Key::PromptSuffix, Key::PromptSuffixFile, "suffix"),
    ];
    let absent = parts.iter().filter(|&&(key, file, _)| !defaults.is_set(key) && !defaults.is_set(file));
    let absent: Vec<_> = absent.collect();
    for agent in document.nodes() {
        for &&(key, _, part) in absent.iter().filter(|(key, ..)| agent.fields.is_set(*key)) {
            let range = agent.spans.body.whole_field(key);
            findings.at(range, format!("`defaults` has no {part} to leave out")).fix(
                true,
                "Delete the line",
                document.delete(range),
            );
        }
    }
}
