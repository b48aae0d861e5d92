//! `dip init`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use dip::load;
use dip::starters::{BUILTIN, SKILL};
use serde_json::json;

use super::workflows::list;
use crate::output::{Usage, plain, print_json};
use crate::save::{self, Kind, create};

/// Claude Code looks only in its own folder, and other agents in the shared one.
const SKILL_FILES: [&str; 2] = [".agents/skills/dip/SKILL.md", ".claude/skills/dip/SKILL.md"];

#[derive(Args)]
pub struct Init {
    /// The built-in workflow; without one, they are listed
    name: Option<String>,
    /// The new file [default: NAME.dip]
    file: Option<PathBuf>,
    /// Write a SKILL.md instead, which teaches coding agents to write and run workflows
    #[arg(long, conflicts_with = "name")]
    skill: bool,
}

impl Init {
    pub fn run(self, is_json: bool) -> anyhow::Result<()> {
        if self.skill {
            return write_skill(is_json);
        }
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

/// One folder is often a link to the other, so a file that is right already is no obstacle.
fn write_skill(is_json: bool) -> anyhow::Result<()> {
    let (paths, content) = (SKILL_FILES.map(Path::new), SKILL.as_bytes());
    paths.iter().try_for_each(|path| save::ensure_free_for(path, Kind::Exactly(content)))?;
    for path in paths {
        fs::create_dir_all(path.with_file_name(""))
            .with_context(|| format!("cannot create `{}`", path.display()))?;
        save::write(path, content)?;
        writeln!(io::stderr(), "Wrote {}", path.display())?;
    }
    if is_json {
        print_json(&json!({ "files": SKILL_FILES }))?;
    }
    Ok(())
}
