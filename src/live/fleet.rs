//! Runs that a fleet drives: starting one, and finding one that this machine does not have.

pub mod batch;
mod program;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::Args;
use dip::fleet::{Copies, Named, NewRun, Remarks, Repository, Request};
use dip_check::Compiled;
use dip_engine::Plan;
use dip_history::view::{Summary, View};
use dip_history::{Manifest, Store, StoredRun};
use dip_runner::remote::{self, Link};
use dip_runner::{Launch, Run, Terms};

pub use self::program::{ask, locate};
use super::progress::Progress;
use super::{Flags, summary};
use crate::dashboard::{self, Dashboard};
use crate::output::{DIM, Usage, count, print_json, warn, warn_all};
use crate::runs::directory;

#[derive(Args)]
pub struct FleetFlags {
    /// Run on the workers of $TEMPORAL_ADDRESS and $DIP_STORE, in a copy of the repository
    #[arg(long = "fleet", help_heading = "Fleets")]
    pub is_wanted: bool,
    /// The repository that the workers take, by URL or path [default: this one, as its files are now]
    #[arg(long, value_name = "URL", requires = "is_wanted", help_heading = "Fleets")]
    repo: Option<String>,
    /// Its branch, tag or commit
    #[arg(long = "ref", value_name = "REF", requires = "is_wanted", help_heading = "Fleets")]
    reference: Option<String>,
}

/// What the fleet has by the id that this machine does not know, if `error` is that and there is a fleet.
pub fn instead(error: dip_history::Error) -> anyhow::Result<Named> {
    let has_fleet = ["DIP_STORE", "TEMPORAL_ADDRESS"]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty()));
    let prefix = match &error {
        dip_history::Error::UnknownId(prefix) if has_fleet => prefix.clone(),
        _ => return Err(error.into()),
    };
    let found: Vec<Named> = ask(Request::Find { prefix: prefix.clone() })
        .with_context(|| format!("no run here has an id that starts with `{prefix}`"))?;
    match &found[..] {
        [] => Err(error.into()),
        [named] => Ok(named.clone()),
        _ => {
            let ids = found.into_iter().map(|(Named::Run(id) | Named::Batch(id))| id);
            Err(dip_history::Error::AmbiguousId { prefix, ids: ids.collect() }.into())
        }
    }
}

/// The run that was looked for on this machine, or else a copy of the fleet's.
pub fn or_copy(found: Result<StoredRun, dip_history::Error>) -> anyhow::Result<StoredRun> {
    match found.map_err(instead) {
        Ok(run) => Ok(run),
        Err(Ok(Named::Run(id))) => copy(&id).inspect(tell_refusal),
        Err(Ok(Named::Batch(id))) => bail!("{id} is a batch: `dip status {id}` lists its runs"),
        Err(Err(error)) => Err(error),
    }
}

/// A copy of the fleet's run whose id starts so, if this machine has nothing by that id.
pub fn find(prefix: &str) -> anyhow::Result<Option<StoredRun>> {
    match Store::locate()?.id_starting(prefix) {
        Ok(_) => Ok(None),
        Err(error) => or_copy(Err(error)).map(Some),
    }
}

/// A store of copies, which stay up to date while this process lives. It lacks the runs that cannot be read.
pub fn copies(ids: Vec<String>) -> anyhow::Result<Store> {
    let Copies { store, problems } = ask(Request::Mirror { ids, here: directory(None)? })?;
    if let Some(first) = problems.first() {
        warn(&format!("this leaves out {}: {first}", count(problems.len(), "run")))?;
    }
    Ok(Store::at(store))
}

/// That of a copy changes if the run is stopped while it is watched.
pub fn manifest_now(run: &StoredRun) -> Manifest {
    let store = run.path.parent().filter(|_| run.manifest.on_fleet).map(Store::at);
    let reopened = store.and_then(|store| store.open(&run.manifest.id).ok());
    reopened.map_or_else(|| run.manifest.clone(), |run| run.manifest)
}

/// Says so if a worker could not go on with the run, which its journal does not tell.
pub fn tell_refusal(run: &StoredRun) {
    if let Some(why) = remarks(run).and_then(|remarks| remarks.refusal) {
        let _ = warn(&format!("run {} has stopped, as {why}", run.manifest.id));
    }
}

/// Makes the checks that need no worker.
pub fn check(compiled: &Compiled, flags: &Flags, json: bool) -> anyhow::Result<NewRun> {
    let here = directory(flags.workdir.as_deref())?;
    flags.ensure_fit_for_fleet(json)?;
    let launch = flags.launch(&here)?;
    let from = (repository(flags.fleet.repo.as_deref(), &here)?, flags.fleet.reference.clone());
    describe(compiled, &launch, from, flags)
}

pub fn start(run: NewRun, flags: &Flags, json: bool) -> anyhow::Result<ExitCode> {
    let id = run.manifest.id.clone();
    warn_all(ask::<Vec<String>>(Request::Start(run.into()))?)?;
    follow(&id, 0, flags, json)
}

pub fn resume(
    run: &StoredRun,
    edited: Option<Compiled>,
    flags: &Flags,
    json: bool,
) -> anyhow::Result<ExitCode> {
    let FleetFlags { repo, reference, .. } = &flags.fleet;
    ensure!(repo.is_none() && reference.is_none(), Usage("a run keeps its repository".to_owned()));
    flags.ensure_fit_for_fleet(json)?;
    let launch = flags.launch(&directory(None)?)?;
    let (id, mut terms, mut seen) = (&run.manifest.id, Terms::to_resume(run, edited, &launch)?, 0);
    terms.allow_missing = flags.allow_missing;
    run.stream(|record| seen = record.seq)?;
    warn_all(ask::<Vec<String>>(Request::Resume { id: id.clone(), terms: terms.into() })?)?;
    follow(id, seen, flags, json)
}

/// A copy that has the run's files too, and stays. It is beside this machine's own runs.
pub fn with_files(run: &StoredRun) -> anyhow::Result<StoredRun> {
    let (id, around) =
        (run.manifest.id.clone(), Store::locate()?.path_of("").with_file_name("fetched"));
    std::fs::create_dir_all(&around)?;
    let place =
        tempfile::Builder::new().prefix(&format!("{id}-")).tempdir_in(around.canonicalize()?)?;
    let store: PathBuf = ask(Request::Fetch { id: id.clone(), directory: place.path().into() })?;
    let _ = place.keep();
    Ok(Store::at(store).open(&id)?)
}

fn copy(id: &str) -> anyhow::Result<StoredRun> {
    let ids = vec![id.to_owned()];
    let Copies { store, problems } = ask(Request::Mirror { ids, here: directory(None)? })?;
    ensure!(problems.is_empty(), problems.concat());
    Ok(Store::at(store).open(id)?)
}

fn remarks(run: &StoredRun) -> Option<Remarks> {
    run.manifest.on_fleet.then(|| ask(Request::Remarks { id: run.manifest.id.clone() }).ok())?
}

/// With neither a path nor a URL, it is the repository around `here`.
fn repository(named: Option<&str>, here: &Path) -> anyhow::Result<Repository> {
    let is_url = |name: &&str| name.split('/').next().is_some_and(|start| start.contains(':'));
    let Some(url) = named.filter(is_url) else {
        let path = named.map_or(Ok(here.to_owned()), |path| directory(Some(Path::new(path))))?;
        return Ok(Repository::Path(path));
    };
    ensure!(
        !dip_history::batch::has_credential(url),
        "a repository's URL is stored, so it may hold no credential: give that to git on the workers"
    );
    Ok(Repository::Url(url.to_owned()))
}

fn describe(
    compiled: &Compiled,
    launch: &Launch,
    (repository, reference): (Repository, Option<String>),
    flags: &Flags,
) -> anyhow::Result<NewRun> {
    // Each worker moves the run to a directory of its own.
    let directory = match &repository {
        Repository::Path(path) => path.clone(),
        Repository::Url(_) => "/repository".into(),
    };
    let (manifest, mut terms) = Run::describe(compiled, directory, launch)?;
    terms.allow_missing = flags.allow_missing;
    Ok(NewRun { manifest, terms, repository, reference })
}

/// Shows the run as `dip run` would, from after the record `seen`. Leaving does not stop it.
fn follow(id: &str, seen: u64, flags: &Flags, json: bool) -> anyhow::Result<ExitCode> {
    if flags.detach {
        return super::detach::print_id(id, None, json);
    }
    let (run, mut err) = (copy(id)?, anstream::stderr());
    writeln!(err, "{DIM}Run {id} is on the fleet, and goes on until: dip cancel {id}{DIM:#}")?;
    let view = if !(flags.no_tui || flags.json || json) && dashboard::is_possible() {
        let plan = Plan::new(run.compile()?.program);
        let mut dashboard = Dashboard::new(Link::Remote(run.clone().into()), plan);
        let updates = remote::follow(&run, |record| dashboard.record(record))?;
        let Some(view) = dashboard.show(updates)? else { return Ok(ExitCode::SUCCESS) };
        view
    } else {
        let out: Box<dyn Write + Send> =
            if flags.json { Box::new(io::stdout()) } else { Box::new(io::stderr()) };
        let colours = anstream::AutoStream::choice(&io::stderr());
        let mut progress = Progress {
            view: View::recent(),
            json: flags.json,
            verbose: flags.verbose,
            colours,
            out,
        };
        let updates = remote::follow(&run, |record| match record.seq > seen {
            true => _ = progress.print(record),
            false => progress.view.apply(record),
        })?;
        progress.follow(updates, |_, _| {})?;
        progress.view
    };
    let Remarks { warnings, refusal } = remarks(&run).context("`dip-fleet` has gone")?;
    warn_all(warnings)?;
    if let Some(why) = refusal {
        bail!("run {id} has stopped, as {why}\nContinue with: dip resume {id}");
    }
    match (json, flags.json) {
        (true, _) => print_json(&Summary::of(&run.manifest, &view, false))?,
        (_, true) => summary::print(&mut err, &run.manifest, &view, None)?,
        _ => summary::print(&mut anstream::stdout(), &run.manifest, &view, None)?,
    }
    Ok(view.end.as_ref().map_or(ExitCode::FAILURE, |end| flags.exit_code(end.status)))
}
