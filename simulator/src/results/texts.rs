//! Texts for a key that guards test, and lines for a marker's pattern.

use dip_ir::Witnesses;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::read::Test;

const MAX_SAMPLES: usize = 64;

/// One text for each way, and whether some ways may be missing.
pub fn texts(tests: &[&Test]) -> (Vec<String>, bool) {
    let compared = tests.iter().filter_map(|test| match test {
        Test::Compares(operator, with) => Some((*operator, &**with)),
        _ => None,
    });
    let mut found = Witnesses::of(&compared.collect::<Vec<_>>());
    // Two texts that nothing names let two keys be equal or differ.
    let is_compared_whole = tests.contains(&&Test::Whole);
    for text in ["other", "~", ""].into_iter().filter(|_| is_compared_whole) {
        if !found.texts.iter().any(|known| known == text) {
            found.texts.push(text.to_owned());
        }
    }
    (found.texts, found.is_partial || is_compared_whole)
}

/// Lines that may match a pattern: one for each of its alternatives, and one with each of `captured` as its first group.
pub fn lines_for(pattern: &str, captured: &[String]) -> Vec<String> {
    let Ok(hir) = regex_syntax::parse(pattern) else { return Vec::new() };
    let around = captured.iter().flat_map(|text| samples(&hir, Some(text)));
    around.chain(captured.iter().cloned()).chain(samples(&hir, None)).collect()
}

fn samples(hir: &Hir, captured: Option<&str>) -> Vec<String> {
    let mut found = match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(literal) => vec![String::from_utf8_lossy(&literal.0).into_owned()],
        HirKind::Class(Class::Unicode(class)) => {
            let has = |c: &char| class.iter().any(|it| (it.start()..=it.end()).contains(c));
            let first = class.iter().next().map(|range| range.start());
            ['x', 'X', '7', ' ']
                .into_iter()
                .find(has)
                .or(first)
                .map(String::from)
                .into_iter()
                .collect()
        }
        HirKind::Class(Class::Bytes(_)) => vec!["x".to_owned()],
        HirKind::Capture(group) => match captured.filter(|_| group.index == 1) {
            Some(text) => vec![text.to_owned()],
            None => samples(&group.sub, captured),
        },
        HirKind::Repetition(repeated) => {
            let count = repeated.min.clamp(1, 256) as usize;
            let some = samples(&repeated.sub, captured).into_iter().map(|it| it.repeat(count));
            (repeated.min == 0).then(String::new).into_iter().chain(some).collect()
        }
        HirKind::Alternation(arms) => arms.iter().flat_map(|arm| samples(arm, captured)).collect(),
        HirKind::Concat(parts) => parts.iter().fold(vec![String::new()], |starts, part| {
            let ends = samples(part, captured);
            let both =
                starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")));
            both.take(MAX_SAMPLES).collect()
        }),
    };
    found.truncate(MAX_SAMPLES);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_built_around_the_marker_that_is_wanted() {
        assert_eq!(
            lines_for(r"^RESULT: (\w+)$", &["ok".into()]),
            ["RESULT: ok", "ok", "RESULT: x"]
        );
        assert_eq!(lines_for("^(red|green)$", &[]), ["red", "green"]);
    }
}
