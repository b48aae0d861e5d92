//! `dippin [--format F] COMMAND [flags] FILE`. Its commands have the same names in dip.

use std::ffi::OsString;

use super::flags::{Arguments, command_in, subcommand};

/// These have a `--format` of their own, or only one form, and ignore the one before the command.
const OWN_FORMAT: [&str; 14] = [
    "check",
    "inputs",
    "inspect",
    "fmt",
    "new",
    "spec",
    "migrate",
    "export-dot",
    "export-mermaid",
    "export-dip",
    "pack",
    "unpack",
    "watch",
    "lsp",
];

pub fn arguments(
    grammar: &clap::Command,
    mut given: Vec<OsString>,
) -> anyhow::Result<Vec<OsString>> {
    let Some(at) = command_in(grammar, &given) else {
        let mut flags = Arguments::read(&[grammar], &[], given)?;
        let command = ["version", "help"].into_iter().find(|name| flags.take(name).is_some());
        return Ok(command.into_iter().map(OsString::from).collect());
    };
    let name = given.remove(at);
    if OWN_FORMAT.iter().any(|own| name == *own) {
        given.drain(..at);
    }
    let Some(command) = subcommand(grammar, &name) else {
        return Ok([name].into_iter().chain(given).collect());
    };
    let mut arguments = Arguments::read(&[&command, grammar], &[], given)?;
    // There, `text` is what no `--format` means: events on stdout, and a summary on stderr.
    if name == "simulate" && arguments.has("format", "text") {
        arguments.take("format");
    }
    Ok(arguments.for_command(name))
}
