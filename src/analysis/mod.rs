//! The commands that report on a workflow without running it. They exit with 0 whatever they find.

mod changes;
mod health;
mod money;
mod page;
mod spending;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use dip_check::analysis::{Subject, coverage, diff, doctor, optimize, unused};
use dip_models::ModelEntry;
use serde::Serialize;

use self::page::Page;
use crate::load::{self, Opened};
use crate::machine;
use crate::output::{Format, print_json};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Estimate what a run will cost
    #[command(visible_alias = "estimate")]
    Cost(Workflow),
    /// Find tool outputs with no edge, and nodes with no way in or out
    Coverage(Workflow),
    /// Grade a workflow from A to F; with no file, check this machine's keys and programs
    Doctor {
        /// A file, or `-`
        #[arg(conflicts_with = "machine")]
        path: Option<PathBuf>,
        /// Models to accept besides the catalog's, as "provider:m1,m2;other:m3"
        #[arg(long, value_name = "LIST", requires = "path")]
        extra_models: Option<String>,
        #[command(flatten)]
        machine: machine::doctor::Args,
    },
    /// List the nodes from which a run cannot reach the exit
    Unused(Workflow),
    /// Suggest models that suit the prompts better
    Optimize(Workflow),
    /// Compare two workflows by meaning
    Diff { old: PathBuf, new: PathBuf },
    /// Compare the estimate with what was really spent
    Feedback(spending::Feedback),
}

#[derive(Args)]
pub struct Workflow {
    /// A file, or `-`
    path: PathBuf,
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        let is_json = Format::is_json(format)?;
        match self {
            Self::Cost(it) => show(&subject(&it.open()?)?.cost(), is_json, money::cost),
            Self::Coverage(it) => {
                show(&coverage::of(&subject(&it.open()?)?.document), is_json, health::coverage)
            }
            Self::Doctor { path: None, machine, .. } => machine::doctor::run(machine, format),
            Self::Doctor { path: Some(path), extra_models, .. } => {
                let mut opened = load::open(&path)?;
                let models = ModelEntry::parse_list(&extra_models.unwrap_or_default());
                opened.compiler = opened.compiler.with_models(models);
                show(&doctor::of(&subject(&opened)?), is_json, health::doctor)
            }
            Self::Unused(it) => show(&unused::of(&subject(&it.open()?)?), is_json, money::unused),
            Self::Optimize(it) => {
                show(&optimize::of(&subject(&it.open()?)?), is_json, money::optimize)
            }
            Self::Diff { old, new } => {
                let (old, new) = (load::open(&old)?, load::open(&new)?);
                show(&diff::of(&subject(&old)?, &subject(&new)?), is_json, changes::diff)
            }
            Self::Feedback(it) => show(&it.report()?, is_json, money::feedback),
        }
    }
}

impl Workflow {
    fn open(&self) -> anyhow::Result<Opened> {
        load::open(&self.path)
    }
}

fn subject(opened: &Opened) -> anyhow::Result<Subject<'_>> {
    opened.document()?;
    Subject::new(&opened.compiler, &opened.entry).or_else(|why| load::refuse(&opened.entry, &why))
}

fn show<R: Serialize>(
    report: &R,
    is_json: bool,
    text: fn(&R, &mut Page),
) -> anyhow::Result<ExitCode> {
    if is_json {
        print_json(report)?;
    } else {
        let mut page = Page::default();
        text(report, &mut page);
        anstream::stdout().write_all(page.text().as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}
