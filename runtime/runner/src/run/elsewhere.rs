//! A run that one machine asks for and others drive, one after another.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use dip_check::{Compiled, Sources};
use dip_engine::{Plan, refusals};
use dip_exec::{Environment, Secrets};
use dip_history::{Manifest, Options, StoredRun};
use dip_ir::keys::WORKFLOW_DIR;
use dip_ir::{Budget, Input, InputType, Program};
use dip_workspace::{Moment, PortableRepository, top_of};
use serde::{Deserialize, Serialize};

use super::resume::{Unresumable, admit};
use super::rewind::restore::{in_words, under};
use super::{Launch, Run, isolate, manifest_of};
use crate::secret_params::SecretParams;
use crate::{Check, Error, Problem, Supplied, files, inputs, preflight};

/// With an input's name in capitals, the variable from which a worker takes a secret.
const SECRET: &str = "DIP_SECRET_";

/// The part of a [`Launch`] that can be stored and sent. It holds no secret, and needs no file of the sender's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub options: Options,
    pub params: BTreeMap<String, String>,
    pub budget: Budget,
    /// The workflow, if it is new or has been edited.
    pub sources: Option<Sources>,
    /// Goes with `sources`. See [`Manifest::workflow_dirs`].
    pub workflow_dirs: BTreeMap<String, PathBuf>,
    /// Go on without files that the run wrote and that could not be saved.
    pub allow_missing: bool,
    inputs: BTreeMap<String, String>,
    /// The content of each `file` input, in base64.
    files: BTreeMap<String, String>,
}

impl Run {
    /// Makes the checks of [`Self::begin`] that hold on any machine, and describes the run for [`Self::resume`] to
    /// start. It is to work in a worktree of a copy of `directory`.
    pub fn describe(
        compiled: &Compiled,
        directory: PathBuf,
        launch: &Launch,
    ) -> Result<(Manifest, Terms), Error> {
        let (program, mut manifest) = (&compiled.program, manifest_of(compiled, directory, launch));
        let mut problems = Check::Children.found(preflight::children(program));
        problems.extend(Check::Paths.found(preflight::paths(&manifest, &compiled.sources)));
        let lists = |own: &_| launch.options.command_lists(own);
        let refused = refusals(&Plan::new(program.clone()), &launch.params, lists);
        let secrets = Secrets::default().with(SecretParams::of(&launch.params).values());
        problems
            .extend(Check::Nodes.found(refused.iter().map(|it| secrets.redact(it.to_string()))));
        let workflow_dirs = workflow_dirs(program, &manifest.directory, &mut problems);
        let terms = Terms::checked(program, launch, |input| input.required, problems)?;
        isolate(&mut manifest, preflight::has_worktrees(program));
        manifest.options = terms.options.clone();
        let sources = Some(compiled.sources.clone());
        Ok((Manifest { on_fleet: true, ..manifest }, Terms { sources, workflow_dirs, ..terms }))
    }
}

impl Terms {
    /// Makes the checks of [`Run::resume`] that hold on any machine, with a copy of the run.
    pub fn to_resume(
        run: &StoredRun,
        edited: Option<Compiled>,
        launch: &Launch,
    ) -> Result<Self, Error> {
        let id = &run.manifest.id;
        let refused = |why| Error::Unresumable { id: id.clone(), why: Box::new(why) };
        if run.is_live() {
            return Err(Error::Running(id.clone()));
        } else if let Some(end) = run.recent()?.0.end.clone().filter(|end| !end.is_resumable()) {
            return Err(refused(Unresumable::Ended(end.status)));
        }
        let before = run.compile()?;
        edited.iter().try_for_each(|it| admit(&before, it, launch)).map_err(refused)?;
        let program = &edited.as_ref().unwrap_or(&before).program;
        let mut problems = Vec::new();
        let workflow_dirs = match edited {
            Some(_) => workflow_dirs(program, &run.manifest.directory, &mut problems),
            None => BTreeMap::new(),
        };
        let terms = Self::checked(program, launch, |_| false, problems)?;
        Ok(Self { sources: edited.map(|it| it.sources), workflow_dirs, ..terms })
    }

    /// For the items of a batch that is resumed, which have their inputs and params.
    pub fn to_resume_items(launch: &Launch) -> Self {
        let options = Options { sandbox_write: Vec::new(), ..launch.options.clone() };
        Self { options, budget: launch.budget, ..Self::default() }
    }

    /// These, with whatever a later resume has changed.
    pub fn amended(mut self, later: Self) -> Self {
        self.params.extend(later.params);
        self.inputs.extend(later.inputs);
        self.files.extend(later.files);
        if later.sources.is_some() {
            self.workflow_dirs = later.workflow_dirs;
        }
        Self {
            options: later.options.or(self.options),
            budget: later.budget.or(self.budget),
            sources: later.sources.or(self.sources),
            allow_missing: later.allow_missing || self.allow_missing,
            ..self
        }
    }

    /// Adds them to what a machine launches its runs with. The `file` inputs are put in `scratch`.
    pub fn launch(self, program: &Program, own: Launch, scratch: &Path) -> Result<Launch, Error> {
        let texts = self.inputs.into_iter().map(|(name, text)| (name, Supplied::Text(text)));
        let mut inputs: BTreeMap<_, _> = texts.collect();
        for (number, (name, content)) in self.files.into_iter().enumerate() {
            let path = scratch.join(format!("input-{number}"));
            let content = BASE64_STANDARD.decode(content).map_err(std::io::Error::other);
            dip_history::disk::write_private(&path, &content.map_err(Error::at("write", &path))?)?;
            inputs.insert(name, Supplied::ContentOf(path));
        }
        let mut problems = Vec::new();
        for input in program.workflow.inputs.iter().filter(|input| is_secret(input)) {
            let (name, variable) = (&input.name, variable_of(input));
            match own.environment.get(&variable) {
                Some(secret) => _ = inputs.insert(name.clone(), Supplied::Text(secret.to_owned())),
                None if input.required => problems
                    .push(format!("input `{name}` is a secret, and the worker has no {variable}")),
                None => {}
            }
        }
        Error::unless_empty(Check::Inputs.found(problems))?;
        let sandbox = own.options.sandbox.or(self.options.sandbox);
        Ok(Launch {
            options: Options { sandbox, ..self.options.or(own.options) },
            inputs,
            params: self.params,
            budget: self.budget,
            environment: own.environment.without(Self::names_secret),
            ..own
        })
    }

    /// Whether a worker's variable of this name holds some workflow's secret input.
    pub fn names_secret(variable: &str) -> bool {
        variable.starts_with(SECRET)
    }

    fn checked(
        program: &Program,
        launch: &Launch,
        is_needed: fn(&Input) -> bool,
        mut problems: Vec<Problem>,
    ) -> Result<Self, Error> {
        let is_given = |input: &Input| launch.inputs.contains_key(&input.name);
        let (secret, mut plain): (Vec<_>, Vec<_>) =
            program.workflow.inputs.iter().cloned().partition(is_secret);
        problems.extend(Check::Inputs.found(secret.iter().filter(|it| is_given(it)).map(
            |input| {
                let (name, variable) = (&input.name, variable_of(input));
                format!(
                    "input `{name}` is a secret, and is never sent: set {variable} on the workers"
                )
            },
        )));
        problems.extend(Check::Params.found(preflight::params(program, &launch.params)));
        let hidden =
            launch.params.iter().filter(|(name, value)| SecretParams::is_secret(name, value));
        problems.extend(Check::Params.found(hidden.map(|(name, _)| {
            format!("param `{name}` looks like a secret, and is never sent: make it a secret input")
        })));
        plain.retain(|input| is_given(input) || is_needed(input));
        let (none, nowhere) = (BTreeMap::new(), Path::new(""));
        let mut bound = inputs::bind(&plain, &launch.inputs, &none, None, nowhere, &mut problems);
        bound.values.retain(|name, _| !bound.contents.contains_key(name));

        let secrets = Secrets::of(&launch.environment).with(launch.providers.secrets());
        let texts = bound.values.iter().chain(&launch.params).map(|it| (it.0, it.1.as_bytes()));
        let files = bound.contents.iter().filter_map(|it| Some((it.0, it.1.as_deref()?)));
        let notify = "--notify".to_owned();
        let notify = launch.options.notify.iter().map(|command| (&notify, command.as_bytes()));
        let leaks = texts.chain(files.clone()).chain(notify).filter(|it| secrets.appear_in(it.1));
        problems.extend(Check::Inputs.found(
            leaks.map(|(name, _)| format!("`{name}` holds one of your keys, which is never sent")),
        ));
        Error::unless_empty(problems)?;
        Ok(Self {
            params: launch.params.clone(),
            files: files.map(|(name, it)| (name.clone(), BASE64_STANDARD.encode(it))).collect(),
            inputs: bound.values.clone(),
            ..Self::to_resume_items(launch)
        })
    }
}

/// Gives a run that has come to this machine the worktrees and the notes of its last snapshot.
///
/// Gives, in words, what the run wrote and now lacks. Caches do not count.
pub fn reinstate(
    run: &StoredRun,
    repository: &PortableRepository,
    environment: &Environment,
) -> Result<Vec<String>, Error> {
    let manifest = &run.manifest;
    let mut moment = Moment::last(&run.path, files::git(manifest.home(), environment));
    let Some(own) = files::own_worktree(manifest).filter(|_| moment.unsaved(None).is_none()) else {
        return Ok(Vec::new());
    };
    let (mut missing, notes) = (repository.reinstate(&mut moment, &own)?, manifest.artifacts());
    std::fs::create_dir_all(&notes).map_err(Error::at("create", &notes))?;
    moment.restore_notes(&notes, &notes)?;
    missing.extend(under(Path::new("$TRACKER_RUN_DIR"), moment.missing_notes(&notes)));
    Ok(in_words(missing.iter().filter(|it| it.is_loss)))
}

/// Gives [`Manifest::workflow_dirs`], for the repository around `directory`. Nothing outside that is sent.
fn workflow_dirs(
    program: &Program,
    directory: &Path,
    problems: &mut Vec<Problem>,
) -> BTreeMap<String, PathBuf> {
    // Any field may have the reference, as may a prompt's file, and this has the key of each.
    let reads_it = |it: &&Program| format!("{:?}", it.workflow).contains(WORKFLOW_DIR);
    let mut places = BTreeMap::new();
    for reader in program.with_descendants().into_iter().filter(reads_it) {
        let Some(own) = &reader.directory else { continue };
        let real = Path::new(own).canonicalize().unwrap_or(own.into());
        match top_of(directory).and_then(|top| real.strip_prefix(top).ok()) {
            Some(inside) => _ = places.insert(own.clone(), inside.to_owned()),
            None => problems.extend(Check::Paths.found([format!(
                "`{}` reads `${{{WORKFLOW_DIR}}}`, and no worker would have that directory: \
                 it must be in a repository that is sent from this machine",
                reader.path
            )])),
        }
    }
    places
}

pub fn is_secret(input: &Input) -> bool {
    input.kind == Some(InputType::Secret)
}

fn variable_of(input: &Input) -> String {
    let name = input.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("{SECRET}{}", name.to_ascii_uppercase())
}
