//! `dip new`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use dip::starters::TEMPLATES;
use dip_syntax::value;

use super::workflows::list;
use crate::output::Usage;
use crate::save::create;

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
