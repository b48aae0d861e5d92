//! The commands that run a workflow on stubs, free of charge.

mod explore;
mod replay;
mod route;
mod simulate;
mod suites;
mod test;

use std::process::ExitCode;

use clap::Subcommand;

use crate::output::Format;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show the route that a run would take, without running anything
    Simulate(simulate::Simulate),
    /// Run the scenarios in workflows' .test.json files
    Test(test::Test),
    /// Try every result of every node, and report how a run can go wrong
    Explore(explore::Explore),
    /// Feed a run's recorded results through its workflow, or through an edited one
    Replay(replay::Replay),
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        let is_json = format == Some(Format::Json);
        match self {
            Self::Simulate(simulate) => simulate.run(format),
            Self::Explore(explore) => explore.run(format.unwrap_or(Format::Text)),
            Self::Replay(replay) => replay.run(is_json),
            Self::Test(test) => test.run(is_json),
        }
    }
}
