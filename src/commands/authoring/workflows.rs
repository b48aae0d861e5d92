//! `dip workflows`, and the list that `new` and `init` print when they are given no name.

use std::io::Write;

use dip::starters::Shelf;
use dip_syntax::fields::Key;
use serde_json::{Value, json};

use crate::output::{BOLD, print_json};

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
