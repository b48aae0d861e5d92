//! `dip pack`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Context, bail, ensure};
use clap::Args;
use dip::load;
use dip_convert::bundle::{self, Error, PackOptions};
use dip_ir::Child;

use super::bundles::{cancel_on_signal, report};
use crate::{output, save};

#[derive(Args)]
pub struct Pack {
    /// The .dip file that a run of the bundle starts from
    entry: PathBuf,
    /// The bundle to write, or `-` for stdout [default: the entry, as .dipx]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Check everything, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Ship prompt and command files as they are, not inside their workflows
    #[arg(long)]
    no_inline: bool,
    /// Also ship this file or directory, relative to the entry; needs --no-inline
    #[arg(long, value_name = "PATH")]
    include: Vec<String>,
}

impl Pack {
    pub fn run(self, is_json: bool) -> anyhow::Result<()> {
        ensure!(self.no_inline || self.include.is_empty(), "--include needs --no-inline");
        let output = self.output.unwrap_or_else(|| self.entry.with_extension("dipx"));
        let to_stdout = output == Path::new("-") && !self.dry_run;
        ensure!(
            !(to_stdout && io::stdout().is_terminal()),
            "a bundle is not text; redirect stdout"
        );
        ensure!(
            output.extension() != Some("dip".as_ref()),
            "a bundle cannot be named as a .dip file"
        );

        let cancel = cancel_on_signal()?;
        let options =
            if self.no_inline { PackOptions::Assets(self.include) } else { PackOptions::Inline };
        let packed = bundle::pack(&self.entry, &options, &cancel);
        // The compiler says best what is wrong with a workflow.
        let is_the_formats_concern = matches!(packed, Err(Error::Integrity(_) | Error::Cancelled));
        if self.entry.is_file() && !is_the_formats_concern {
            check_runnable(&self.entry)?;
        }
        let bundle = packed.with_context(|| format!("cannot pack `{}`", self.entry.display()))?;
        let zip = bundle.to_zip()?;
        ensure!(!cancel.load(Ordering::Relaxed), Error::Cancelled);
        if to_stdout {
            return Ok(io::stdout().write_all(&zip)?);
        } else if !self.dry_run {
            save::output(&output, save::Kind::Bundle, &zip)?;
        }
        let done = if self.dry_run { "would pack" } else { "packed" };
        report(bundle.manifest(), done, &output, is_json)
    }
}

fn check_runnable(entry: &Path) -> anyhow::Result<()> {
    let compiled = load::compile(entry)?;
    let programs = compiled.program.with_descendants();
    for child in programs.iter().flat_map(|program| program.children.values()) {
        if let Child::Unresolved { reason } = child {
            bail!("cannot pack `{}`: {reason}", entry.display());
        }
    }
    if compiled.sources.texts.values().any(|text| text.contains("${graph.workflow_dir}")) {
        output::warn("a bundle has no `${graph.workflow_dir}`; unpack this one to run it")?;
    }
    Ok(())
}
