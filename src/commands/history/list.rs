//! `dip list`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::Style;
use clap::Args;
use dip::fleet::Request;
use dip_history::batch::StoredBatch;
use dip_history::{Listed, Member, Store, words};

use crate::live::fleet;
use crate::output::{BOLD, DIM, glimpse, print_json, status_style, table, units, warn};
use crate::runs::directory;

#[derive(Args)]
pub struct List {
    /// List the runs of this directory
    #[arg(short, long, value_name = "DIR")]
    workdir: Option<PathBuf>,
    /// List the runs of every directory
    #[arg(short, long, conflicts_with = "workdir")]
    all: bool,
    /// List the runs of the fleet
    #[arg(long, conflicts_with = "workdir")]
    fleet: bool,
    /// List only the runs that wait for a person
    #[arg(long)]
    waiting: bool,
    /// Show this many of the latest, or all of them for 0
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: usize,
}

impl List {
    pub fn run(self, json: bool) -> anyhow::Result<ExitCode> {
        let here =
            (!self.all && !self.fleet).then(|| directory(self.workdir.as_deref())).transpose()?;
        let most = if self.limit == 0 { usize::MAX } else { self.limit };
        let store = match self.fleet {
            true => {
                let most = (!self.waiting).then_some(most);
                fleet::copies(fleet::ask(Request::List { most, only_open: self.waiting })?)?
            }
            false => Store::locate()?,
        };
        // For people, one line stands for all the runs of a batch.
        let (list, mut batches): (fn(_, _, _) -> _, _) = match () {
            () if self.waiting => (Store::list_waiting, Vec::new()),
            () if json || self.fleet => (Store::list, Vec::new()),
            () => (Store::list_single, store.batches(here.as_deref())),
        };
        let (runs, more) = list(&store, here.as_deref(), most);
        let more = more + batches.split_off(most.min(batches.len())).len();
        let mut out = anstream::stdout().lock();
        if !batches.is_empty() {
            let headings =
                ["Batch", "Workflow", "Status", "Items", "Started", ">Cost", "Directory"];
            let rows: Vec<_> = batches.iter().map(|batch| self.batch_row(batch)).collect();
            let gap = if runs.is_empty() { "" } else { "\n" };
            write!(out, "{}{gap}", table(&headings, &rows))?;
        }
        if json {
            print_json(&runs)?;
        } else if runs.is_empty() && !batches.is_empty() {
        } else if runs.is_empty() && self.waiting {
            writeln!(
                out,
                "No run{} waits for an answer.",
                if here.is_none() { "" } else { " here" }
            )?;
        } else if runs.is_empty() && here.is_none() {
            writeln!(out, "There are no runs.")?;
        } else if runs.is_empty() {
            writeln!(out, "No run has worked here. `dip list --all` looks everywhere.")?;
        } else {
            let headings =
                ["Run", "Workflow", "Status", "At", "Started", ">Time", ">Cost", "Directory", ""];
            let rows: Vec<_> = runs.iter().map(|run| self.row(run)).collect();
            write!(out, "{}", table(&headings, &rows))?;
            for run in &runs {
                run.problem.iter().try_for_each(|it| warn(&format!("run {}: {it}", run.run_id)))?;
            }
        }
        if more > 0 {
            writeln!(anstream::stderr(), "{DIM}and {more} older; `-n 0` lists them all{DIM:#}")?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn row(&self, run: &Listed) -> Vec<(Style, String)> {
        let plain = |text: Option<String>| (Style::new(), text.unwrap_or_default());
        let deadline = run.deadline.map(|at| format!("answer by {}", words::date(at)));
        let item = |it: &Member| format!("item {} of batch {}", glimpse(&it.item, 40), it.batch);
        let notes =
            [run.batch.as_ref().map(item), deadline.or(run.origin.as_ref().map(words::origin))];
        vec![
            (BOLD, glimpse(&run.run_id, 32)),
            plain(run.workflow.as_ref().map(|name| glimpse(name, 32))),
            (status_style(&run.status), run.status.clone()),
            plain(run.node.as_ref().map(|node| glimpse(node, 32))),
            plain(run.started_at.map(words::date)),
            plain(run.elapsed_ms.map(units::time)),
            plain(run.spend.map(words::cost)),
            plain(run.directory.as_deref().filter(|_| self.all).map(words::path)),
            (DIM, notes.into_iter().flatten().collect::<Vec<_>>().join("; ")),
        ]
    }

    fn batch_row(&self, batch: &StoredBatch) -> Vec<(Style, String)> {
        let (manifest, summary) = (&batch.manifest, batch.summary().ok());
        let status = summary.as_ref().map_or("unreadable".to_owned(), |it| it.status.to_string());
        let plain = |text: Option<String>| (Style::new(), text.unwrap_or_default());
        vec![
            (BOLD, glimpse(&manifest.id, 32)),
            plain(Some(glimpse(&manifest.workflow, 32))),
            (status_style(&status), status),
            plain(summary.as_ref().map(|it| it.counts.to_string())),
            plain(Some(words::date(manifest.started_at))),
            plain(summary.map(|it| words::cost(it.spend))),
            plain(self.all.then(|| words::path(&manifest.directory))),
        ]
    }
}
