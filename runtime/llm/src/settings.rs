//! Keys, addresses and switches, and where each came from.

pub mod dotenv;
mod endpoint;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

pub use endpoint::Endpoint;

use crate::{Catalog, Client, Error, Provider};

const PREFIXES: [&str; 2] = ["DIP_", "TRACKER_"];

/// A shorter key is a placeholder such as `none`, and hiding it would garble ordinary text.
const SHORTEST_SECRET: usize = 8;

/// Variables in layers; the first layer that has one wins. Collect pairs into it to get settings
/// that read nothing from the machine.
#[derive(Clone, Default)]
pub struct Settings {
    layers: Vec<Layer>,
    warnings: Vec<String>,
}

#[derive(Clone)]
struct Layer {
    origin: Origin,
    values: HashMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Flag,
    Environment,
    /// The working directory's `.env`, which a cloned repository or an agent may have written.
    Project(PathBuf),
    User(PathBuf),
}

#[derive(Clone, Copy)]
struct Found<'a> {
    name: &'a str,
    value: &'a str,
    origin: &'a Origin,
}

impl Settings {
    /// The process environment, then `directory/.env`, then the user's files.
    pub fn load(directory: &Path) -> Self {
        Self::of_process().with_project(directory).with_user_files()
    }

    pub fn of_process() -> Self {
        let variables = std::env::vars_os();
        variables
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect()
    }

    /// Adds `directory/.env`, below what is set already.
    pub fn with_project(mut self, directory: &Path) -> Self {
        self.read(Origin::Project(directory.join(".env")));
        self
    }

    /// Adds the user's files, below what is set already.
    pub fn with_user_files(mut self) -> Self {
        if let Some(home) = self.config_home() {
            for tool in ["dip", "tracker"] {
                self.read(Origin::User(home.join(tool).join(".env")));
            }
        }
        self
    }

    /// Sets a variable above every other source, as `--gateway-url` does `DIP_GATEWAY_URL`.
    pub fn with_flag(mut self, name: &str, value: &str) -> Self {
        self.layers.insert(0, Layer::new(Origin::Flag, [(name, value)]));
        self
    }

    pub fn client(&self, catalog: Catalog) -> Client {
        Client::new(self.clone(), catalog)
    }

    /// Whether a provider, as a workflow names it, can be called. The error says what to set.
    pub fn check(&self, provider: &str) -> Result<(), Error> {
        self.endpoint(provider.parse()?).map(drop)
    }

    /// The switches, such as `DIP_PASS_ENV`, that the user's files set and nothing overrides, in
    /// the `DIP_` spelling. They can weaken a protection, so a working directory has none.
    pub fn stored_switches(&self) -> BTreeMap<String, String> {
        let names = self.layers.iter().flat_map(|layer| layer.values.keys());
        let switches =
            names.filter(|name| !is_for_providers(name)).filter_map(|name| unprefixed(name));
        let stored = |switch| {
            let [ours, theirs] = PREFIXES.map(|prefix| format!("{prefix}{switch}"));
            let winner = self.all(&[&ours, &theirs]).next()?;
            matches!(winner.origin, Origin::User(_)).then(|| (ours, winner.value.to_owned()))
        };
        switches.filter_map(stored).collect()
    }

    /// Where the value that wins was set.
    pub fn origin(&self, name: &str) -> Option<&Origin> {
        self.all(&[name]).next().map(|found| found.origin)
    }

    /// Every provider key in any layer, in use or not, longest first.
    pub fn secrets(&self) -> Vec<String> {
        let keys = Provider::ALL.into_iter().flat_map(|each| self.all(each.key_variables()));
        let mut secrets: Vec<_> = keys.map(|found| found.value.to_owned()).collect();
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        secrets.dedup();
        secrets
    }

    pub fn redact(&self, text: &str) -> String {
        self.secrets().iter().fold(text.to_owned(), |text, key| text.replace(key, "[redacted]"))
    }

    /// What could not be read or was ignored. A `.env` often belongs to another program, so none
    /// of this stops a run.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The files that hold a key.
    pub fn key_files(&self) -> Vec<&Path> {
        let keys = Provider::ALL.map(Provider::key_variables).concat();
        let mut files: Vec<_> = self.all(&keys).filter_map(|key| key.origin.path()).collect();
        files.dedup();
        files
    }

    /// Where `dip setup` stores keys. `None` if the user has no home.
    pub fn user_file(&self) -> Option<PathBuf> {
        Some(self.config_home()?.join("dip").join(".env"))
    }

    fn config_home(&self) -> Option<PathBuf> {
        let directory = |name| {
            let found = self.all(&[name]).find(|found| found.origin.path().is_none())?;
            Some(PathBuf::from(found.value)).filter(|path| path.is_absolute())
        };
        directory("XDG_CONFIG_HOME").or_else(|| Some(directory("HOME")?.join(".config")))
    }

    fn read(&mut self, origin: Origin) {
        // A directory named `.env` is usually a Python environment.
        let Some(path) = origin.path().filter(|path| path.is_file()) else { return };
        let text = match dotenv::read(path) {
            Ok(text) => text,
            Err(error) => return self.warnings.push(format!("cannot read {origin}: {error}")),
        };
        let mut values = Vec::new();
        for entry in dotenv::entries(&text).filter(|entry| is_ours(entry.name)) {
            let problem = match entry.value {
                Ok(_) if origin.is_project() && !is_for_providers(entry.name) => {
                    "only keys and addresses are read from a working directory"
                }
                Ok(value) => {
                    values.push((entry.name, value));
                    continue;
                }
                Err(problem) => problem,
            };
            let (line, name) = (entry.line, entry.name);
            self.warnings.push(format!("{origin}:{line}: {name} is ignored: {problem}"));
        }
        self.layers.push(Layer::new(origin, values));
    }

    /// Every value of any of the names, the one that wins first.
    fn all<'a>(&'a self, names: &[impl AsRef<str>]) -> std::vec::IntoIter<Found<'a>> {
        let in_layer = |Layer { origin, values }: &'a Layer| {
            let pairs = names.iter().filter_map(|name| values.get_key_value(name.as_ref()));
            pairs.map(move |(name, value)| Found { name, value, origin })
        };
        self.layers.iter().flat_map(in_layer).collect::<Vec<_>>().into_iter()
    }
}

fn is_ours(name: &str) -> bool {
    unprefixed(name).is_some() || is_for_providers(name)
}

fn unprefixed(name: &str) -> Option<&str> {
    PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix))
}

fn is_for_providers(name: &str) -> bool {
    let of_provider =
        |each: &Provider| each.url_variable() == name || each.key_variables().contains(&name);
    Provider::ALL.iter().any(of_provider)
        || endpoint::GATEWAY_URL.contains(&name)
        || endpoint::GATEWAY_KIND.contains(&name)
}

/// `docker --env-file` and the like pass quotes through, and editors add a byte order mark.
fn bare(value: &str) -> String {
    value.trim_start_matches('\u{feff}').trim().trim_matches(['"', '\'']).to_owned()
}

impl Layer {
    /// A blank value counts as unset.
    fn new(
        origin: Origin,
        pairs: impl IntoIterator<Item = (impl Into<String>, impl AsRef<str>)>,
    ) -> Self {
        let pairs = pairs.into_iter().map(|(name, value)| (name.into(), bare(value.as_ref())));
        Self { origin, values: pairs.filter(|(_, value)| !value.is_empty()).collect() }
    }
}

impl<N: Into<String>, V: AsRef<str>> FromIterator<(N, V)> for Settings {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(environment: I) -> Self {
        Self { layers: vec![Layer::new(Origin::Environment, environment)], warnings: Vec::new() }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.layers.iter().map(|layer| &layer.origin)).finish()
    }
}

impl Origin {
    fn is_project(&self) -> bool {
        matches!(self, Self::Project(_))
    }

    fn path(&self) -> Option<&Path> {
        match self {
            Self::Project(path) | Self::User(path) => Some(path),
            Self::Flag | Self::Environment => None,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag => f.write_str("the command line"),
            Self::Environment => f.write_str("the environment"),
            Self::Project(path) | Self::User(path) => path.display().fmt(f),
        }
    }
}
