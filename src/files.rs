//! What the commands add to [`dip::load`].

use std::path::Path;

use dip::load;
use dip_check::Compiled;
use dip_convert::dot;

use crate::diagnostics;
use crate::output::Usage;

/// Compiles the workflow at `path`, or `-`, and prints its diagnostics on stderr.
pub fn program(path: &Path) -> anyhow::Result<Compiled> {
    let compiled = load::compile(path)?;
    diagnostics::eprint(&compiled.warnings)?;
    Ok(compiled)
}

/// For the commands that rewrite a workflow, which cannot write the other forms back.
pub fn ensure_editable(path: &Path) -> Result<(), Usage> {
    let remedy = match () {
        () if load::is_bundle(path) => "unpack",
        () if dot::is_dot(path) => "migrate",
        () if load::builtin(path).is_some() && !path.is_dir() => "init",
        () => return Ok(()),
    };
    Err(Usage(format!("`{}` is not a .dip file; `dip {remedy}` makes one of it", path.display())))
}
