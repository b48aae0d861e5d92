//! `dip.toml`: rule levels, excluded paths, extra models, and what snapshots keep.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dip_models::{Catalog, ModelEntry};
use dip_syntax::{quoted, text_range};
use globset::{Glob, GlobSet, GlobSetBuilder};
use serde::Deserialize;
use toml::Spanned;

use crate::db::{Db, File};
use crate::files::directory_of;
use crate::rules::{self, Stage};
use crate::{Diagnostic, ReadError, Source, normalize};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The file that these come from.
    pub source: Option<Arc<Source>>,
    pub levels: BTreeMap<&'static str, Level>,
    /// Valid patterns of what a run's snapshots hold whatever its size.
    pub keep: Vec<String>,
    exclude: GlobSet,
    catalog: Option<Catalog>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Allow,
    Hint,
    Warning,
    Error,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    exclude: Vec<Spanned<String>>,
    #[serde(default)]
    keep: Vec<Spanned<String>>,
    #[serde(default)]
    rules: BTreeMap<Spanned<String>, Level>,
    #[serde(default)]
    models: Vec<ModelEntry>,
}

/// Read first and alone, so that a newer file is refused for its version and not for a new key.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

impl Settings {
    pub const FILE_NAME: &str = "dip.toml";
    pub const VERSION: u32 = 1;

    /// The built-in models, with the user's own.
    pub fn catalog(&self) -> &Catalog {
        self.catalog.as_ref().unwrap_or_else(|| Catalog::builtin())
    }

    /// Whether `exclude` matches the file or a directory above it. `root` is the current directory.
    pub fn excludes(&self, root: &Path, path: &Path) -> bool {
        let Some(source) = &self.source else { return false };
        let [base, path] = [directory_of(&source.path), path].map(|it| normalize(&root.join(it)));
        let inside = path.strip_prefix(base).unwrap_or(Path::new(""));
        inside.ancestors().any(|part| part != Path::new("") && self.exclude.is_match(part))
    }

    fn parse(source: &Arc<Source>) -> Result<Self, Box<Diagnostic>> {
        let fault =
            |range, message| Box::new(rules::unreadable(source, text_range(range), message));
        let malformed = |error: toml::de::Error| {
            fault(error.span().unwrap_or_default(), error.message().trim().to_owned())
        };
        let Versioned { version } = toml::from_str(&source.text).map_err(malformed)?;
        if let Some(version) = version.filter(|version| *version.get_ref() != Self::VERSION) {
            let message = format!("this release reads only version {} of dip.toml", Self::VERSION);
            return Err(fault(version.span(), message));
        }
        let written: Written = toml::from_str(&source.text).map_err(malformed)?;

        let mut levels = BTreeMap::new();
        for (code, level) in written.rules {
            let rule = rules::find(code.get_ref()).ok_or_else(|| {
                fault(code.span(), format!("no rule is named {}", quoted(code.get_ref())))
            })?;
            if rule.stage == Stage::Structure && level != Level::Error {
                let message = format!("{} stops a run, so it cannot be lowered", rule.code);
                return Err(fault(code.span(), message));
            }
            levels.insert(rule.code, level);
        }
        let mut exclude = GlobSetBuilder::new();
        for pattern in &written.exclude {
            let glob = Glob::new(pattern.get_ref().trim_start_matches("./").trim_end_matches('/'));
            exclude.add(glob.map_err(|error| fault(pattern.span(), error.to_string()))?);
        }
        for pattern in &written.keep {
            Glob::new(pattern.get_ref())
                .map_err(|error| fault(pattern.span(), error.to_string()))?;
        }
        let settings = Self {
            keep: written.keep.into_iter().map(Spanned::into_inner).collect(),
            source: Some(source.clone()),
            levels,
            exclude: exclude.build().map_err(|error| fault(0..0, error.to_string()))?,
            catalog: None,
        };
        Ok(settings.with_models(&written.models))
    }

    fn with_models(mut self, models: &[ModelEntry]) -> Self {
        if !models.is_empty() {
            self.catalog = Some(self.catalog().with(models));
        }
        self
    }
}

type Found = Result<Arc<Settings>, Box<Diagnostic>>;

/// The settings that govern `workflow`.
pub(crate) fn of(db: &dyn Db, workflow: File) -> &Found {
    let root = db.files().root().unwrap_or(Path::new(""));
    let directory = normalize(&root.join(directory_of(workflow.path(db))));
    // Spelt as the workflow is, so that an editor's buffer for it is found.
    let spell = |path: PathBuf| match path.strip_prefix(root) {
        Ok(inside) if workflow.path(db).is_relative() => inside.to_owned(),
        _ => path,
    };
    let mut candidates =
        directory.ancestors().map(|above| db.file(&spell(above.join(Settings::FILE_NAME))));
    match candidates.find(|file| *file.content(db) != Err(ReadError::NotFound)) {
        Some(file) => read(db, file),
        None => defaults(db),
    }
}

#[salsa::tracked(no_eq)]
fn read(db: &dyn Db, file: File) -> Found {
    let source =
        file.content(db).as_ref().map_err(|error| rules::not_read(file.path(db), error))?;
    let settings = Settings::parse(source)?;
    Ok(Arc::new(settings.with_models(db.extra_models())))
}

#[salsa::tracked(no_eq)]
fn defaults(db: &dyn Db) -> Found {
    Ok(Arc::new(Settings::default().with_models(db.extra_models())))
}
