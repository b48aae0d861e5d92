//! `dip pack`, `unpack` and `inspect`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, bail, ensure};
use clap::Args;
use dip_convert::bundle::{self, Bundle, Error, Manifest, PackOptions};
use dip_ir::Child;
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::output::{self, count, print_json};
use crate::writing::inputs;
use crate::{load, save};

/// These codes are part of the bundle format.
pub fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    output::report(&error);
    ExitCode::from(match error.downcast_ref() {
        Some(Error::Integrity(_)) => 2,
        Some(Error::Cancelled) => 4,
        _ if error.chain().any(|cause| cause.is::<io::Error>()) => 3,
        _ => 1,
    })
}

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
            save::write(&output, &zip)?;
        }
        let done = if self.dry_run { "would pack" } else { "packed" };
        report(bundle.manifest(), done, &output, is_json)
    }
}

fn check_runnable(entry: &Path) -> anyhow::Result<()> {
    let compiled = load::quietly(entry)?;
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

#[derive(Args)]
pub struct Unpack {
    /// A .dipx file
    bundle: PathBuf,
    /// The directory to create [default: the bundle, without .dipx]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace the directory if it exists
    #[arg(long)]
    force: bool,
}

impl Unpack {
    pub fn run(self, is_json: bool) -> anyhow::Result<()> {
        let cancel = cancel_on_signal()?;
        let bundle = load::bundle(&self.bundle)?;
        let directory = self.output.unwrap_or_else(|| self.bundle.with_extension(""));
        bundle.unpack(&directory, self.force, &cancel)?;
        report(bundle.manifest(), "unpacked", &directory, is_json)
    }
}

fn report(manifest: &Manifest, done: &str, path: &Path, is_json: bool) -> anyhow::Result<()> {
    let (files, identity) = (&manifest.files, manifest.identity());
    if is_json {
        print_json(
            &json!({ "path": path.to_string_lossy(), "identity": identity, "files": files }),
        )?;
    } else {
        let files = count(files.len(), "file");
        writeln!(io::stderr(), "{done} {files} into {} ({identity})", path.display())?;
    }
    Ok(())
}

/// Lets the work stop between two files, and clean up.
fn cancel_on_signal() -> io::Result<Arc<AtomicBool>> {
    let cancel = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A second signal does not wait.
        signal_hook::flag::register_conditional_shutdown(signal, 4, cancel.clone())?;
        signal_hook::flag::register(signal, cancel.clone())?;
    }
    Ok(cancel)
}

#[derive(Args)]
pub struct Inspect {
    /// A .dipx file
    bundle: PathBuf,
    /// Read only the manifest, and check nothing against it
    #[arg(long)]
    no_verify: bool,
}

impl Inspect {
    pub fn run(self, is_json: bool) -> anyhow::Result<()> {
        let bundle = (!self.no_verify).then(|| load::bundle(&self.bundle)).transpose()?;
        let manifest = match &bundle {
            Some(bundle) => bundle.manifest().clone(),
            None => bundle::unverified_manifest(&self.bundle)
                .with_context(|| format!("cannot use `{}`", self.bundle.display()))?,
        };
        let Manifest { entry, files, format_version, .. } = &manifest;
        let bytes: usize = bundle.iter().flat_map(Bundle::files).map(|(_, it)| it.len()).sum();
        if is_json {
            let mut json = json!({
                "entry": entry,
                "files": files,
                "format_version": format_version,
                "identity": manifest.identity(),
            });
            if let Some(bundle) = &bundle {
                let opened = load::Opened::in_bundle(bundle, &self.bundle);
                json["inputs"] =
                    opened.document()?.summary.inputs.iter().map(inputs::to_json).collect();
            }
            json["status"] = json!({
                "valid": true,
                "verify_skipped": self.no_verify,
                "file_count": files.len(),
                "byte_total": bytes,
                "format_version": format_version,
            });
            return Ok(print_json(&json)?);
        }

        let mut out = io::stdout().lock();
        let identity = manifest.identity();
        writeln!(out, "format: {format_version}\nentry:  {entry}\nidentity: {identity}\nfiles:")?;
        for file in files {
            writeln!(out, "  {:50} sha256:{}", file.path, file.sha256)?;
        }
        let status = if self.no_verify { "UNVERIFIED" } else { "VALID" };
        let files = count(files.len(), "file");
        Ok(writeln!(
            out,
            "status: {status} ({files}, {bytes} bytes, format_version {format_version})"
        )?)
    }
}
