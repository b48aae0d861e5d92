//! A run from its checks to its end.

mod dotenv;
pub(crate) mod elsewhere;
mod outsiders;
mod resume;
mod rewind;
pub(crate) mod sandbox;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use dip_check::Compiled;
use dip_engine::{
    Allowance, Answer, Engine, Event, Id, Plan, RunEnd, Setup, State, Step, refusals,
};
use dip_exec::{Environment, Reaper, SandboxPolicy, Secrets};
use dip_history::batch::Lock;
use dip_history::journal::Journal;
use dip_history::view::View;
use dip_history::{Isolation, Manifest, Member, Options, Start, Store, StoredRun, now};
use dip_ir::{Budget, NodeKind};
use dip_llm::Client;
use dip_workspace::{Git, StagedInputs, Workspace, prefix_of};

use crate::artifacts::Artifacts;
use crate::driver::{Driven, Driver};
use crate::remote::Server;
use crate::secret_params::SecretParams;
use crate::{
    Answerer, Check, Control, Error, GitCheck, Registry, RunContext, Supplied, files, handlers,
    inputs, preflight, random_hex, telemetry,
};
pub use elsewhere::{Terms, reinstate};
use outsiders::Outsiders;
pub use resume::Unresumable;
pub use rewind::{Restored, Rewind, Unrewindable};

/// What a run is started or resumed with.
#[derive(Default)]
pub struct Launch {
    pub options: Options,
    pub inputs: BTreeMap<String, Supplied>,
    pub params: BTreeMap<String, String>,
    pub budget: Budget,
    /// Its share of its batch's budget, which no resume keeps.
    pub allowance: Allowance,
    /// The id of a new run, in place of a random one: 12 hex digits.
    pub id: Option<String>,
    /// Its batch is what launches it.
    pub member: Option<Member>,
    /// What a new run's worktree starts from, in place of the working directory's files.
    pub start: Option<Start>,
    pub git: GitCheck,
    /// A new run works in a worktree of its own, and ends on a git branch.
    pub worktree: bool,
    /// A run that began from one bundle may be resumed with another.
    pub force_bundle_mismatch: bool,
    pub answerer: Answerer,
    /// A person's answer to a gate that the run is parked at.
    pub answer: Option<(Id, Answer)>,
    /// Answers come in a fixed order, as from a pipe, so the gates must too.
    pub gates_take_turns: bool,
    /// Whoever launches the run goes on with it after a pause, so `--notify` is not told of one.
    pub pauses_quietly: bool,
    /// Those of its batch, which the run does not wait for, in place of its own.
    pub monitors: Option<crate::MonitorQueues>,
    /// Handlers that replace the real ones.
    pub registry: Registry,
    pub environment: Environment,
    pub providers: dip_llm::Settings,
    /// Is given every step before the work that follows from it starts.
    pub replica: Option<Arc<dyn crate::Replica>>,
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
    /// On its batch's budget, if it is resumed alone.
    budget_lock: Option<Lock>,
    first: Step,
    inputs: Option<StagedInputs>,
    outsiders: Option<Outsiders>,
}

pub struct Ended {
    pub end: RunEnd,
    pub state: State,
    pub view: View,
    /// What was not done that does not change the run's status, such as writing a file in its directory.
    pub unwritten: Vec<Error>,
    /// The git ref that holds a failed run's uncommitted work, or why there is none.
    pub saved: Option<Result<String, Error>>,
}

/// What the checks leave for the run to use.
struct Checked {
    setup: Setup,
    inputs: inputs::Bound,
    client: Client,
    sandbox: Option<SandboxPolicy>,
    sources: dip_check::Sources,
    keep: Vec<String>,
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
        let mut manifest = manifest_of(&compiled, directory, &launch);
        let mut checked = check(&compiled, &mut manifest, &launch, Setup::default(), None).await?;
        if launch.worktree {
            isolate(&mut manifest, preflight::has_worktrees(&compiled.program));
        } else {
            // Before the run is stored, as another run here may refuse it.
            checked.inputs.stage(&manifest.directory)?;
        }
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
        let mut manifest = manifest_of(compiled, directory, &launch);
        Ok(check(compiled, &mut manifest, &launch, Setup::default(), None).await?.warnings)
    }

    pub fn control(&self) -> Control {
        self.driver.context.control.clone()
    }

    /// An error means that the journal could not be written. The work in flight has then been stopped.
    pub async fn drive(mut self) -> Result<Ended, Error> {
        let (outsiders, replica) = (self.outsiders.take(), self.driver.context.replica.clone());
        // That lets go of the run's locks, so that whoever is told can resume it.
        let mut driven = self.drive_to_end().await;
        if let Some(outsiders) = outsiders {
            outsiders.tell(&mut driven, replica.is_some_and(|it| it.goes_on_elsewhere())).await;
        }
        driven
    }

    async fn drive_to_end(self) -> Result<Ended, Error> {
        let context = self.driver.context.clone();
        let driven = self.driver.drive(self.first).await;
        drop((self.server, self.budget_lock));
        context.control.publish(crate::Update::Closed);
        let Driven { end, state, artifacts, left_behind, journal: _lock } = driven?;
        drop(self.inputs);
        let mut undone =
            Vec::from_iter((!left_behind.is_empty()).then_some(Error::LeftBehind(left_behind)));
        if !end.is_resumable() {
            let deleted = inputs::delete_secrets(&self.plan.workflow().inputs, &self.stored);
            undone.extend(deleted.err().map(Error::from));
            if crate::preflight::has_worktrees(&self.plan.program) {
                let branches = context.unmerged_branches().await;
                undone.extend((!branches.is_empty()).then_some(Error::Unmerged(branches)));
            }
        }
        let saved = context.save_work(&end).await.map(|saved| saved.map_err(Error::from));
        let reference = saved.as_ref().and_then(|saved| saved.as_deref().ok());
        let (view, unwritten) =
            artifacts.close(&context.manifest, &state, &context.secrets, reference);
        undone.extend(unwritten);
        Ok(Ended { end, state, view, unwritten: undone, saved })
    }

    async fn assemble(
        stored: StoredRun,
        journal: Journal,
        (engine, first): (Engine, Step),
        mut checked: Checked,
        launch: Launch,
    ) -> Result<Self, Error> {
        let (manifest, lock) = (stored.manifest.clone(), stored.path.join("commands.lock"));
        // Waits until no command of the run's former life is left.
        let reaper = Reaper::lock(&lock).map_err(Error::at("lock", &lock))?;
        let reaper = reaper.knowing_commands_by(RunContext::RUN_DIR, manifest.artifacts());
        checked.inputs.save(&stored)?;
        let hidden = SecretParams::of(&checked.setup.params);
        let secrets = Secrets::of(&launch.environment)
            .with_variables(dotenv::variables(manifest.home()))
            .with(launch.providers.secrets())
            .with(&checked.inputs.secrets)
            .with(launch.replica.iter().flat_map(|replica| replica.secrets()))
            .with(hidden.values())
            .with(telemetry::headers(&launch.environment))
            .with(launch.answerer.secret());
        let plan = engine.state().root().plan.clone();
        let mut workspace = Workspace::open(dip_workspace::Setup {
            directory: manifest.directory.clone(),
            worktree: files::own_worktree(&manifest).map(|it| (manifest.source().to_owned(), it)),
            commit: manifest.start.as_ref().and_then(Start::commit).map(str::to_owned),
            store: stored.path.clone(),
            notes: files::notes(&manifest, plan.clone()),
            git: Git::new(&manifest.directory, &launch.environment, reaper.clone()),
            secrets: secrets.clone(),
            secret_files: checked.inputs.secret_files.clone(),
            keep: checked.keep,
            takes_snapshots: !manifest.options.no_snapshots,
        })?;
        if let Some(own) = files::own_worktree(&manifest).filter(|_| manifest.on_fleet) {
            workspace.save_inherited(&own)?;
        }
        checked.inputs.stage(&manifest.directory)?;
        if manifest.options.artifact_dir.is_none() {
            dip_workspace::make_ignored(&manifest.directory, ".tracker/runs")?;
        }
        std::fs::create_dir_all(manifest.artifacts())
            .map_err(Error::at("create", &manifest.artifacts()))?;

        let registry =
            launch.registry.over_real_handlers(launch.answerer.open(launch.answer).await?);
        let mut warnings = checked.warnings;
        let (outsiders, tracing) = Outsiders::open(
            &manifest,
            &launch.environment,
            &secrets,
            launch.pauses_quietly,
            launch.monitors,
            &mut warnings,
        );
        let context = RunContext {
            events: outsiders.events.clone(),
            stored_at: stored.path.clone(),
            manifest,
            environment: launch.environment,
            client: checked.client,
            secrets,
            control: Control::default(),
            reaper,
            sandbox: checked.sandbox,
            workspace: Arc::new(workspace),
            reached: Default::default(),
            replica: launch.replica,
        };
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
        context.secrets.recall(
            values.chain(past.values().flatten().map(|it| serde_json::json!(it).to_string())),
        );
        let view = artifacts.view.clone();
        let mut driver =
            Driver::new(engine, journal, artifacts, Arc::new(context), registry, hidden, past);
        driver.tracing = tracing;
        Ok(Self {
            stored,
            plan,
            view,
            warnings,
            driver,
            server,
            budget_lock: None,
            first,
            inputs: checked.inputs.staged,
            outsiders: Some(outsiders),
        })
    }
}

fn manifest_of(compiled: &Compiled, directory: PathBuf, launch: &Launch) -> Manifest {
    Manifest {
        version: Manifest::VERSION,
        id: launch.id.clone().unwrap_or_else(|| random_hex(12)),
        workflow: compiled.program.workflow.name.clone(),
        file: compiled.sources.entry.clone(),
        directory,
        started_at: jiff::Timestamp::now(),
        options: launch.options.clone(),
        origin: None,
        isolation: None,
        start: launch.start.clone(),
        batch: launch.member.clone(),
        on_fleet: false,
        is_stopped: false,
        workflow_dirs: BTreeMap::new(),
    }
}

/// Moves the run to a worktree, which is made when it starts.
fn isolate(manifest: &mut Manifest, has_forks: bool) {
    let (home, id) = (manifest.directory.clone(), &manifest.id);
    // Git cannot have a branch `dip/ID` beside the forks' `dip/ID/…`.
    let branch = if has_forks { format!("dip/run-{id}") } else { format!("dip/{id}") };
    manifest.isolation = Some(Isolation { home, branch });
    if let Some((_, root)) = manifest.worktree() {
        manifest.directory = root.join(prefix_of(manifest.repository())).components().collect();
    }
}

/// `former` is the run that is being resumed or rewound, and `earlier` its setup.
async fn check(
    compiled: &Compiled,
    manifest: &mut Manifest,
    launch: &Launch,
    earlier: Setup,
    former: Option<&StoredRun>,
) -> Result<Checked, Error> {
    let program = &compiled.program;
    // A run's own worktree may have yet to be made, or mended after a move.
    let directory =
        &if manifest.worktree().is_some() { manifest.home() } else { &manifest.directory }
            .to_owned();
    let client = launch.providers.client(compiled.settings.catalog().clone());
    let mut warnings = launch.providers.warnings().to_vec();
    let mut problems = Check::Children.found(preflight::children(program));

    problems.extend(Check::Paths.found(preflight::paths(manifest, &compiled.sources)));

    let declared = &program.workflow.inputs;
    let inputs =
        inputs::bind(declared, &launch.inputs, &earlier.inputs, former, directory, &mut problems);
    let undeclared =
        launch.inputs.keys().filter(|name| !declared.iter().any(|input| input.name == **name));
    warnings.extend(
        undeclared.map(|name| format!("the workflow has no input `{name}`, so it is ignored")),
    );

    problems.extend(Check::Params.found(preflight::params(program, &launch.params)));
    let params: BTreeMap<_, _> = earlier.params.into_iter().chain(launch.params.clone()).collect();
    problems.extend(
        Check::Params.found(
            SecretParams::lacking(&params)
                .map(|name| format!("`--param {name}` was not stored: give it again")),
        ),
    );

    let secrets = Secrets::of(&launch.environment).with(SecretParams::of(&params).values());
    let lists = |own: &_| manifest.options.command_lists(own);
    let refused = refusals(&Plan::new(program.clone()), &params, lists);
    problems.extend(
        Check::Nodes.found(refused.iter().map(|refusal| secrets.redact(refusal.to_string()))),
    );

    if manifest.options.notify.as_ref().is_some_and(|it| secrets.appear_in(it.as_bytes())) {
        problems.extend(Check::Notify.found([
            "`--notify` is stored with the run, and holds a secret: name its variable inside single quotes",
        ]));
    }

    problems.extend(Check::Programs.found(preflight::programs(
        program,
        &launch.environment,
        directory,
    )));
    let mut sandbox = None;
    if !launch.registry.replaces(NodeKind::Agent) {
        match sandbox::check(program, manifest, launch, &mut warnings).await {
            Ok(policy) => sandbox = policy,
            Err(problem) => problems.extend(Check::Sandbox.found([problem])),
        }
        let shell = sandbox::sample(sandbox.as_ref(), launch, directory);
        let unready =
            handlers::agent::prepare(program, &launch.registry, manifest, shell, &client).await;
        problems.extend(Check::Agents.found(unready));
    }
    problems.extend(Check::Answerer.found(launch.answerer.problems(
        program,
        &manifest.options,
        &client,
    )));
    // Last, since it may make a repository.
    if problems.is_empty() || launch.git != GitCheck::Init {
        let git = if launch.worktree && launch.git != GitCheck::Init {
            GitCheck::Require
        } else {
            launch.git
        };
        let repository = if manifest.start.is_some() { manifest.repository() } else { directory };
        // A batch has looked once for all of its items.
        let makes_branches = (launch.worktree || preflight::has_worktrees(program))
            && launch.member.is_none()
            && git != GitCheck::Off;
        let found = preflight::git(program, git, &launch.environment, repository)
            .and_then(|()| match makes_branches {
                true => preflight::room_for_branches("dip", &launch.environment, repository),
                false => Ok(()),
            })
            .err()
            .map(|it| it.to_string());
        if git == GitCheck::Warn {
            warnings.extend(found)
        } else {
            problems.extend(Check::Git.found(found))
        }
    }
    Error::unless_empty(problems)?;

    let setup = Setup {
        run_id: manifest.id.clone(),
        seed: u64::from_str_radix(&manifest.id, 16).unwrap_or_default(),
        inputs: inputs.values.clone(),
        params,
        budget: launch.budget.or(earlier.budget),
        allowance: launch.allowance,
        rewinds: false,
        gates_take_turns: launch.gates_take_turns,
        ..earlier
    };
    Ok(Checked {
        setup,
        inputs,
        client,
        sandbox,
        sources: compiled.sources.clone(),
        keep: compiled.settings.keep.clone(),
        warnings,
    })
}
