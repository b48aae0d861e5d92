//! `dip export-mermaid`.

use std::path::Path;
use std::process::ExitCode;

use dip_convert::picture;

use super::export_dip::flat;
use crate::output::print;

pub fn run(path: &Path) -> anyhow::Result<ExitCode> {
    // What inlining loses bears on a run, and not on a picture.
    let text = flat(path, &mut Vec::new())?;
    let compiled = dip_check::compile_texts(&[("the inlined workflow", &text)])?;
    print(&picture::mermaid(&compiled.program.workflow))
}
