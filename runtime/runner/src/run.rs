//! A run from its checks to its end.

mod dotenv;
mod resume;
mod rewind;
pub(crate) mod sandbox;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dip_check::Compiled;
use dip_engine::{
    Answer, Cause, Engine, Event, Id, Plan, RunEnd, RunStatus, Setup, State, Step, refusals,
};
use dip_exec::{Environment, Reaper, SandboxPolicy, Secrets};
use dip_history::journal::Journal;
use dip_history::view::View;
use dip_history::{Manifest, Options, Store, StoredRun, disk, now};
use dip_ir::{Budget, NodeKind};
use dip_llm::Client;

use crate::artifacts::Artifacts;
use crate::driver::{Driven, Driver};
use crate::remote::Server;
use crate::secret_params::SecretParams;
use crate::{
    Answerer, Control, Error, GitCheck, Registry, RunContext, Supplied, handlers, inputs,
    preflight, random_hex,
};
pub use resume::Unresumable;
pub use rewind::Rewind;

/// What a run is started or resumed with.
#[derive(Default)]
pub struct Launch {
    pub options: Options,
    pub inputs: BTreeMap<String, Supplied>,
    pub params: BTreeMap<String, String>,
    pub budget: Budget,
    pub git: GitCheck,
    /// A run that began from one bundle may be resumed with another.
    pub force_bundle_mismatch: bool,
    pub answerer: Answerer,
    /// A person's answer to a gate that the run is parked at.
    pub answer: Option<(Id, Answer)>,
    /// Answers come in a fixed order, as from a pipe, so the gates must too.
    pub gates_take_turns: bool,
    /// Handlers that replace the real ones.
    pub registry: Registry,
    pub environment: Environment,
    pub providers: dip_llm::Settings,
}

/// Checked, stored and locked. Nothing has run yet.
pub struct Run {
    pub stored: StoredRun,
    pub plan: Arc<Plan>,
    /// What happened before a resume.
    pub view: View,
    pub warnings: Vec<String>,
    driver: Driver,
    server: Option<Server>,
    first: Step,
}

pub struct Ended {
    pub end: RunEnd,
    pub state: State,
    pub view: View,
    /// Why a file in the run's directory is missing.
    pub unwritten: Option<Error>,
    /// The git ref that holds a failed run's uncommitted work, or why there is none.
    pub saved: Option<Result<String, String>>,
}

/// What the checks leave for the run to use.
struct Checked {
    setup: Setup,
    inputs: inputs::Bound,
    client: Client,
    sandbox: Option<SandboxPolicy>,
    sources: dip_check::Sources,
    warnings: Vec<String>,
}

impl Run {
    /// `directory` is absolute.
    pub async fn begin(
        store: &Store,
        compiled: Compiled,
        directory: PathBuf,
        launch: Launch,
    ) -> Result<Self, Error> {
        let manifest = manifest_of(&compiled, directory, &launch);
        let checked = check(&compiled, &manifest, &launch, Setup::default()).await?;
        let stored = store.create(manifest, &compiled.sources)?;
        let (journal, _) = Journal::open(&stored.journal())?;
        let started = Engine::start(Plan::new(compiled.program), checked.setup.clone(), now());
        Self::assemble(stored, journal, started, checked, launch).await
    }

    /// Makes the checks of [`Self::begin`], and changes nothing. Gives their warnings.
    pub async fn check(
        compiled: &Compiled,
        directory: PathBuf,
        mut launch: Launch,
    ) -> Result<Vec<String>, Error> {
        if launch.git == GitCheck::Init {
            launch.git = GitCheck::Off;
        }
        let manifest = manifest_of(compiled, directory, &launch);
        Ok(check(compiled, &manifest, &launch, Setup::default()).await?.warnings)
    }

    pub fn control(&self) -> Control {
        self.driver.context.control.clone()
    }

    /// An error means that the journal could not be written. The work in flight has then been stopped.
    pub async fn drive(self) -> Result<Ended, Error> {
        let context = self.driver.context.clone();
        let driven = self.driver.drive(self.first).await;
        drop(self.server);
        context.control.publish(crate::Update::Closed);
        let Driven { end, state, artifacts, journal: _lock } = driven?;
        if !end.is_resumable() {
            inputs::delete_secrets(&self.plan.workflow().inputs, &context.manifest.directory);
        }
        let saved = save_work(&context, &end, &self.stored.path).await;
        let reference = saved.as_ref().and_then(|saved| saved.as_deref().ok());
        let (view, unwritten) =
            artifacts.close(&context.manifest, &state, &context.secrets, reference);
        Ok(Ended { end, state, view, unwritten, saved })
    }

    async fn assemble(
        stored: StoredRun,
        journal: Journal,
        (engine, first): (Engine, Step),
        checked: Checked,
        launch: Launch,
    ) -> Result<Self, Error> {
        let (manifest, lock) = (stored.manifest.clone(), stored.path.join("commands.lock"));
        // Waits until no command of the run's former life is left.
        let reaper = Reaper::lock(&lock).map_err(Error::at("lock", &lock))?;
        checked.inputs.write(&manifest.directory)?;
        if manifest.options.artifact_dir.is_none() {
            disk::make_ignored(&manifest.directory, ".tracker/runs")?;
        }
        std::fs::create_dir_all(manifest.artifacts())
            .map_err(Error::at("create", &manifest.artifacts()))?;

        let hidden = SecretParams::of(&checked.setup.params);
        let secrets = Secrets::of(&launch.environment)
            .with_variables(dotenv::variables(manifest.home()))
            .with(launch.providers.secrets())
            .with(&checked.inputs.secrets)
            .with(hidden.values())
            .with(launch.answerer.secret());
        let registry =
            launch.registry.over_real_handlers(launch.answerer.open(launch.answer).await?);
        let context = RunContext {
            stored_at: stored.path.clone(),
            manifest,
            environment: launch.environment,
            client: checked.client,
            secrets,
            control: Control::default(),
            reaper,
            sandbox: checked.sandbox,
            repository: Default::default(),
        };
        let plan = engine.state().root().plan.clone();
        let mut warnings = checked.warnings;
        let server = Server::listen(&stored.path, context.control.clone())
            .map_err(|error| {
                warnings.push(format!("no other terminal can reach this run: {error}"))
            })
            .ok();
        // The details that each task has recorded. Those of a task that finished are not needed again.
        let mut past = BTreeMap::<_, Vec<_>>::new();
        let artifacts = Artifacts::open(&stored, checked.sources, |record| match record.event {
            Event::Worked { task, detail, .. } => past.entry(task).or_default().push(detail),
            Event::NodeFinished(finish) => _ = past.remove(&finish.task),
            _ => {}
        })?;
        // What a former life has hidden, its models and commands may yet write back.
        let values = engine.state().root().context.entries().into_values().map(ToString::to_string);
        context.secrets.recall(values.chain(past.values().flatten().map(ToString::to_string)));
        let view = artifacts.view.clone();
        let driver =
            Driver::new(engine, journal, artifacts, Arc::new(context), registry, hidden, past);
        Ok(Self { stored, plan, view, warnings, driver, server, first })
    }
}

fn manifest_of(compiled: &Compiled, directory: PathBuf, launch: &Launch) -> Manifest {
    Manifest {
        version: Manifest::VERSION,
        id: random_hex(12),
        workflow: compiled.program.workflow.name.clone(),
        file: compiled.sources.entry.clone(),
        directory,
        started_at: jiff::Timestamp::now(),
        options: launch.options.clone(),
        origin: None,
    }
}

async fn check(
    compiled: &Compiled,
    manifest: &Manifest,
    launch: &Launch,
    earlier: Setup,
) -> Result<Checked, Error> {
    let (program, directory) = (&compiled.program, &manifest.directory);
    let client = launch.providers.client(compiled.settings.catalog().clone());
    let mut warnings = launch.providers.warnings().to_vec();
    let mut problems: Vec<String> = preflight::children(program).collect();

    problems.extend(preflight::paths(manifest, &compiled.sources));

    let declared = &program.workflow.inputs;
    let inputs = inputs::bind(declared, &launch.inputs, &earlier.inputs, directory, &mut problems);
    let undeclared =
        launch.inputs.keys().filter(|name| !declared.iter().any(|input| input.name == **name));
    warnings.extend(
        undeclared.map(|name| format!("the workflow has no input `{name}`, so it is ignored")),
    );

    problems.extend(preflight::params(program, &launch.params));
    let params: BTreeMap<_, _> = earlier.params.into_iter().chain(launch.params.clone()).collect();
    problems.extend(
        SecretParams::lacking(&params)
            .map(|name| format!("`--param {name}` was not stored: give it again")),
    );

    let secrets = Secrets::of(&launch.environment).with(SecretParams::of(&params).values());
    let lists = |own: &_| manifest.options.command_lists(own);
    let refused = refusals(&Plan::new(program.clone()), &params, lists);
    problems.extend(refused.iter().map(|refusal| secrets.redact(refusal.to_string())));

    problems.extend(preflight::programs(program, &launch.environment, directory));
    let mut sandbox = None;
    if !launch.registry.replaces(NodeKind::Agent) {
        match sandbox::check(program, manifest, launch, &mut warnings).await {
            Ok(policy) => sandbox = policy,
            Err(problem) => problems.push(problem.to_string()),
        }
        problems.extend(handlers::agent::problems(program, manifest, &client));
    }
    problems.extend(launch.answerer.problems(program, &manifest.options, &client));
    // Last, since it may make a repository.
    if problems.is_empty() || launch.git != GitCheck::Init {
        let found = preflight::git(program, launch.git, &launch.environment, directory).await.err();
        if launch.git == GitCheck::Warn { warnings.extend(found) } else { problems.extend(found) }
    }
    Error::unless_empty(problems)?;

    let setup = Setup {
        run_id: manifest.id.clone(),
        seed: u64::from_str_radix(&manifest.id, 16).unwrap_or_default(),
        inputs: inputs.values.clone(),
        params,
        budget: launch.budget.or(earlier.budget),
        rewinds: false,
        gates_take_turns: launch.gates_take_turns,
        ..earlier
    };
    Ok(Checked { setup, inputs, client, sandbox, sources: compiled.sources.clone(), warnings })
}

async fn save_work(
    context: &RunContext,
    end: &RunEnd,
    scratch: &Path,
) -> Option<Result<String, String>> {
    let halt = end
        .halt
        .as_ref()
        .filter(|halt| end.status == RunStatus::Fail && halt.cause != Cause::Interrupted)?;
    let git = context.git(&context.manifest.directory);
    if !git.has_commit().await || git.is_dirty().await == Ok(false) {
        return None;
    }
    let node = crate::git::ref_part(&halt.node);
    let reference = format!("refs/tracker/wip/{}/{node}", context.manifest.id);
    let message =
        format!("Uncommitted work when run {} failed at {}", context.manifest.id, halt.node);
    Some(git.snapshot(&reference, &message, scratch).await.map(|()| reference))
}
