//! `dip new`, `dip init` and `dip workflows`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use dip_syntax::fields::Key;
use dip_syntax::value;
use serde_json::{Value, json};

use crate::load;
use crate::output::{BOLD, Usage, plain, print_json};
use crate::starters::{BUILTIN, Shelf, TEMPLATES};

#[derive(Args)]
pub struct New {
    /// The template to start from
    template: Option<String>,
    /// The name of the workflow
    #[arg(long, requires = "template")]
    name: Option<String>,
    /// Write a new file, instead of printing
    #[arg(long, value_name = "FILE", requires = "template")]
    write: Option<PathBuf>,
}

#[derive(Args)]
pub struct Init {
    /// The built-in workflow; without one, they are listed
    name: Option<String>,
    /// The new file [default: NAME.dip]
    file: Option<PathBuf>,
}

impl New {
    pub fn run(self, is_json: bool) -> anyhow::Result<()> {
        let Some(template) = &self.template else { return list(&TEMPLATES, is_json) };
        let template = TEMPLATES.find(template)?;
        let mut text = template.text.to_owned();
        if let Some(name) = &self.name {
            if name.is_empty() || name.contains(char::is_control) {
                Err(Usage("--name needs one line of text".into()))?;
            }
            let range = template.read().spans.workflow.name;
            text.replace_range(std::ops::Range::<usize>::from(range), &value::word(name));
        }
        match &self.write {
            Some(path) => create(path, &text),
            None => Ok(io::stdout().write_all(text.as_bytes())?),
        }
    }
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

pub fn list(shelf: &Shelf, is_json: bool) -> anyhow::Result<()> {
    let starters = shelf.starters.iter();
    let goals = starters.map(|it| (it.name, it.read().summary.header.text(Key::Goal).to_owned()));
    if is_json {
        let rows = goals.map(|(name, goal)| json!({ "name": name, "goal": goal }));
        return Ok(print_json(&rows.collect::<Value>())?);
    }
    let width = shelf.starters.iter().map(|it| it.name.len()).max().unwrap_or_default();
    for (name, goal) in goals {
        writeln!(anstream::stdout(), "{BOLD}{name:width$}{BOLD:#}  {goal}")?;
    }
    Ok(())
}

fn create(path: &Path, text: &str) -> anyhow::Result<()> {
    File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot create `{}`", path.display()))?;
    Ok(writeln!(io::stderr(), "Wrote {}", plain(&path.to_string_lossy()))?)
}
