//! A run's inputs: checked together, with files and secrets kept out of the context.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use dip_check::ReadError;
use dip_history::StoredRun;
use dip_ir::{Input, InputError, InputProblem, InputType};
use dip_workspace::{Error, INPUTS, Inputs, StagedInputs};

use crate::{Check, Problem};

const MAX_BYTES: u64 = 10 << 20;

#[derive(Clone, PartialEq, Eq)]
pub enum Supplied {
    /// For a `file` input, this is a path.
    Text(String),
    ContentOf(PathBuf),
}

#[derive(Default)]
pub struct Bound {
    /// As the context holds them.
    pub values: BTreeMap<String, String>,
    pub secrets: Vec<String>,
    /// The files that those were read from.
    pub secret_files: Vec<PathBuf>,
    /// Of each `file` and `secret` input. `None` for one that is not given.
    pub contents: BTreeMap<String, Option<Vec<u8>>>,
    pub staged: Option<StagedInputs>,
}

#[derive(Debug, thiserror::Error)]
enum BadInput {
    #[error(transparent)]
    Value(#[from] InputError),
    #[error("input `{0}` is required: give it with `{1}`")]
    Missing(String, String),
    #[error("input `{0}` must be given again, as `{1}` is gone")]
    Gone(String, String),
    #[error("input `{0}` is not UTF-8 text")]
    NotText(String),
    #[error("input `{0}`: `{path}` {2}", path = .1.display())]
    Unreadable(String, PathBuf, ReadError),
}

/// `earlier` are the values of `former`, the run that is being resumed or rewound, which need not be supplied again.
pub fn bind(
    declared: &[Input],
    supplied: &BTreeMap<String, Supplied>,
    earlier: &BTreeMap<String, String>,
    former: Option<&StoredRun>,
    directory: &Path,
    problems: &mut Vec<Problem>,
) -> Bound {
    let mut bound = Bound::default();
    for input in declared {
        let kept = earlier.get(&input.name).filter(|_| !supplied.contains_key(&input.name));
        let result = match kept {
            Some(value) if !input.is_staged() => bound.add(input, Some(value.clone().into_bytes())),
            Some(path) => match former
                .and_then(|run| Inputs::of(&run.path).find(&input.name, &run.manifest.directory))
            {
                Some(copy) => {
                    read(input, &copy).and_then(|content| bound.add(input, Some(content)))
                }
                None => Err(BadInput::Gone(input.name.clone(), path.clone())),
            },
            None => content(input, supplied.get(&input.name), directory)
                .and_then(|it| bound.add(input, it)),
        };
        problems.extend(Check::Inputs.found(result.err().map(|bad| with_flag(input, bad))));
        if input.is_staged() {
            bound.contents.entry(input.name.clone()).or_default();
        }
        if let (Some(InputType::Secret), Some(Supplied::ContentOf(path))) =
            (input.kind, supplied.get(&input.name))
        {
            bound.secret_files.extend(path.canonicalize().ok().filter(|it| it.to_str().is_some()));
        }
    }
    bound
}

/// A missing input is told with the flag that gives it.
fn with_flag(Input { name, kind, .. }: &Input, bad: BadInput) -> BadInput {
    let BadInput::Value(InputError { problem: InputProblem::Missing, .. }) = bad else {
        return bad;
    };
    let flag = match kind {
        Some(InputType::Secret) => format!("--input-file {name}=PATH"),
        Some(InputType::File) => format!("--input {name}=PATH"),
        _ => format!("--input {name}=VALUE"),
    };
    BadInput::Missing(name.clone(), flag)
}

impl Bound {
    fn add(&mut self, input: &Input, content: Option<Vec<u8>>) -> Result<(), BadInput> {
        let name = &input.name;
        if input.kind == Some(InputType::File) {
            input.bind(content.as_ref().map(|_| "given"))?;
            content.into_iter().for_each(|content| self.keep(name, content));
            return Ok(());
        }
        let text = content
            .map(String::from_utf8)
            .transpose()
            .map_err(|_| BadInput::NotText(name.clone()))?;
        match input.bind(text.as_deref())? {
            Some(secret) if input.is_staged() => {
                self.secrets.push(secret.clone());
                self.keep(name, secret.into_bytes());
            }
            value => self.values.extend(value.map(|value| (name.clone(), value))),
        }
        Ok(())
    }

    fn keep(&mut self, name: &str, content: Vec<u8>) {
        self.values.insert(name.to_owned(), format!("{INPUTS}/{name}"));
        self.contents.insert(name.to_owned(), Some(content));
    }

    /// Puts the files and secrets where commands read them, unless that is done.
    pub fn stage(&mut self, directory: &Path) -> Result<(), Error> {
        if self.staged.is_none() {
            self.staged = Some(StagedInputs::new(directory, &self.contents)?);
        }
        Ok(())
    }

    /// Gives the run its own copies, for a resume or a rewind.
    pub fn save(&self, run: &StoredRun) -> Result<(), Error> {
        Inputs::of(&run.path).save(&self.contents)
    }
}

pub fn delete_secrets(declared: &[Input], run: &StoredRun) -> Result<(), Error> {
    let mut secrets = declared.iter().filter(|input| input.kind == Some(InputType::Secret));
    secrets.try_for_each(|input| Inputs::of(&run.path).delete(&input.name, &run.manifest.directory))
}

pub fn delete_all(run: &StoredRun) -> Result<(), Error> {
    let own = Inputs::of(&run.path);
    match own.names() {
        // The first release kept no copies, so only the workflow says which were secrets.
        names if names.is_empty() => {
            run.compile().map_or(Ok(()), |it| delete_secrets(&it.program.workflow.inputs, run))
        }
        names => names.iter().try_for_each(|name| own.delete(name, &run.manifest.directory)),
    }
}

fn content(
    input: &Input,
    supplied: Option<&Supplied>,
    directory: &Path,
) -> Result<Option<Vec<u8>>, BadInput> {
    let is_file = input.kind == Some(InputType::File);
    match (supplied, &input.default) {
        (Some(Supplied::Text(path)), _) if is_file => read(input, Path::new(path)).map(Some),
        (Some(Supplied::Text(text)), _) => Ok(Some(text.clone().into_bytes())),
        (Some(Supplied::ContentOf(path)), _) if is_file => read(input, path).map(Some),
        (Some(Supplied::ContentOf(path)), _) => {
            let source = dip_check::Source::decode(path, &read(input, path)?);
            let text = source
                .map_err(|error| BadInput::Unreadable(input.name.clone(), path.clone(), error))?
                .text;
            Ok(Some(text.trim_end_matches(['\r', '\n']).into()))
        }
        (None, Some(path)) if is_file && !input.required => {
            read(input, &directory.join(path)).map(Some)
        }
        (None, _) => Ok(None),
    }
}

fn read(input: &Input, path: &Path) -> Result<Vec<u8>, BadInput> {
    let mut bytes = Vec::new();
    let problem =
        match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(length) if length as u64 <= MAX_BYTES => return Ok(bytes),
            Ok(_) => ReadError::TooLarge(MAX_BYTES as usize),
            Err(error) => ReadError::Other(error.to_string()),
        };
    Err(BadInput::Unreadable(input.name.clone(), path.to_owned(), problem))
}
