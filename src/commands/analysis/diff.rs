//! `dip diff`.

use std::path::Path;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use dip::load;
use dip_check::analysis::diff::{self, Change, Edge};
use dip_simulator::forecast::{Experience, Forecast};
use similar::ChangeTag;

use super::page::{PLAIN, Page, show};
use crate::output::diff::hunks;
use crate::output::units::range;
use crate::output::{BOLD, DIM, GOOD};

const ADDED: Style = GOOD;
const REMOVED: Style = AnsiColor::Red.on_default();

pub fn run(old: &Path, new: &Path, is_json: bool) -> anyhow::Result<ExitCode> {
    let (old, new) = (load::open(old)?, load::open(new)?);
    let (old, new) = (old.subject()?, new.subject()?);
    // Earlier runs could have been of either, so both are guessed.
    let costs = [&old, &new].map(|it| Forecast::of(it, &Experience::default()).total);
    show(&diff::of(&old, &new, costs), is_json, print)
}

fn print(report: &diff::Report, page: &mut Page) {
    if report.is_empty() {
        page.line(GOOD, "The workflows do not differ.");
    }
    if !report.workflow_changes.is_empty() {
        changes("workflow", &report.workflow_changes, page);
    }
    report.nodes_removed.iter().for_each(|node| page.line(REMOVED, format!("- node {node}")));
    report.nodes_added.iter().for_each(|node| page.line(ADDED, format!("+ node {node}")));
    for node in &report.nodes_modified {
        changes(&format!("node {}", node.node_id), &node.changes, page);
    }
    report.edges_removed.iter().for_each(|it| page.line(REMOVED, format!("- edge {}", edge(it))));
    report.edges_added.iter().for_each(|it| page.line(ADDED, format!("+ edge {}", edge(it))));

    let (old, new) = (range(report.cost_delta.old_cost), range(report.cost_delta.new_cost));
    if old != new {
        page.gap();
        page.line(PLAIN, format!("Estimated cost: {old} -> {new}"));
    }
}

fn changes(owner: &str, changes: &[Change], page: &mut Page) {
    page.line(BOLD, format!("~ {owner}"));
    for Change { field, old_value: old, new_value: new } in changes {
        if !old.contains('\n') && !new.contains('\n') && old.len() + new.len() < 80 {
            let [old, new] = [old, new].map(|it| if it.is_empty() { "(unset)" } else { it });
            page.line(PLAIN, format!("    {field}: {old} -> {new}"));
            continue;
        }
        page.line(PLAIN, format!("    {field}:"));
        let [old, new] =
            [old, new].map(|it| it.lines().flat_map(|line| [line, "\n"]).collect::<String>());
        for (index, hunk) in hunks(&old, &new, 1).into_iter().enumerate() {
            if index > 0 {
                page.line(DIM, "      ...");
            }
            for line in hunk.lines {
                let style = match line.tag() {
                    ChangeTag::Delete => REMOVED,
                    ChangeTag::Insert => ADDED,
                    ChangeTag::Equal => DIM,
                };
                page.line(
                    style,
                    format!("    {} {}", line.tag(), line.value().trim_end_matches('\n')),
                );
            }
        }
    }
}

fn edge(Edge { from, to, condition, attributes }: &Edge) -> String {
    let guard = condition.iter().map(|condition| format!("when {condition}"));
    guard
        .chain(attributes.iter().cloned())
        .fold(format!("{from} -> {to}"), |line, it| line + "  " + &it)
}
