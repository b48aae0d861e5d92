//! `dip new`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use clap::Args;
use dip_syntax::fields::Key;
use dip_syntax::{did_you_mean, nearest, one_of, quoted, summary, value};
use serde_json::{Value, json};

use crate::output::{BOLD, Usage, plain, print_json};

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

const TEMPLATES: [(&str, &str); 6] = [
    ("minimal", include_str!("templates/minimal.dip")),
    ("conditional", include_str!("templates/conditional.dip")),
    ("review-loop", include_str!("templates/review-loop.dip")),
    ("human-gate", include_str!("templates/human-gate.dip")),
    ("parallel", include_str!("templates/parallel.dip")),
    ("manager-loop", include_str!("templates/manager-loop.dip")),
];

impl New {
    pub fn run(self, is_json: bool) -> anyhow::Result<()> {
        let Some(template) = &self.template else { return list(is_json) };
        let mut text = find(template)?.to_owned();
        if let Some(name) = &self.name {
            if name.is_empty() || name.contains(char::is_control) {
                Err(Usage("--name needs one line of text".into()))?;
            }
            let range = read(&text).spans.workflow.name;
            text.replace_range(std::ops::Range::<usize>::from(range), &value::word(name));
        }
        let Some(path) = &self.write else { return Ok(io::stdout().write_all(text.as_bytes())?) };
        std::fs::File::create_new(path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot create `{}`", path.display()))?;
        Ok(writeln!(io::stderr(), "Wrote {}", plain(&path.to_string_lossy()))?)
    }
}

fn find(wanted: &str) -> anyhow::Result<&'static str> {
    let found = TEMPLATES.iter().find(|(name, _)| *name == wanted.replace('_', "-"));
    found.map(|(_, text)| *text).ok_or_else(|| {
        let names = TEMPLATES.map(|(name, _)| name);
        let hint = nearest(wanted, names).map_or(format!("; try {}", one_of(names)), did_you_mean);
        anyhow!("no template is named {}{hint}", quoted(wanted))
    })
}

fn list(is_json: bool) -> anyhow::Result<()> {
    let goals =
        TEMPLATES.map(|(name, text)| (name, read(text).summary.header.text(Key::Goal).to_owned()));
    if is_json {
        let rows = goals.iter().map(|(name, goal)| json!({ "name": name, "goal": goal }));
        return Ok(print_json(&rows.collect::<Value>())?);
    }
    for (name, goal) in goals {
        writeln!(anstream::stdout(), "{BOLD}{name:14}{BOLD:#}{goal}")?;
    }
    Ok(())
}

fn read(template: &str) -> summary::Reading {
    summary::read(&dip_syntax::parse(template), template)
}
