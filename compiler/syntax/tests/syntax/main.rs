mod any_text;
mod conditions;
mod cuts;
mod formatting;
mod issues;
mod reading;

use dip_syntax::summary::{self, Reading};

fn read(text: &str) -> Reading {
    summary::read(&dip_syntax::parse(text), text)
}

/// A workflow whose body is `items`.
fn workflow(items: &str) -> String {
    items.lines().fold("workflow W\n".to_owned(), |text, line| format!("{text}  {line}\n"))
}
