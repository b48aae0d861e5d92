//! `dip batch`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use dip_history::Store;
use dip_runner::batch::Batch;

use crate::files;
use crate::live::Flags;
use crate::live::batch::{BatchFlags, execute};
use crate::live::fleet::batch::NewBatch;
use crate::output::{count, print_done, warn_all};
use crate::runs::directory;

#[derive(Args)]
#[command(mut_args = Flags::as_for_batch)]
pub struct Arguments {
    /// A .dip, .dot or .dipx file, or the name of a built-in workflow
    file: PathBuf,
    /// The items, or `-`: on each line {"id": …, "params": {…}, "inputs": {…}, "repo": …, "ref": …}, all optional
    #[arg(long, value_name = "FILE")]
    each: PathBuf,
    /// Check every item, and run none
    #[arg(long, conflicts_with = "detach")]
    check: bool,
    #[command(flatten)]
    own: BatchFlags,
    #[command(flatten)]
    flags: Flags,
}

impl Arguments {
    pub fn run(&self, json: bool) -> anyhow::Result<ExitCode> {
        let here = directory(self.flags.workdir.as_deref())?;
        let (launch, items) = (self.own.launch(&self.flags, &here)?, items_file(&self.each));
        if self.flags.fleet.is_wanted {
            self.flags.ensure_fit_for_fleet(json)?;
            let compiled = files::program(&self.file)?;
            let batch = NewBatch::check(&compiled, (&here, items), launch, &self.flags)?;
            return if self.check {
                print_ready(batch.items.len(), &[], json)
            } else {
                batch.start(json)
            };
        } else if self.check {
            let compiled = files::program(&self.file)?;
            let checking = Batch::check(&compiled, here, items, &launch);
            let (items, warnings) = tokio::runtime::Runtime::new()?.block_on(checking)?;
            return print_ready(items, &warnings, json);
        }
        execute(&self.flags, json, async {
            let (store, compiled) = (Store::locate()?, files::program(&self.file)?);
            Ok(Batch::begin(&store, compiled, here, items, launch).await?)
        })
    }
}

fn print_ready(items: usize, warnings: &[String], json: bool) -> anyhow::Result<ExitCode> {
    warn_all(warnings)?;
    let data = serde_json::json!({ "ready": true, "items": items, "warnings": warnings });
    print_done(json, data, &format!("The batch of {} can start.", count(items, "item")))
}

pub fn items_file(named: &Path) -> &Path {
    if named.as_os_str() == "-" { Path::new("/dev/stdin") } else { named }
}
