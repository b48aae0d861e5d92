//! The program that `dip` starts for whatever has to do with a fleet.

use std::process::ExitCode;

use clap::Parser;
use dip_fleet::{client, temporal};

/// Runs Dippin workflows on many machines. Use it through `dip`, which finds it beside itself or on PATH.
#[derive(Parser)]
#[command(name = "dip-fleet", version)]
enum Command {
    /// What `dip worker` becomes
    Worker(dip::fleet::WorkerFlags),
    /// Answer the requests of one `dip`, on stdin and stdout
    Serve,
}

fn main() -> ExitCode {
    let command = Command::parse();
    dip_exec::allow_many_commands();
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let work = async {
        match command {
            Command::Worker(flags) => temporal::work(flags).await,
            Command::Serve => client::serve().await,
        }
    };
    match tokio::runtime::Runtime::new().map_err(Into::into).and_then(|it| it.block_on(work)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
