//! The picture as a Mermaid flowchart.

use std::fmt::Write;

use dip_ir::{NodeId, NodeKind, Workflow};

use super::links::Role;
use super::{Picture, clip};

pub fn mermaid(workflow: &Workflow) -> String {
    let picture = Picture::new(workflow, None);
    let mut out = "flowchart TD\n".to_owned();
    // Mermaid's keywords, such as `end`, start with a small letter.
    let key = |id: NodeId| {
        let name = &*workflow[id].name;
        let is_safe = name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_safe { name.to_owned() } else { format!("n{}", id.0) }
    };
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
        let _ = writeln!(out, "  {}{open}{text}{close}", key(id));
    }
    for link in &picture.links {
        let arrow = match link.role {
            _ if picture.goes_back(link) => "-.->",
            Role::Recovery => "-.->",
            Role::Branch => "==>",
            Role::Plain | Role::Guarded | Role::Failure => "-->",
        };
        let _ = write!(out, "  {} {arrow}", key(link.from));
        if !link.text.is_empty() {
            let _ = write!(out, "|{}|", quoted(link.text.iter().map(String::as_str)));
        }
        let _ = writeln!(out, " {}", key(link.to));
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
