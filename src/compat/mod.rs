//! The door for a binary that is linked as `dippin` or `tracker`: that tool's arguments are turned
//! into dip's, and then the same code runs.

mod dippin;
mod flags;
mod tracker;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use crate::commands::Cli;
use crate::output::Usage;
use crate::tool::Tool;
use crate::{failure, help};

/// Reads the command line, and carries it out.
pub fn enter() -> ExitCode {
    let (tool, grammar) = (Tool::current(), help::grouped(Cli::grammar()));
    let given: Vec<_> = env::args_os().skip(1).collect();
    let command = flags::command_in(&grammar, &given).map(|at| given[at].to_string_lossy());
    let usage_code = match (tool, command.as_deref()) {
        // To these, 2 means a damaged bundle or an overridden gate.
        (_, Some("pack" | "unpack" | "inspect")) | (Tool::Tracker, _) => 1,
        (Tool::Dippin, Some("inputs")) => 1,
        _ => 2,
    };
    let dip = |arguments: Vec<OsString>| {
        let words = ["dip".into()].into_iter().chain(arguments);
        Cli::run(&grammar.clone().try_get_matches_from(words)?)
    };
    let outcome = match tool {
        Tool::Dip => dip(given),
        Tool::Dippin => dippin::arguments(&grammar, given).and_then(dip),
        Tool::Tracker => tracker::enter(&grammar, given, dip),
    };
    outcome.unwrap_or_else(|error| match error.downcast_ref::<clap::Error>() {
        Some(message) => {
            let _ = message.print();
            ExitCode::from(if message.use_stderr() { usage_code } else { 0 })
        }
        None => {
            let code = failure::report(&error);
            if error.is::<Usage>() { ExitCode::from(usage_code) } else { code }
        }
    })
}
