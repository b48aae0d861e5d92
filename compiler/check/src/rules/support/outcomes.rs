//! Tries a node's guards, with the evaluator that a run uses, on every result that they can tell
//! apart.

use std::borrow::Cow;
use std::collections::BTreeMap;

use dip_ir::keys::{OUTCOME, TOOL_MARKER};
use dip_ir::{Comparison, Condition, Witnesses};
use dip_syntax::fields::Key;
use dip_syntax::{NodeKind, quoted};
use regex_syntax::hir::{Hir, HirKind, literal};

use super::keys::scoped;
use crate::db::{Db, File};
use crate::{Document, NodeView};

/// A node whose guards tell more results apart than this is not judged.
const MOST_CASES: usize = 512;

#[derive(Default)]
pub struct Trial {
    pub node: usize,
    /// The guarded edges that hold in no case.
    pub never_true: Vec<usize>,
    /// Those that hold only when an earlier one does, each with such an earlier one.
    pub shadowed: Vec<(usize, usize)>,
    /// The cases of success in which no guard holds.
    pub unmatched: Vec<Case>,
    pub has_unmatched_failure: bool,
}

/// A value for each key that the guards read. `None` is any text that they do not name.
pub type Case = BTreeMap<String, Option<String>>;

/// "`outcome` is `success` and `x` is anything else".
pub fn describe(case: &Case) -> String {
    let shown = case.iter().filter(|(key, _)| *key != OUTCOME || case.len() == 1);
    let parts = shown.map(|(key, value)| match value {
        None => format!("{} is anything else", quoted(key)),
        Some(value) => format!("{} is {}", quoted(key), quoted(value)),
    });
    parts.collect::<Vec<_>>().join(" and ")
}

pub fn is_definite(case: &Case) -> bool {
    case.values().all(Option::is_some)
}

impl<'db> Document<'db> {
    pub(crate) fn trials(&self) -> impl Iterator<Item = (NodeView<'db>, &'db Trial)> + use<'db> {
        let document = *self;
        trials(self.db, self.file).iter().filter_map(move |it| Some((document.node(it.node)?, it)))
    }

    /// Whether reaching the node can end in anything but success.
    pub(crate) fn can_fail(&self, node: NodeView<'db>) -> bool {
        // A `conditional` passes on the outcome before it.
        node.kind != NodeKind::Agent || !self.prompt_parts(node).is_empty()
    }

    /// The values that a key can have when `node` has just run, if they are few.
    pub fn values_of(&self, node: NodeView<'db>, key: &str) -> Option<Vec<String>> {
        if let Some((id, key)) = scoped(key) {
            let other = self.find(id)?;
            let not_run = (other.index != node.index).then(String::new);
            return Some(self.values_of(other, key)?.into_iter().chain(not_run).collect());
        }
        let words = |words: &[&str]| Some(words.iter().map(|&word| word.to_owned()).collect());
        match key {
            OUTCOME if !self.can_fail(node) => words(&["success"]),
            OUTCOME if node.kind == NodeKind::Agent => words(&["success", "fail", "retry"]),
            OUTCOME => words(&["success", "fail"]),
            TOOL_MARKER => {
                let markers =
                    markers(self.db, self.file, node.fields.some(Key::MarkerGrep)?.into());
                Some(markers.clone()?.into_iter().chain([String::new()]).collect())
            }
            _ => None,
        }
    }
}

#[salsa::tracked(no_eq)]
fn trials(db: &dyn Db, file: File) -> Vec<Trial> {
    let Ok(document) = Document::new(db, file) else { return Vec::new() };
    let document = document.resolved();
    document.nodes().filter_map(|node| trial(&document, node)).collect()
}

fn trial<'db>(document: &Document<'db>, node: NodeView<'db>) -> Option<Trial> {
    let guarded = document.edges_from(node).filter(|edge| edge.guard.is_some());
    let guards: Vec<(usize, &Condition)> =
        guarded.map(|edge| Some((edge.index, edge.condition()?))).collect::<Option<_>>()?;
    if guards.is_empty() {
        return None;
    }
    let mut by_key = BTreeMap::<Cow<str>, Vec<&Comparison>>::from([(OUTCOME.into(), vec![])]);
    for (comparison, _) in guards.iter().flat_map(|(_, condition)| condition.comparisons()) {
        if !comparison.value.references().is_empty() {
            return None;
        }
        by_key.entry(comparison.key()).or_default().push(comparison);
    }
    let domains = by_key.iter().map(|(key, comparisons)| {
        let known =
            document.values_of(node, key).map(|all| all.into_iter().map(|it| (it, true)).collect());
        Some((&**key, known.or_else(|| witnesses(comparisons))?))
    });
    let domains: Vec<(&str, Vec<(String, bool)>)> = domains.collect::<Option<_>>()?;
    let cases =
        domains.iter().try_fold(1, |cases: usize, (_, values)| cases.checked_mul(values.len()));

    let mut trial = Trial { node: node.index, ..Trial::default() };
    // For each guard that has held, the first guard that held with it; itself if that ever won.
    let mut winners = vec![None; guards.len()];
    for mut number in 0..cases.filter(|&cases| cases <= MOST_CASES)? {
        let picks = domains.iter().map(|(key, values)| {
            let (value, is_definite) = &values[number % values.len()];
            number /= values.len();
            (*key, value.as_str(), *is_definite)
        });
        let case: Vec<(&str, &str, bool)> = picks.collect();
        let find =
            |key: &str| case.iter().find(|(found, ..)| *found == key).map(|(_, value, _)| *value);
        let has_succeeded = find(OUTCOME) == Some("success");
        if has_succeeded && node.fields.is_set(Key::MarkerGrep) && find(TOOL_MARKER) == Some("") {
            continue;
        }
        let mut first = None;
        for (position, (_, condition)) in guards.iter().enumerate() {
            if condition.holds(&mut |key| find(key).unwrap_or_default()) {
                let first = *first.get_or_insert(position);
                winners[position] = winners[position].max(Some(first));
            }
        }
        if first.is_none() && has_succeeded {
            trial.unmatched.push(
                case.iter()
                    .map(|&(key, value, is_definite)| {
                        (key.into(), is_definite.then(|| value.into()))
                    })
                    .collect(),
            );
        }
        trial.has_unmatched_failure |= first.is_none() && find(OUTCOME) == Some("fail");
    }
    for (position, &(edge, _)) in guards.iter().enumerate() {
        match winners[position] {
            None => trial.never_true.push(edge),
            Some(winner) if winner != position => trial.shadowed.push((edge, guards[winner].0)),
            Some(_) => {}
        }
    }
    Some(trial)
}

/// Each value with whether it is a definite one, rather than a stand-in for any other text.
fn witnesses(comparisons: &[&Comparison]) -> Option<Vec<(String, bool)>> {
    let tests: Vec<_> = comparisons.iter().map(|it| (it.operator, it.value.text())).collect();
    let found =
        (tests.len() <= MOST_CASES).then(|| Witnesses::of(&tests)).filter(|it| !it.is_partial)?;
    Some(found.texts.into_iter().enumerate().map(|(at, text)| (text, at < found.named)).collect())
}

/// Every marker that the pattern can give, if there are only so many.
#[salsa::tracked]
fn markers(_db: &dyn Db, _file: File, pattern: String) -> Option<Vec<String>> {
    fn first_group(hir: &Hir) -> Option<&Hir> {
        match hir.kind() {
            HirKind::Capture(capture) => Some(&capture.sub),
            kind => kind.subs().iter().find_map(first_group),
        }
    }
    let hir = regex_syntax::parse(&pattern).ok()?;
    let found = literal::Extractor::new().extract(first_group(&hir).unwrap_or(&hir));
    let literals = found.literals().filter(|_| found.is_exact())?;
    Some(literals.iter().map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()).collect())
}
