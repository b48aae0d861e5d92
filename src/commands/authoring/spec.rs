//! `dip spec`.

use std::io::{self, Write};

pub fn run() -> anyhow::Result<()> {
    Ok(io::stdout().write_all(include_bytes!("../../../docs/language.md"))?)
}
