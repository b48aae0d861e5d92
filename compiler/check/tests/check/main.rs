//! The compiler, from files in memory.

mod allow;
mod any_text;
mod compile;
mod examples;
mod incremental;
mod params;
mod rules;

use std::path::Path;

use dip_check::{Compiler, Diagnostic, Sources};
use dip_syntax::summary::read;

/// The entry of every fixture.
fn flow() -> &'static Path {
    Path::new("flow.dip")
}

/// The files of a fixture. A line `# file: NAME` starts each after the first.
fn sources(fixture: &str) -> Sources {
    let mut parts = fixture.split("\n# file: ");
    let first = parts.next().map(|text| ("flow.dip", text));
    let files = first.into_iter().chain(parts.filter_map(|part| part.split_once('\n')));
    let text =
        |name: &str, text: &str| if name.ends_with(".dip") { completed(text) } else { text.into() };
    let texts = files.map(|(name, written)| (name.into(), text(name, written))).collect();
    Sources { entry: flow().into(), root: None, texts }
}

fn lint(fixture: &str) -> Vec<Diagnostic> {
    Compiler::new(sources(fixture)).lint(flow())
}

/// The text under each finding of one rule.
#[track_caller]
fn marked(code: &str, fixture: &str) -> Vec<String> {
    let found = lint(fixture);
    assert!(code == "DIP000" || found.iter().all(|it| it.code != "DIP000"), "{found:#?}");
    let spans = found.into_iter().filter(|it| it.code == code).map(|it| it.span);
    spans.map(|span| span.source.text[span.range].to_owned()).collect()
}

/// A whole workflow around the lines that matter. With no edges, the nodes run in turn between
/// `Start` and `Done`. With edges, the first one's source is the start, and a name that is not
/// declared is an agent.
fn completed(fragment: &str) -> String {
    let fragment = fragment.trim_matches('\n');
    if fragment.lines().any(|line| line.starts_with("workflow ")) {
        return format!("{fragment}\n");
    }
    let body: String = fragment.lines().map(|line| format!("  {line}\n")).collect();
    let draft = format!("workflow Example\n{body}");
    let summary = read(&dip_syntax::parse(&draft), &draft).summary;
    let mut declared: Vec<&str> = summary.nodes.iter().map(|node| node.id.as_str()).collect();

    let Some(first) = summary.edges.first() else {
        let chain = [&["Start"][..], &declared, &["Done"]].concat();
        let edges: String =
            chain.windows(2).map(|ends| format!("    {}\n", ends.join(" -> "))).collect();
        let ends = "  conditional Start\n    label: Start\n  conditional Done\n    label: Done\n";
        return format!(
            "workflow Example\n  start: Start\n  exit: Done\n{ends}{body}  edges\n{edges}"
        );
    };
    let mut text = format!("workflow Example\n  start: {}\n  exit: Done\n", first.from);
    let ends = summary.edges.iter().flat_map(|edge| [&edge.from, &edge.to]);
    for name in ends.chain(summary.nodes.iter().flat_map(|node| &node.members)) {
        if !declared.contains(&name.as_str()) {
            declared.push(name);
            text += &format!("  agent {name}\n    prompt: Do it.\n");
        }
    }
    text + &body
}
