//! The picture as a Mermaid flowchart.

use std::fmt::Write;

use dip_ir::{NodeKind, Workflow};

use super::links::Role;
use super::{Picture, clip};

pub fn mermaid(workflow: &Workflow) -> String {
    let picture = Picture::new(workflow, None);
    let mut out = "flowchart TD\n".to_owned();
    // Numbers serve as ids, because a name such as `end` would be read as a keyword.
    for &id in &picture.order {
        let node = &workflow[id];
        let (open, close) = match node.kind() {
            _ if id == workflow.start || id == workflow.exit => ("([", "])"),
            NodeKind::Agent => ("(", ")"),
            NodeKind::Tool => ("[", "]"),
            NodeKind::Human => ("[/", "/]"),
            NodeKind::Conditional => ("{{", "}}"),
            NodeKind::Parallel => ("[/", "\\]"),
            NodeKind::FanIn => ("[\\", "/]"),
            NodeKind::Subgraph | NodeKind::ManagerLoop => ("[[", "]]"),
        };
        let text = quoted([&*node.name].into_iter().chain(picture.label(id)));
        let _ = writeln!(out, "  n{}{open}{text}{close}", id.0);
    }
    for link in &picture.links {
        let arrow = match link.role {
            _ if picture.goes_back(link) => "-.->",
            Role::Recovery => "-.->",
            Role::Branch => "==>",
            Role::Plain | Role::Guarded | Role::Failure => "-->",
        };
        let _ = write!(out, "  n{} {arrow}", link.from.0);
        if !link.text.is_empty() {
            let _ = write!(out, "|{}|", quoted(link.text.iter().map(String::as_str)));
        }
        let _ = writeln!(out, " n{}", link.to.0);
    }
    out
}

/// Lines in quotes, with whatever Mermaid or a browser would act on written as a number.
fn quoted<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let escape = |c: char| match c {
        '"' | '#' | '$' | '%' | '&' | '<' | '>' | '\\' | '`' | '|' | '*' => {
            format!("#{};", c as u32)
        }
        _ => c.to_string(),
    };
    let lines: Vec<String> =
        lines.map(|line| clip(line, 200).chars().map(escape).collect()).collect();
    format!("\"{}\"", lines.join("<br>"))
}
