//! Texts that between them pass and fail a set of tests in every way that can be done.

use dip_ir::Operator;
use regex_syntax::hir::{Class, Hir, HirKind};
use rustc_hash::FxHashSet;

use crate::read::Test;

/// Of more `contains` tests than this, only each alone and all together are tried.
const MAX_PARTS: usize = 8;
const MAX_SAMPLES: usize = 64;

/// One text for each way, and whether some ways may be missing.
pub fn texts(tests: &[&Test]) -> (Vec<String>, bool) {
    let operands = |wanted: &[Operator]| {
        let mut found: Vec<&str> = Vec::new();
        for test in tests {
            if let Test::Compares(operator, with) = test
                && wanted.contains(operator)
                && !found.contains(&&**with)
            {
                found.push(with);
            }
        }
        found
    };
    let whole = operands(&[Operator::Equals, Operator::DoubleEquals, Operator::NotEquals]);
    let listed = operands(&[Operator::In]).into_iter().flat_map(|it| it.split(',').map(str::trim));
    let mut pool: Vec<String> = whole.into_iter().chain(listed).map(str::to_owned).collect();
    // The second is there in case a guard is looking for the first.
    pool.extend(["other".to_owned(), "~".to_owned()]);

    let parts = operands(&[Operator::Contains]);
    let middles: Vec<Vec<&str>> = if parts.len() <= MAX_PARTS {
        let chosen = |mask: usize| (0..parts.len()).filter(move |at| mask >> at & 1 == 1);
        (0..1 << parts.len()).map(|mask| chosen(mask).map(|at| parts[at]).collect()).collect()
    } else {
        parts.iter().map(|&part| vec![part]).chain([Vec::new(), parts.clone()]).collect()
    };
    let or_none = |operator| [""].into_iter().chain(operands(&[operator])).collect::<Vec<_>>();
    let mut padded = Vec::new();
    for start in or_none(Operator::StartsWith) {
        for end in or_none(Operator::EndsWith) {
            for middle in &middles {
                let words = [start].into_iter().chain(middle.iter().copied()).chain([end]);
                pool.push(words.filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" "));
                padded.push(format!("{start}~{}~{end}", middle.join("~")));
            }
        }
    }
    pool.extend(padded);

    let mut known = FxHashSet::default();
    pool.retain(|text| known.insert(tests.iter().map(|it| it.see(Some(text))).collect::<Vec<_>>()));
    (pool, parts.len() > MAX_PARTS || tests.contains(&&Test::Whole))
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
    fn there_is_a_text_for_every_way_to_pass_and_fail() {
        let test = |operator, with: &str| Test::Compares(operator, with.into());
        let tests = [
            test(Operator::Equals, "ok"),
            test(Operator::Contains, "ok"),
            test(Operator::EndsWith, "!"),
        ];
        let (found, is_partial) = texts(&tests.iter().collect::<Vec<_>>());
        assert_eq!(found, ["ok", "other", "!", "ok !", "~ok~"]);
        assert!(!is_partial);
    }

    #[test]
    fn a_line_is_built_around_the_marker_that_is_wanted() {
        assert_eq!(
            lines_for(r"^RESULT: (\w+)$", &["ok".into()]),
            ["RESULT: ok", "ok", "RESULT: x"]
        );
        assert_eq!(lines_for("^(red|green)$", &[]), ["red", "green"]);
    }
}
