//! Finds the commit that a repository's URL or path, and a ref, stand for.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use dip_exec::Environment;

use crate::disk;
use crate::error::{Error, Result};
use crate::git::{Git, ref_part};
use crate::repository::{Repository, prefix_of, top_of};

const CLONES: &str = ".tracker/clones";

/// A repository on this machine that worktrees can be made of.
pub struct Origin {
    /// Its work tree, or a directory in that.
    pub directory: PathBuf,
    repository: Repository,
    /// Of a clone, which two batches may share.
    lock: Option<File>,
}

impl Origin {
    /// A work tree is used where it is. Anything else is cloned below `home`, or fetched if it has been before.
    pub fn open(named: &str, home: &Path, environment: &Environment) -> Result<Self> {
        let git = Git::for_remotes(home, environment);
        let local = Path::new(named).canonicalize().ok();
        let is_bare = |path: &Path| path.join("HEAD").is_file() && path.join("objects").is_dir();
        match local {
            Some(directory) if directory.is_dir() && !is_bare(&directory) => {
                let repository = Repository::around(&git, &directory)?;
                Ok(Self { directory, repository, lock: None })
            }
            Some(path) => Self::cloned(&git, &path.to_string_lossy(), home),
            None if named.contains(':') => Self::cloned(&git, named, home),
            None => Err(Error::NoRepository(named.to_owned())),
        }
    }

    /// `None` is its default branch, or for a work tree the commit that is checked out.
    pub fn commit(&self, reference: Option<&str>) -> Result<String> {
        let (name, repository) = (reference.unwrap_or("HEAD"), &self.repository);
        let resolve = |name: &str| repository.resolve(&format!("{name}^{{commit}}"));
        let unknown = || Error::NoSuchRef(name.to_owned());
        if name.starts_with('-') {
            return Err(unknown());
        } else if self.lock.is_none() {
            let commit = resolve(name)?.ok_or_else(unknown)?;
            let inside = prefix_of(&self.directory).display();
            let found = repository.resolve(&format!("{commit}:{inside}"))?;
            return found
                .map(|_| commit)
                .ok_or_else(|| Error::NotCommitted(self.directory.clone()));
        }
        // The origin is asked first, as the clone's own branches do not follow it. It knows no short ids.
        let fetch = repository.git.call("fetch --quiet origin").arg(format!("{name}:"));
        let found = match fetch.run() {
            Ok(()) => resolve("FETCH_HEAD")?,
            Err(_) if name.bytes().all(|byte| byte.is_ascii_hexdigit()) => resolve(name)?,
            Err(error) => return Err(error),
        };
        found.ok_or_else(unknown)
    }

    fn cloned(git: &Git, url: &str, home: &Path) -> Result<Self> {
        let last = url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
        let last: String = ref_part(last.trim_end_matches(".git")).chars().take(40).collect();
        let name = format!("{last}-{}", &disk::digest(url)[..8]);
        let directory = disk::make_ignored(home, CLONES)?.join(name);
        let lock = disk::lock(&directory.with_extension("lock"))?;
        let is_new = top_of(&directory) != Some(&directory);
        if is_new {
            // Under another name until it is whole.
            let draft = directory.with_extension("draft");
            disk::remove(&draft)?;
            git.call("clone --quiet --no-checkout --template= --").arg(url).arg(&draft).run()?;
            fs::rename(&draft, &directory).map_err(Error::at("create", &directory))?;
        }
        let repository = Repository::at(git, &directory);
        if !is_new {
            repository.git.call("fetch --quiet origin").run()?;
        }
        Ok(Self { directory, repository, lock: Some(lock) })
    }
}
