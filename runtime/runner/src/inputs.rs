//! A run's inputs: checked together, with files and secrets kept out of the context.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use dip_history::disk::{make_ignored, write_private};
use dip_ir::{Input, InputType};

use crate::Error;

pub const DIRECTORY: &str = ".tracker/inputs";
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
    staged: Vec<(String, Vec<u8>)>,
}

/// `earlier` are the values of the run that is being resumed, which need not be supplied again.
pub fn bind(
    declared: &[Input],
    supplied: &BTreeMap<String, Supplied>,
    earlier: &BTreeMap<String, String>,
    directory: &Path,
    problems: &mut Vec<String>,
) -> Bound {
    let mut bound = Bound::default();
    for input in declared {
        let kept = earlier.get(&input.name).filter(|_| !supplied.contains_key(&input.name));
        let result = match kept {
            Some(value) if !input.is_staged() => bound.add(input, Some(value.clone().into_bytes())),
            Some(path) if directory.join(path).is_file() => read(input, &directory.join(path))
                .and_then(|content| bound.add(input, Some(content))),
            Some(path) => {
                Err(format!("input `{}` must be given again, as `{path}` is gone", input.name))
            }
            None => content(input, supplied.get(&input.name), directory)
                .and_then(|it| bound.add(input, it)),
        };
        problems.extend(result.err());
    }
    bound
}

impl Bound {
    fn add(&mut self, input: &Input, content: Option<Vec<u8>>) -> Result<(), String> {
        let name = &input.name;
        if input.kind == Some(InputType::File) {
            input.bind(content.as_ref().map(|_| "given")).map_err(|error| error.to_string())?;
            content.into_iter().for_each(|content| self.stage(name, content));
            return Ok(());
        }
        let text = content
            .map(String::from_utf8)
            .transpose()
            .map_err(|_| format!("input `{name}` is not UTF-8 text"))?;
        match input.bind(text.as_deref()).map_err(|error| error.to_string())? {
            Some(secret) if input.is_staged() => {
                self.secrets.push(secret.clone());
                self.stage(name, secret.into_bytes());
            }
            value => self.values.extend(value.map(|value| (name.clone(), value))),
        }
        Ok(())
    }

    fn stage(&mut self, name: &str, content: Vec<u8>) {
        let path = format!("{DIRECTORY}/{name}");
        self.values.insert(name.to_owned(), path.clone());
        self.staged.push((path, content));
    }

    /// Writes the files and secrets where commands read them.
    pub fn write(&self, directory: &Path) -> Result<(), Error> {
        for (path, content) in &self.staged {
            if Path::new(path).parent() != Some(Path::new(DIRECTORY)) {
                return Err(Error::Refused(format!("an input cannot be kept at `{path}`")));
            }
            make_ignored(directory, DIRECTORY)?;
            write_private(&directory.join(path), content)?;
        }
        Ok(())
    }
}

pub fn delete_secrets(declared: &[Input], directory: &Path) {
    for input in declared.iter().filter(|input| input.kind == Some(InputType::Secret)) {
        let _ = fs::remove_file(directory.join(DIRECTORY).join(&input.name));
    }
}

fn content(
    input: &Input,
    supplied: Option<&Supplied>,
    directory: &Path,
) -> Result<Option<Vec<u8>>, String> {
    let is_file = input.kind == Some(InputType::File);
    match (supplied, &input.default) {
        (Some(Supplied::Text(path)), _) if is_file => read(input, Path::new(path)).map(Some),
        (Some(Supplied::Text(text)), _) => Ok(Some(text.clone().into_bytes())),
        (Some(Supplied::ContentOf(path)), _) if is_file => read(input, path).map(Some),
        (Some(Supplied::ContentOf(path)), _) => {
            let source = dip_check::Source::decode(path, &read(input, path)?);
            let text = source
                .map_err(|error| format!("input `{}`: `{}` {error}", input.name, path.display()))?
                .text;
            Ok(Some(text.trim_end_matches(['\r', '\n']).into()))
        }
        (None, Some(path)) if is_file && !input.required => {
            read(input, &directory.join(path)).map(Some)
        }
        (None, _) => Ok(None),
    }
}

fn read(input: &Input, path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let problem =
        match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(length) if length as u64 <= MAX_BYTES => return Ok(bytes),
            Ok(_) => "is larger than the limit of 10 MiB".to_owned(),
            Err(error) => format!("cannot be read: {error}"),
        };
    Err(format!("input `{}`: `{}` {problem}", input.name, path.display()))
}
