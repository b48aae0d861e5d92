//! Which values of `--format` each command takes.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, Command, ValueEnum};

use crate::output::Format::{self, Concise, Dot, Github, Json, Sarif, Svg, Text};
use crate::output::Usage;

fn offered_by(command: &str) -> &'static [Format] {
    match command {
        "lint" | "watch" | "validate" | "explore" => &[Text, Concise, Json, Sarif, Github],
        "check" | "parse" => &[Json, Text],
        "simulate" => &[Text, Json, Dot, Svg],
        "graph" => &[Text, Svg, Json],
        "export-dot" => &[Dot, Text],
        "spec" | "migrate" | "export-mermaid" | "export-dip" | "completions" | "lsp" => &[Text],
        _ => &[Text, Json],
    }
}

/// Gives a command its own `--format`, for its help, its completions and its errors.
pub fn with_flag(command: Command) -> Command {
    let offered = offered_by(command.get_name());
    let values = PossibleValuesParser::new(offered.iter().filter_map(Format::to_possible_value));
    let flag = Arg::new("format")
        .long("format")
        .value_name("FORMAT")
        .help("How to print the result")
        .value_parser(values.try_map(|name| Format::from_str(&name, false)))
        .global(true)
        .hide(offered.len() == 1)
        // After the command's own flags, which are defined later.
        .display_order(100);
    command.arg(flag)
}

/// For a `--format` that stands before the command, where any value parses.
pub fn ensure_offered(command: &str, format: Format) -> Result<(), Usage> {
    let offered = offered_by(command);
    if offered.contains(&format) {
        return Ok(());
    }
    let names: Vec<_> = offered.iter().map(|each| format!("{each:?}").to_lowercase()).collect();
    Err(Usage(format!("the --format of `{command}` is one of: {}", names.join(", "))))
}
