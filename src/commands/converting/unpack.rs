//! `dip unpack`.

use std::path::PathBuf;

use clap::Args;
use dip::load;

use super::bundles::{cancel_on_signal, report};

#[derive(Args)]
pub struct Unpack {
    /// A .dipx file
    bundle: PathBuf,
    /// The directory to create [default: the bundle, without .dipx]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace a bundle that was unpacked there before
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
