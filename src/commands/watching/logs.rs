//! `dip logs`.

use std::io::{self, Write};
use std::process::ExitCode;

use dip_engine::Record;
use dip_history::StoredRun;
use dip_history::view::View;
use dip_runner::remote::{self, wait_for_exit};

use crate::live::progress::Progress;
use crate::live::{self, summary};
use crate::output::warn_all;

pub fn run(run: &StoredRun, follow: bool, verbose: bool, json: bool) -> anyhow::Result<ExitCode> {
    let (colours, out) = (anstream::AutoStream::choice(&io::stdout()), Box::new(io::stdout()));
    let mut progress = Progress { view: View::recent(), json, verbose, colours, out };
    let mut printed = Ok(());
    let mut print = |record: &Record| {
        if printed.is_ok() {
            printed = progress.print(record);
        }
    };
    if !follow {
        warn_all(&run.stream(|record| print(&record))?.problems)?;
        return Ok(printed.map(|()| ExitCode::SUCCESS)?);
    }
    let (was_live, updates) = (run.is_live(), remote::follow(run, print)?);
    printed?;
    progress.follow(updates, |_, _| {
        let _ = writeln!(io::stderr(), "A gate waits. See it with: dip status {}", run.manifest.id);
    })?;
    if was_live {
        live::fleet::tell_refusal(run);
    }
    if json {
        wait_for_exit(run);
        return Ok(exit_code(&progress.view));
    }
    conclude(run, &progress.view)
}

pub fn conclude(run: &StoredRun, view: &View) -> anyhow::Result<ExitCode> {
    wait_for_exit(run);
    summary::print(&mut anstream::stdout(), &live::fleet::manifest_now(run), view, None)?;
    Ok(exit_code(view))
}

fn exit_code(view: &View) -> ExitCode {
    view.end.as_ref().map_or(ExitCode::FAILURE, |end| live::exit_code(end.status))
}
