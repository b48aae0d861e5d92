//! `dip init`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use dip::load;
use dip::starters::BUILTIN;
use serde_json::json;

use super::workflows::list;
use crate::output::{Usage, plain, print_json};
use crate::save::create;

#[derive(Args)]
pub struct Init {
    /// The built-in workflow; without one, they are listed
    name: Option<String>,
    /// The new file [default: NAME.dip]
    file: Option<PathBuf>,
}

impl Init {
    pub fn run(self, is_json: bool) -> anyhow::Result<()> {
        let Some(name) = &self.name else { return list(&BUILTIN, is_json) };
        let builtin = BUILTIN.find(name)?;
        let path = self.file.unwrap_or_else(|| format!("{name}.dip").into());
        if path.extension().is_none_or(|it| it != "dip") {
            Err(Usage(format!("the name of `{}` must end in .dip", path.display())))?;
        }
        let mut files = vec![(path.clone(), builtin.text)];
        files.extend(builtin.tests.map(|tests| (load::suite_of(&path), tests)));
        for (path, _) in &files {
            let is_free = path.symlink_metadata().is_err();
            ensure!(is_free, "`{}` exists, so nothing was written", path.display());
        }
        files.iter().try_for_each(|(path, text)| create(path, text))?;
        if is_json {
            let names = files.iter().map(|(path, _)| path.to_string_lossy());
            return Ok(print_json(&json!({ "files": Vec::from_iter(names) }))?);
        }
        let file = path.to_string_lossy();
        let advice = format!("See it with `dip graph {file}`, and start it with `dip run {file}`.");
        Ok(writeln!(io::stderr(), "{}", plain(&advice))?)
    }
}
