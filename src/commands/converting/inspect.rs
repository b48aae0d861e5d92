//! `dip inspect`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use dip::load;
use dip_convert::bundle::{self, Bundle, Manifest};
use serde_json::json;

use crate::commands::authoring::inputs;
use crate::output::{count, plain, print_json};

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

        let (mut out, entry) = (io::stdout().lock(), plain(entry));
        let identity = manifest.identity();
        writeln!(out, "format: {format_version}\nentry:  {entry}\nidentity: {identity}\nfiles:")?;
        for file in files {
            writeln!(out, "  {:50} sha256:{}", plain(&file.path), plain(&file.sha256))?;
        }
        let status = if self.no_verify { "UNVERIFIED" } else { "VALID" };
        let files = count(files.len(), "file");
        Ok(writeln!(
            out,
            "status: {status} ({files}, {bytes} bytes, format_version {format_version})"
        )?)
    }
}
