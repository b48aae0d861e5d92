//! `dip lineage`: a run's delegations as a tree.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use dip_engine::lineage::{Edge, EdgeStatus, Ledger};
use dip_engine::{Id, ROOT, Spend};
use dip_runner::StoredRun;

use crate::output::{BAD, BOLD, DIM, GOOD, WARN, plain, print_json, warn_all};

pub fn print(run: &StoredRun, json: bool) -> anyhow::Result<ExitCode> {
    let journal = run.read()?;
    let ledger = Ledger::of(&journal.records);
    warn_all(&journal.problems)?;
    warn_all(ledger.problems())?;
    if json {
        print_json(&ledger.edges().collect::<Vec<_>>())?;
        return Ok(ExitCode::SUCCESS);
    }
    let tree = Tree::of(&ledger);
    let mut out = anstream::stdout().lock();
    let (workflow, id) = (plain(&run.manifest.workflow), &run.manifest.id);
    writeln!(out, "{BOLD}{workflow}{BOLD:#} {DIM}run {id}{DIM:#}{}", tree.cost(ROOT))?;
    tree.draw(&mut out, ROOT, "")?;
    if tree.children.is_empty() {
        writeln!(out, "The run delegated nothing.")?;
    }
    Ok(ExitCode::SUCCESS)
}

pub struct Tree<'l> {
    ledger: &'l Ledger,
    children: BTreeMap<Id, Vec<&'l Edge>>,
}

impl<'l> Tree<'l> {
    pub fn of(ledger: &'l Ledger) -> Self {
        let mut children = BTreeMap::<_, Vec<_>>::new();
        ledger.edges().for_each(|edge| children.entry(edge.spawned.parent).or_default().push(edge));
        Self { ledger, children }
    }

    fn draw(&self, out: &mut impl Write, parent: Id, indent: &str) -> io::Result<()> {
        let edges = self.below(parent);
        for (index, edge) in edges.iter().enumerate() {
            let (twig, stem) =
                if index + 1 == edges.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            writeln!(
                out,
                "{DIM}{indent}{twig}{DIM:#}{}{}",
                described(edge),
                self.cost(edge.spawned.child)
            )?;
            self.draw(out, edge.spawned.child, &format!("{indent}{stem}"))?;
        }
        Ok(())
    }

    pub fn below(&self, parent: Id) -> &[&Edge] {
        self.children.get(&parent).map_or(&[], Vec::as_slice)
    }

    fn cost(&self, execution: Id) -> String {
        match self.spend(execution) {
            spend if spend == Spend::default() => String::new(),
            spend => format!("  ${:.4}, {} tokens", spend.cost_usd, spend.tokens_shown()),
        }
    }

    /// An execution's own, and that of all below it.
    pub fn spend(&self, execution: Id) -> Spend {
        let mut total = self.ledger.spend(execution);
        self.below(execution).iter().for_each(|edge| total += self.spend(edge.spawned.child));
        total
    }
}

/// An agent's model, a branch's target or a child's file.
pub fn detail(Edge { spawned, .. }: &Edge) -> String {
    let model = spawned.fingerprint.as_ref().map(|it| format!("{}/{}", it.provider, it.model));
    model.or(spawned.tag.clone()).unwrap_or_default()
}

fn described(edge @ Edge { spawned, finished, superseded_by }: &Edge) -> String {
    let detail = detail(edge);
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
