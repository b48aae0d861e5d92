//! The files that a workflow's `*_file` and `prompt_include` fields name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dip_syntax::fields::Key;
use dip_syntax::value::Text;
use rustc_hash::FxHashMap;

use crate::db::{Db, File, reading};
use crate::files::directory_of;
use crate::{Files, ReadError, Source, normalize};

pub const MAX_INCLUDE_BYTES: usize = 4 << 20;

pub const DIRECTIVES: [Key; 6] = [
    Key::PromptPrefixFile,
    Key::PromptSuffixFile,
    Key::CommandFile,
    Key::PromptFile,
    Key::SystemPromptFile,
    Key::PromptInclude,
];

pub struct Included {
    pub source: Arc<Source>,
    pub text: Text,
}

/// By the path as written.
pub type Includes = FxHashMap<String, Result<Arc<Included>, IncludeError>>;

/// Ends a sentence that starts with the path.
#[derive(Clone, Debug, thiserror::Error)]
pub enum IncludeError {
    #[error("is an absolute path; write it relative to the workflow")]
    Absolute,
    #[error("is outside the workflow's directory")]
    Outside,
    #[error("is a symbolic link, which a workflow may not include")]
    Link,
    #[error(transparent)]
    Unreadable(#[from] ReadError),
}

#[salsa::tracked(no_eq)]
pub(crate) fn includes(db: &dyn Db, file: File) -> Includes {
    let summary = &reading(db, file).summary;
    let bodies = summary.nodes.iter().map(|node| &node.fields).chain([&summary.defaults]);
    let mut found = Includes::default();
    for written in bodies.flat_map(|body| DIRECTIVES.iter().filter_map(|&key| body.some(key))) {
        if !found.contains_key(written) {
            let inside = confined(db, directory_of(file.path(db)), Path::new(written));
            let content = inside.and_then(|file| included(db, file).clone());
            found.insert(written.to_owned(), content);
        }
    }
    found
}

/// The file at `written`, unless that leaves `directory` or is a symbolic link.
pub(crate) fn confined(
    db: &dyn Db,
    directory: &Path,
    written: &Path,
) -> Result<File, IncludeError> {
    confine(db.files(), directory, written).map(|path| db.file(&path))
}

/// The path of that file, for those who read it without the compiler.
pub fn confine(
    files: &dyn Files,
    directory: &Path,
    written: &Path,
) -> Result<PathBuf, IncludeError> {
    if written.has_root() {
        return Err(IncludeError::Absolute);
    }
    let path = normalize(&directory.join(written));
    let [base, parent] = [directory, directory_of(&path)].map(|it| files.real_path(&normalize(it)));
    if !parent.strip_prefix(base).is_ok_and(|rest| !rest.starts_with("..")) {
        return Err(IncludeError::Outside);
    }
    if path.file_name().is_some_and(|name| files.real_path(&path) != parent.join(name)) {
        return Err(IncludeError::Link);
    }
    Ok(path)
}

#[salsa::tracked(no_eq)]
fn included(db: &dyn Db, file: File) -> Result<Arc<Included>, IncludeError> {
    match file.content(db) {
        Ok(source) if source.text.len() <= MAX_INCLUDE_BYTES => {
            Ok(Arc::new(Included { source: source.clone(), text: Text::of_file(&source.text) }))
        }
        Ok(_) | Err(ReadError::TooLarge(_)) => Err(ReadError::TooLarge(MAX_INCLUDE_BYTES).into()),
        Err(error) => Err(error.clone().into()),
    }
}
