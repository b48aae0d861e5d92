//! The gates that wait for a person, shown with the command that answers each.

use std::io::{self, Write};

use dip_engine::{Question, timestamp};
use dip_history::view::Visit;
use dip_history::words;

use super::console;
use crate::output::{BOLD, WARN, one_line, plain, shell_word};

pub fn print(out: &mut dyn Write, id: &str, gates: &[(&Visit, &Question)]) -> io::Result<()> {
    for (visit, question) in gates {
        writeln!(out, "\n{WARN}`{}` waits for an answer:{WARN:#}", one_line(&visit.node))?;
        ask(out, question)?;
        let node = shell_word(&visit.node);
        let flag = if gates.len() > 1 { format!(" --node {node}") } else { String::new() };
        let answers = vec!["ANSWER"; question.items.len().max(1)].join(" ");
        writeln!(out, "Answer with: {BOLD}dip answer {id}{flag} {answers}{BOLD:#}")?;
    }
    Ok(())
}

fn ask(out: &mut dyn Write, question: &Question) -> io::Result<()> {
    writeln!(out, "{}", plain(&question.text))?;
    write!(out, "{}", console::choices(question))?;
    for (number, item) in (1..).zip(&question.items) {
        let options = Some(item.options.join(", ")).filter(|options| !options.is_empty());
        let options = options.map(|options| format!(" ({options})")).unwrap_or_default();
        writeln!(out, "  {number}. {}", one_line(&format!("{}{options}", item.text)))?;
    }
    if let Some(default) = &question.default {
        writeln!(out, "The default is: {}", one_line(default))?;
    }
    if let Some(deadline) = question.deadline {
        writeln!(out, "The deadline is: {}", words::date(timestamp(deadline)))?;
    }
    Ok(())
}
