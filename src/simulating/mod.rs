//! The commands that run a workflow on stubs, free of charge.

mod junit;
mod route;
mod simulate;
mod test;

use std::process::ExitCode;

use clap::Subcommand;

pub use self::simulate::drawn;
use crate::output::Format;

#[derive(Subcommand)]
pub enum Command {
    /// Show the route that a run would take, without running anything
    Simulate(simulate::Simulate),
    /// Run the scenarios in workflows' .test.json files
    Test(test::Test),
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        match self {
            Self::Simulate(simulate) => simulate.run(format),
            Self::Test(test) => test.run(Format::is_json(format)?),
        }
    }
}
