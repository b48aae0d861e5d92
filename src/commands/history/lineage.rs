//! `dip lineage`: a run's delegations as a tree.

use std::io::{self, Write};
use std::process::ExitCode;

use dip_engine::lineage::{Edge, EdgeStatus, Ledger, Tree};
use dip_engine::{Id, ROOT, Spend};
use dip_history::{StoredRun, words};

use crate::output::{BAD, BOLD, DIM, GOOD, WARN, plain, print_json, warn_all};

pub fn print(run: &StoredRun, json: bool) -> anyhow::Result<ExitCode> {
    let mut ledger = Ledger::default();
    let journal = run.stream(|record| ledger.apply(&record))?;
    warn_all(&journal.problems)?;
    warn_all(ledger.problems())?;
    if json {
        print_json(&ledger.edges().collect::<Vec<_>>())?;
        return Ok(ExitCode::SUCCESS);
    }
    let tree = Tree::of(&ledger);
    let mut out = anstream::stdout().lock();
    let (workflow, id) = (plain(&run.manifest.workflow), &run.manifest.id);
    writeln!(out, "{BOLD}{workflow}{BOLD:#} {DIM}run {id}{DIM:#}{}", cost(tree.spend(ROOT)))?;
    draw(&mut out, &tree, ROOT, "")?;
    if ledger.edges().next().is_none() {
        writeln!(out, "The run delegated nothing.")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn draw(out: &mut impl Write, tree: &Tree, parent: Id, indent: &str) -> io::Result<()> {
    let edges = tree.below(parent);
    for (index, edge) in edges.iter().enumerate() {
        let (twig, stem) =
            if index + 1 == edges.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let cost = cost(tree.spend(edge.spawned.child));
        writeln!(out, "{DIM}{indent}{twig}{DIM:#}{}{cost}", described(edge))?;
        draw(out, tree, edge.spawned.child, &format!("{indent}{stem}"))?;
    }
    Ok(())
}

fn cost(spend: Spend) -> String {
    match spend == Spend::default() {
        true => String::new(),
        false => format!("  ${:.4}, {} tokens", spend.cost_usd, spend.tokens_shown()),
    }
}

fn described(edge @ Edge { spawned, finished, superseded_by }: &Edge) -> String {
    let detail = words::delegate(edge);
    let status = match finished.as_ref().map(|finished| finished.status) {
        None => "running".to_owned(),
        Some(status @ EdgeStatus::Completed) => format!("{GOOD}{status}{GOOD:#}"),
        Some(status @ EdgeStatus::Failed) => format!("{BAD}{status}{BAD:#}"),
        Some(status) => format!("{WARN}{status}{WARN:#}"),
    };
    let successor =
        superseded_by.as_ref().map(|id| format!(" {DIM}→ {id}{DIM:#}")).unwrap_or_default();
    let (id, kind, node, detail) =
        (&spawned.id, spawned.child_kind, plain(&spawned.node), plain(&detail));
    format!("{DIM}{id}{DIM:#} {kind} {BOLD}{node}{BOLD:#} ({detail})  {status}{successor}")
}
