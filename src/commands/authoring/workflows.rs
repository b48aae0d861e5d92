//! `dip workflows`, and the list that `new` and `init` print when they are given no name.

use std::io::Write;

use dip::starters::Collection;
use dip_syntax::fields::Key;
use serde_json::{Value, json};

use crate::output::{BOLD, print_json};

pub fn list(collection: &Collection, is_json: bool) -> anyhow::Result<()> {
    let starters = collection.starters.iter();
    let goals = starters.map(|it| (it.name, it.read().summary.header.text(Key::Goal).to_owned()));
    if is_json {
        let rows = goals.map(|(name, goal)| json!({ "name": name, "goal": goal }));
        return Ok(print_json(&rows.collect::<Value>())?);
    }
    let width = collection.starters.iter().map(|it| it.name.len()).max().unwrap_or_default();
    for (name, goal) in goals {
        writeln!(anstream::stdout(), "{BOLD}{name:width$}{BOLD:#}  {goal}")?;
    }
    Ok(())
}
