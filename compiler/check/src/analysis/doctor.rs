//! One grade for a workflow, from its diagnostics and its coverage.

use serde::Serialize;

use super::{Dollars, Subject, coverage};
use crate::{Severity, rules};

#[derive(Debug, Serialize)]
pub struct Report {
    pub grade: char,
    pub score: usize,
    pub lint: Lint,
    pub coverage: Coverage,
    pub cost: Cost,
    pub suggestions: Vec<Suggestion>,
}

/// Only `DIP` codes count, so that a new rule never lowers a grade that a CI job demands.
#[derive(Debug, Serialize)]
pub struct Lint {
    pub errors: usize,
    pub warnings: usize,
    pub hints: usize,
}

#[derive(Debug, Serialize)]
pub struct Coverage {
    pub reachable_nodes: usize,
    pub total_nodes: usize,
    pub unreachable_count: usize,
    pub all_terminate: bool,
    pub uncovered_tools: usize,
}

#[derive(Debug, Serialize)]
pub struct Cost {
    pub total: Dollars,
}

#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub category: &'static str,
    pub message: String,
    /// What following it would add to the score.
    #[serde(skip)]
    pub points: usize,
}

pub fn of(subject: &Subject, cost: Dollars) -> Report {
    let document = &subject.document;
    let (scored, others): (Vec<_>, Vec<_>) =
        rules::lint(document.db, document.file).iter().partition(|it| it.code.starts_with("DIP"));
    let codes = |severity| -> Vec<_> {
        scored.iter().filter(|it| it.severity == severity).map(|it| it.code).collect()
    };
    let [errors, warnings, hints] = [Severity::Error, Severity::Warning, Severity::Hint].map(codes);
    let others: Vec<_> =
        others.iter().filter(|it| it.severity > Severity::Hint).map(|it| it.code).collect();

    let found = coverage::of(document);
    let unreachable: Vec<_> =
        found.reachability.unreachable_nodes.iter().map(String::as_str).collect();
    let dead_ends: Vec<_> = found.termination.sink_nodes.iter().map(String::as_str).collect();
    let partial: Vec<_> = found.partial_tools().map(|tool| tool.node_id.as_str()).collect();

    let suggestions: Vec<_> = [
        ("lint", "Fix the errors that `dip lint` shows", &errors, 20 * errors.len()),
        ("lint", "Fix the warnings that `dip lint` shows", &warnings, 5 * warnings.len()),
        ("coverage", "Connect or delete what no run reaches", &unreachable, 15 * unreachable.len()),
        ("coverage", "Lead each dead end to the exit", &dead_ends, 15),
        (
            "coverage",
            "Add edges for the outputs that `dip coverage` shows",
            &partial,
            10 * partial.len(),
        ),
        ("lint", "Look at the findings of `dip lint` that are not scored", &others, 0),
    ]
    .into_iter()
    .filter(|(_, _, names, _)| !names.is_empty())
    .map(|(category, advice, names, points)| Suggestion {
        category,
        message: format!("{advice}: {}", a_few(names)),
        points,
    })
    .collect();

    let score = 100usize.saturating_sub(suggestions.iter().map(|it| it.points).sum());
    Report {
        grade: grade(score),
        score,
        lint: Lint { errors: errors.len(), warnings: warnings.len(), hints: hints.len() },
        coverage: Coverage {
            reachable_nodes: found.reachability.reachable_nodes,
            total_nodes: found.reachability.total_nodes,
            unreachable_count: unreachable.len(),
            all_terminate: dead_ends.is_empty(),
            uncovered_tools: partial.len(),
        },
        cost: Cost { total: cost },
        suggestions,
    }
}

fn grade(score: usize) -> char {
    match score {
        90.. => 'A',
        80.. => 'B',
        70.. => 'C',
        60.. => 'D',
        _ => 'F',
    }
}

fn a_few(names: &[&str]) -> String {
    const SHOWN: usize = 6;
    let mut names = names.to_vec();
    names.sort_unstable();
    names.dedup();
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
