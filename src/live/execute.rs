//! Drives a run in this process, with whatever shows it on threads of their own.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::Receiver;
use std::thread::{self, JoinHandle};

use anyhow::{Context, anyhow};
use dip_engine::{Event, Id, RunStatus};
use dip_history::StoredRun;
use dip_history::view::Summary;
use dip_runner::remote::Link;
use dip_runner::{Control, Ended, Run, Update};
use tokio::signal::unix::{SignalKind, signal};

use super::console::Console;
use super::flags::Flags;
use super::progress::Progress;
use super::{detach, summary};
use crate::dashboard::{self, Dashboard};
use crate::output::{Usage, print_json, warn};
use crate::save;

/// `json` is for `--format json`, which prints the summary as data.
pub fn execute(
    flags: &Flags,
    json: bool,
    opening: impl Future<Output = anyhow::Result<Run>>,
) -> anyhow::Result<ExitCode> {
    flags.ensure_local()?;
    if json && flags.json {
        return Err(Usage("`--json` and `--format json` both want stdout".to_owned()).into());
    }
    if flags.detach && !detach::is_detached() {
        return detach::start(|id, process| detach::print_id(id, Some(process), json));
    } else if flags.detach {
        detach::leave_session()?;
    }
    let bundle = flags.export_bundle.as_deref().map(destination).transpose()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let run = runtime.block_on(opening)?;
    run.warnings.iter().for_each(|warning| _ = warn(warning));
    if let Some(backend) = run.stored.manifest.options.auto_backend {
        let _ = writeln!(io::stderr(), "`backend: auto` is {backend} in this run");
    }
    let (stored, id) = (run.stored.clone(), run.stored.manifest.id.clone());
    let control = run.control();
    runtime.block_on(async { stop_on_signals(move |reason| control.interrupt(reason)) })?;
    let watchers = watch(&run, flags, json);
    let ended = runtime.block_on(run.drive());
    watchers.into_iter().for_each(|watcher| _ = watcher.join());
    let Ended { end, view, unwritten, saved, .. } = ended.map_err(|error| {
        anyhow!("{error}\nThe run has stopped, and its journal still opens. Continue it with: dip resume {id}")
    })?;

    // The run's status is the exit code, even if nobody reads any of this.
    unwritten.iter().for_each(|error| _ = warn(&error.to_string()));
    let _ = if json {
        let saved = saved.as_ref().and_then(|saved| saved.as_deref().ok());
        print_json(&Summary { saved, ..Summary::of(&stored.manifest, &view, false) })
    } else {
        // The caller of a detached run reads its stdout for the run's id.
        let out: &mut dyn Write = if flags.json || flags.detach {
            &mut anstream::stderr()
        } else {
            &mut anstream::stdout()
        };
        summary::print(out, &stored.manifest, &view, saved.as_ref())
    };
    if let Some(file) = bundle {
        runtime.block_on(dip_runner::export_bundle(&stored, &view, &file))?;
    }
    Ok(flags.exit_code(end.status))
}

pub fn exit_code(status: RunStatus) -> ExitCode {
    ExitCode::from(if status == RunStatus::PausedGate { 4 } else { u8::from(!status.is_success()) })
}

/// Found out before the run, and not after it.
fn destination(file: &Path) -> anyhow::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    let cannot = || format!("cannot write `{}`", file.display());
    anyhow::ensure!(!file.is_dir(), "{}: it is a directory", cannot());
    save::ensure_free_for(&file, save::Kind::GitBundle)?;
    tempfile::tempfile_in(file.parent().unwrap_or(&file)).with_context(cannot)?;
    Ok(file)
}

fn watch(run: &Run, flags: &Flags, json: bool) -> Vec<JoinHandle<()>> {
    let control = run.control();
    let updates = control.watch();
    if let Some((task, _)) = flags.answer {
        let stored = run.stored.clone();
        return vec![thread::spawn(move || attend(&stored, &control, &updates, task))];
    } else if flags.detach {
        let stored = run.stored.clone();
        // Once there is a record, every other command finds the run running.
        return vec![thread::spawn(move || {
            _ = updates.recv().map(|_| detach::let_go(&stored.path, &stored.manifest.id))
        })];
    }
    if !(flags.no_tui || flags.json || json) && dashboard::is_possible() {
        let link = Link::Own(control.clone());
        let mut dashboard = Dashboard::new(link, run.plan.clone());
        if let Err(error) = run.stored.stream(|record| dashboard.record(&record)) {
            dashboard.warn(&error.to_string());
        }
        run.warnings.iter().for_each(|warning| dashboard.warn(warning));
        return vec![thread::spawn(move || {
            // With nobody to ask, a gate would wait for ever.
            if !matches!(catch_unwind(AssertUnwindSafe(|| dashboard.show(updates))), Ok(Ok(_))) {
                control.interrupt("interrupted, as the dashboard could not go on");
            }
        })];
    }
    let (view, verbose) = (run.view.clone(), flags.verbose);
    let colours = anstream::AutoStream::choice(&io::stderr());
    let mut console = Console::new(control.clone());
    if !flags.json {
        let mut lines = Progress { view, json: false, verbose, colours, out: Box::new(Tolerant) };
        return vec![thread::spawn(move || {
            let _ = lines.follow(updates, |task, question| console.ask(task, question));
        })];
    }
    // A question must not wait behind events that nobody reads.
    let questions = control.watch();
    let mut events = Progress { view, json: true, verbose, colours, out: Box::new(io::stdout()) };
    let ask = move || {
        for update in questions.iter().take_while(|update| !matches!(update, Update::Closed)) {
            if let Update::Asked { task, question, .. } = update {
                console.ask(task, &question);
            }
        }
    };
    vec![thread::spawn(move || _ = events.follow(updates, |_, _| {})), thread::spawn(ask)]
}

/// Lets `dip answer` return once its answer is in the journal. Later gates have nobody to ask.
fn attend(stored: &StoredRun, control: &Control, updates: &Receiver<Update>, answered: Id) {
    for update in updates.iter().take_while(|update| !matches!(update, Update::Closed)) {
        match update {
            Update::Asked { task, .. } => control.give_up(task),
            Update::Record(record) => {
                if matches!(&record.event, Event::NodeFinished(it) if it.task == answered) {
                    let _ = detach::let_go(&stored.path, &stored.manifest.id);
                }
            }
            _ => {}
        }
    }
}

/// Stderr, whose closing must not leave the gates unasked.
struct Tolerant;

impl Write for Tolerant {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = io::stderr().write_all(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn stop_on_signals(stop: impl Fn(&str) + Clone + Send + 'static) -> io::Result<()> {
    let kinds = [
        (SignalKind::interrupt(), "Ctrl-C"),
        (SignalKind::terminate(), "SIGTERM"),
        (SignalKind::hangup(), "SIGHUP"),
        (SignalKind::quit(), "SIGQUIT"),
    ];
    for (kind, name) in kinds {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop(&format!("interrupted by {name}"));
            // A second one does not wait for the handlers. The journal is ready for that at any moment.
            signals.recv().await;
            dashboard::exit_now();
        });
    }
    Ok(())
}
