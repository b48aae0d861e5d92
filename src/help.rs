//! `dip --help`: the everyday commands, and then the names of the rest.

use std::fmt::Write;

use clap::Command;

use crate::output::BOLD;

const EVERYDAY: [&str; 10] =
    ["init", "lint", "fmt", "graph", "simulate", "test", "run", "resume", "list", "diagnose"];

/// A command that is in no group joins the last.
const GROUPS: [(&str, &str); 7] = [
    ("Write", "new workflows check validate watch explain inputs parse spec lsp"),
    ("Analyse", "explore cost coverage doctor unused optimize diff feedback"),
    ("Live runs", "batch attach status logs answer steer cancel worker pull"),
    ("Past runs", "audit report lineage replay rewind run-json prune"),
    ("Bundles", "pack unpack inspect"),
    ("Convert", "migrate validate-migration export-dot export-mermaid export-dip"),
    ("Other", "setup completions version"),
];

pub fn grouped(grammar: Command) -> Command {
    let mut rest: Vec<_> = grammar.get_subcommands().filter(|it| !it.is_hide_set()).collect();
    let mut take = |name: &str| rest.extract_if(.., |it| it.get_name() == name).next();
    let about = |command: &Command| command.get_about().cloned().unwrap_or_default();

    let mut text =
        format!("{}\n\n{BOLD}Usage:{BOLD:#} dip <COMMAND> [OPTIONS]\n\n", about(&grammar));
    for command in EVERYDAY.into_iter().filter_map(&mut take) {
        let _ = writeln!(text, "  {BOLD}{:10}{BOLD:#} {}", command.get_name(), about(command));
    }
    let mut groups: Vec<(_, Vec<_>)> = GROUPS
        .map(|(title, names)| (title, names.split(' ').filter_map(&mut take).collect()))
        .into();
    groups[GROUPS.len() - 1].1.append(&mut rest);
    text.push('\n');
    for (title, commands) in groups.iter().filter(|(_, commands)| !commands.is_empty()) {
        let names: Vec<_> = commands.iter().map(|command| command.get_name()).collect();
        let _ = writeln!(text, "  {:10} {}", format!("{title}:"), names.join(", "));
    }
    text += "\n`dip COMMAND --help` describes one. Those that report take `--format json`.\n";
    grammar.override_help(text)
}
