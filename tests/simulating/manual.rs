//! Every example in docs/routing.md goes where the page says.

use std::collections::BTreeSet;

use dip_sandbox::sandbox;

const PAGE: &str = include_str!("../../docs/routing.md");

#[test]
fn every_row_is_what_a_simulation_gives() {
    let (sandbox, mut said, mut found) = (sandbox!(), String::new(), String::new());
    for example in PAGE.split("\n```dip").skip(1) {
        let (name, rest) = example.split_once('\n').unwrap();
        let (lines, rest) = rest.split_once("```\n\n").unwrap();
        let file = if name.is_empty() { "flow.dip" } else { name.trim() };
        sandbox.write(file, completed(lines));

        let rows = Vec::from_iter(rest.lines().take_while(|line| line.starts_with('|')).skip(2));
        assert_eq!(rows.is_empty(), file != "flow.dip", "only a child has no rows:\n{lines}");
        for row in rows {
            let scenario = row.split('|').nth(1).unwrap().trim();
            let flags = scenario.split(' ').flat_map(|it| ["-s", it.trim_matches('`')]);
            let arguments = Vec::from_iter(["simulate", file].into_iter().chain(flags));
            let told = sandbox.dip(&arguments).exits(0).stderr;
            assert!(!told.contains("warning:"), "{row}\n{told}");
            let after = |label, end| told.split_once(label).unwrap().1.split(end).next().unwrap();
            let (route, ending) = (after("path: ", '\n'), after("simulation complete: ", ' '));
            said += &format!("{row}\n");
            found += &format!("| {scenario} | {route} | `{ending}` |\n");
        }
    }
    assert!(said.lines().count() >= 30);
    assert_eq!(Vec::from_iter(found.lines()), Vec::from_iter(said.lines()));
}

/// Adds what the page says that its examples leave out.
fn completed(lines: &str) -> String {
    let start = lines.split_once(" ->").unwrap().0.split_whitespace().last().unwrap();
    let (mut undeclared, mut declared) = (BTreeSet::new(), BTreeSet::from(["Done"]));
    for line in lines.lines() {
        let words = Vec::from_iter(line.split([' ', ',']).filter(|word| !word.is_empty()));
        declared.extend(words.get(1).filter(|_| !line.starts_with(' ')));
        if line.contains("->") || line.contains("<-") {
            undeclared
                .extend(words.into_iter().filter(|word| word.starts_with(char::is_uppercase)));
        }
    }
    let tools = undeclared.difference(&declared).map(|it| format!("tool {it}\n  command: make\n"));
    let nodes = String::from_iter(tools) + "agent Done\n  label: Done\n";
    let (before, edges) = lines.split_once("edges\n").unwrap();
    let body = format!("start: {start}\nexit: Done\n{before}{nodes}edges\n{edges}");
    format!("workflow Example\n  {}\n", body.trim_end().replace('\n', "\n  "))
}
