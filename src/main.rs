//! The `dip` command line.

mod command_lists;
mod commands;
mod compat;
mod dashboard;
mod diagnostics;
mod failure;
mod files;
mod help;
mod live;
mod output;
mod runs;
mod save;
mod tool;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

// Trees and summaries are many small allocations, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    dip_exec::allow_many_commands();
    start_debug_log();
    compat::enter()
}

/// Only dip's own crates write to it, since a library's log may hold a key.
fn start_debug_log() {
    if std::env::var_os("DIP_LOG").is_some_and(|value| !value.is_empty() && value != "0") {
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        let own = Targets::new().with_target("dip", LevelFilter::DEBUG);
        tracing_subscriber::registry().with(lines).with(own).init();
    }
}
