//! `dip prune`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use dip_history::Store;
use dip_runner::{Pruned, Pruner, Retention};
use jiff::{Span, SpanRelativeTo};

use crate::failure;
use crate::output::{DIM, count, one_line, print_json};
use crate::runs::directory;

#[derive(Args)]
pub struct Prune {
    /// Delete these runs or finished batches, whatever their age [default: the old, finished runs of this directory]
    #[arg(value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    #[arg(conflicts_with_all = ["older_than", "keep", "all", "workdir"])]
    ids: Vec<String>,
    /// How long a run must have lain still, such as 12h, 7d or 0
    #[arg(long, value_name = "AGE", default_value = "30d", value_parser = age)]
    older_than: Duration,
    /// Keep this many of the latest, however old
    #[arg(long, value_name = "N", default_value_t = 0)]
    keep: usize,
    /// Also delete the runs and batches that could be resumed, or cannot be read
    #[arg(long)]
    unfinished: bool,
    /// Prune the runs of this directory
    #[arg(short, long, value_name = "DIR")]
    workdir: Option<PathBuf>,
    /// Prune the runs of every directory
    #[arg(short, long, conflicts_with = "workdir")]
    all: bool,
    /// Only say what would be deleted
    #[arg(long)]
    dry_run: bool,
}

impl Prune {
    pub fn run(self, json: bool) -> anyhow::Result<ExitCode> {
        let store = Store::locate()?;
        let (ids, spared) = self.choose(&store)?;
        let (mut pruned, mut batches, mut code) = (Vec::new(), Vec::new(), ExitCode::SUCCESS);
        let mut pruner = Pruner::new(&store, self.dry_run, self.unfinished);
        for id in ids {
            let result = match store.has_batch(&id) {
                true => pruner.prune_batch(&id, &mut pruned).map(|it| batches.push(it)),
                false => pruner.prune(&id).map(|it| pruned.push(it)),
            };
            if let Err(error) = result {
                code = failure::report(&error.into());
            }
        }
        if json {
            let batches = Vec::from_iter(batches.iter().map(|it| &it.run_id));
            let data = serde_json::json!({ "dry_run": self.dry_run, "runs": pruned, "batches": batches, "unfinished_kept": spared });
            print_json(&data)?;
            return Ok(code);
        }
        let mut out = anstream::stdout().lock();
        for Pruned { run_id, workflow, git_refs, worktrees, .. } in pruned.iter().chain(&batches) {
            let workflow = workflow.as_deref().unwrap_or("(unreadable)");
            writeln!(out, "{}", one_line(&format!("{run_id} {workflow}")))?;
            git_refs.iter().try_for_each(|it| writeln!(out, "  {DIM}stays in git: {it}{DIM:#}"))?;
            for worktree in worktrees {
                let place = one_line(&dip_history::words::path(worktree));
                writeln!(
                    out,
                    "  stays, as it is in use or has work that is on no branch: {place}"
                )?;
            }
        }
        let verb = if self.dry_run { "Would delete" } else { "Deleted" };
        let megabytes =
            pruned.iter().chain(&batches).map(|run| run.bytes).sum::<u64>() as f64 / 1e6;
        let and = match batches.len() {
            0 => String::new(),
            1 => " and 1 batch".to_owned(),
            several => format!(" and {several} batches"),
        };
        writeln!(out, "{verb} {}{and}, {megabytes:.1} MB.", count(pruned.len(), "run"))?;
        if spared > 0 {
            let spared = count(spared, "old run");
            writeln!(
                out,
                "Kept {spared} that could be resumed; `--unfinished` deletes those too."
            )?;
        }
        Ok(code)
    }

    /// Every id is looked up before any run is deleted.
    fn choose(&self, store: &Store) -> anyhow::Result<(Vec<String>, usize)> {
        if !self.ids.is_empty() {
            let ids = self.ids.iter().map(|prefix| store.id_starting(prefix));
            let ids: std::collections::BTreeSet<_> = ids.collect::<Result<_, _>>()?;
            return Ok((ids.into_iter().collect(), 0));
        }
        let here = (!self.all).then(|| directory(self.workdir.as_deref())).transpose()?;
        let Self { older_than, keep, unfinished, .. } = *self;
        Ok(dip_runner::expired(
            store,
            &Retention { directory: here.as_deref(), older_than, keep, unfinished },
        ))
    }
}

fn age(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { Ok(Span::new()) } else { text.parse() };
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    duration.and_then(Duration::try_from).map_err(|_| "expected an age such as 12h, 7d or 2w")
}
