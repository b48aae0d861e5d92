use super::allow::Allowance;
use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX099",
    name: "unused-allow",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::File,
    summary: "An allow comment silences nothing",
    explanation: "The rule reports nothing on the line, node or file that the comment covers, or \
        no rule has that name. Left in place, it would hide a later mistake.",
    remedy: "Delete it, or move it to where the finding is.",
    bad: "
# dip: allow DIP111
tool Test
  timeout: 30s
  command: echo ok",
    good: "
# dip: allow DIP111
tool Test
  command: echo ok",
    check,
};

/// Does nothing, since only the pass that has run every other rule knows enough to call [`report`].
fn check(_: &Document, _: &mut Findings) {}

pub fn report(
    document: &Document,
    unused: &[Allowance],
    is_off: impl Fn(&Rule) -> bool,
    findings: &mut Findings,
) {
    for allowance in unused {
        match allowance.rule {
            None => {
                let word = &document.source.text[allowance.range];
                findings.at(allowance.range, format!("no rule is named {}", quoted(word)));
            }
            // What is installed differs from machine to machine.
            Some(rule) if is_off(rule) || rule.code == "DIP125" || rule.code == RULE.code => {}
            Some(rule) if rule.stage == Stage::Explore => {}
            Some(rule) => {
                let why = if rule.stage == Stage::Structure { "no warning" } else { "nothing" };
                findings.at(allowance.range, format!("{} reports {why} here", rule.code)).fix(
                    true,
                    "Delete the comment",
                    allowance.comment.and_then(|it| document.delete(it)),
                );
            }
        }
    }
}
