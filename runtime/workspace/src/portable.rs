//! A repository of one run's own, which can be made again on another machine.
//!
//! It is its *base*, the history that it started from, and the files of its `.git` that are not of that: refs, indexes,
//! a merge that is under way, and the run's own objects. Whoever moves the run carries those as plain files.

mod obstacles;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use dip_exec::{Environment, Reaper, Secrets};
use serde::{Deserialize, Serialize};

pub use self::obstacles::Obstacle;
use crate::disk;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::repository::{Repository, prefix_of};
use crate::rules::Rules;
use crate::snapshots::{MAIN, Missing, Moment};
use crate::worktrees::{self, Worktree, Worktrees};

/// At the top of `.git`: what is the base's, or belongs to a nested repository, or is no use elsewhere.
const NOT_CARRIED: [&str; 6] = ["objects", "index", "modules", "lfs", "FETCH_HEAD", "gc.pid"];

pub struct PortableRepository(Repository);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Base {
    pub commit: String,
    pub branch: Option<String>,
    /// From the top of the work tree to the directory that the run was started in.
    pub prefix: PathBuf,
    /// A commit on top of `commit`, with the files that were uncommitted.
    uncommitted: Option<String>,
    /// The commits whose parents a shallow clone lacks, as git lists them.
    shallow: String,
}

impl Base {
    /// Of the repository that `git` works in, at `reference` or else as its files are now. Gives its objects as a pack.
    pub fn pack(
        git: &Git,
        directory: &Path,
        reference: Option<&str>,
        secrets: Secrets,
    ) -> Result<(Self, Vec<u8>)> {
        let repository = Repository::around(git, directory)?;
        let (git, named) = (&repository.git, reference.unwrap_or("HEAD"));
        let found = git.call("rev-parse --verify --quiet --end-of-options");
        let commit = found.arg(format!("{named}^{{commit}}")).answer()?;
        let commit = commit.ok_or_else(|| match reference {
            Some(it) => Error::NoSuchRef(it.to_owned()),
            None => Error::NoCommit(directory.into()),
        })?;
        let name = git.call("rev-parse --verify --symbolic-full-name --end-of-options");
        let name = name.arg(named).text().unwrap_or_default();
        let mut base = Self {
            commit,
            branch: name.strip_prefix("refs/heads/").map(str::to_owned),
            prefix: prefix_of(directory).to_owned(),
            uncommitted: None,
            shallow: fs::read_to_string(repository.common.join("shallow")).unwrap_or_default(),
        };
        obstacles::check_commit(&repository, &base.commit)?;
        if reference.is_none() {
            let scratch =
                tempfile::tempdir().map_err(Error::at("write in", &std::env::temp_dir()))?;
            let (store, rules) = (scratch.path().to_owned(), Rules { secrets, ..Rules::default() });
            obstacles::check_uncommitted(&repository, &rules)?;
            let worktrees = Worktrees { git: git.clone(), rules, scratch: store.clone(), store };
            base.uncommitted =
                worktrees.uncommitted(&repository, Path::new(""), None, "Uncommitted")?;
            base.uncommitted.iter().try_for_each(|it| obstacles::check_commit(&repository, it))?;
        }
        let packing = git.call("pack-objects --quiet --revs --delta-base-offset --stdout");
        let pack = packing.input(format!("{}\n", base.files())).bytes()?;
        Ok((base, pack))
    }

    fn files(&self) -> &str {
        self.uncommitted.as_ref().unwrap_or(&self.commit)
    }
}

impl PortableRepository {
    /// Makes one at `root` of what [`Base::pack`] gave.
    pub fn unpack(git: &Git, root: &Path, base: &Base, pack: File) -> Result<Self> {
        let made = Self::init(git, root, base.commit.len() == 64)?;
        if !base.shallow.is_empty() {
            disk::write_private(&made.data().join("shallow"), base.shallow.as_bytes())?;
        }
        made.0.git.call("index-pack --stdin").reading(pack).run()?;
        made.check_out(base).map(|()| made)
    }

    /// Makes one at `root` of a remote's `reference`, or of the `base` that this has given before.
    pub fn fetch(
        environment: &Environment,
        root: &Path,
        url: &str,
        reference: Option<&str>,
        base: Option<Base>,
    ) -> Result<(Self, Base)> {
        let made = Self::init(&Git::new(root, environment, Reaper::default()), root, false)?;
        let git = &made.0.git;
        git.call("remote add -- origin").arg(url).run()?;
        let wanted = base.as_ref().map(|base| &*base.commit).or(reference).unwrap_or("HEAD");
        let remote = Git::for_remotes(root, environment);
        remote
            .call("-c fetch.unpackLimit=1 fetch --quiet --no-tags -- origin")
            .arg(wanted)
            .run()?;
        let base = match base {
            Some(base) => base,
            None => {
                let commit = git.call("rev-parse --verify FETCH_HEAD^{commit}").text()?;
                obstacles::check_commit(&made.0, &commit)?;
                let is_branch = |name: &&str| {
                    made.0
                        .resolve(&format!("refs/remotes/origin/{name}"))
                        .is_ok_and(|it| it.is_some())
                };
                let branch = reference.filter(is_branch).map(str::to_owned);
                Base { commit, branch, ..Base::default() }
            }
        };
        made.check_out(&base).map(|()| (made, base))
    }

    /// Has the files of its base, whatever the run does in its worktrees.
    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// Its `.git`.
    pub fn data(&self) -> &Path {
        &self.0.common
    }

    /// The files to carry that can change or go, by their paths in [`Self::data`].
    pub fn state(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let is_carried = |name: &Path| {
            let is_nested =
                name.starts_with("worktrees") && name.iter().nth(2) == Some("modules".as_ref());
            !NOT_CARRIED.iter().any(|it| name == Path::new(it))
                && name.extension().is_none_or(|extension| extension != "lock")
                && !is_nested
        };
        list(self.data(), Path::new(""), &is_carried, &mut files);
        files
    }

    /// The files to carry that never change. Those that the [state](Self::state) refers to were there before it.
    pub fn objects(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let is_settled = |name: &Path| !name.iter().any(|it| it.to_string_lossy().contains("tmp"));
        list(self.data(), Path::new("objects"), &is_settled, &mut files);
        files.retain(|name| {
            let has = |extension| self.data().join(name).with_extension(extension).exists();
            let is_packed = name.extension().is_some_and(|it| it == "pack" || it == "idx");
            loose_id(name).is_some() || (is_packed && has("idx") && !has("keep"))
        });
        files
    }

    /// Whether an object in one of these [files](Self::objects) holds a secret.
    pub fn holds_secret(&self, objects: &[PathBuf], secrets: &Secrets) -> Result<bool> {
        let mut ids: Vec<_> = objects.iter().filter_map(|name| loose_id(name)).collect();
        for name in objects.iter().filter(|name| name.extension().is_some_and(|it| it == "pack")) {
            let path = self.data().join(name).with_extension("idx");
            let index = File::open(&path).map_err(Error::at("read", &path))?;
            let listing = self.0.git.call("show-index").reading(index).text()?;
            ids.extend(listing.lines().filter_map(|line| Some(line.split(' ').nth(1)?.to_owned())));
        }
        let contents = self.0.git.call("cat-file --batch --buffer").input(ids.join("\n"));
        Ok(!ids.is_empty() && secrets.appear_in(&contents.bytes()?))
    }

    /// Once the carried files are in place, makes the run's `own` worktree again, and those in it. Gives what they lack.
    pub fn reinstate(&self, moment: &mut Moment, own: &Worktree) -> Result<Vec<Missing>> {
        let tail = Path::new(worktrees::WORKTREES).join(own.name());
        let placed = |record: PathBuf| {
            let data = worktrees::pointed_at(&record)?;
            let former = data.ancestors().filter(|around| around.ends_with(&tail)).last()?;
            let inside = data.parent()?.strip_prefix(former).ok()?;
            inside.iter().all(|part| part != "..").then(|| (inside.to_owned(), record))
        };
        let records = fs::read_dir(self.data().join("worktrees")).into_iter().flatten().flatten();
        let mut records: Vec<_> = records.filter_map(|entry| placed(entry.path())).collect();
        records.sort();
        let mut missing = Vec::new();
        for (inside, record) in records {
            let root: PathBuf = own.root.join(&inside).components().collect();
            let place = inside.file_name().and_then(|name| name.to_str()).unwrap_or(MAIN);
            worktrees::hide(&root)?;
            disk::make_directory(&root)?;
            worktrees::link(&record, &root.join(".git"))?;
            let lacks = moment.refill(place, &Repository::at(&self.0.git, &root))?;
            missing
                .extend(lacks.into_iter().map(|it| Missing { path: inside.join(it.path), ..it }));
        }
        Ok(missing)
    }

    /// Commits whatever the worktree holds, and makes its branch one of the repository around `directory`, where it
    /// replaces only an earlier copy that nobody has added to. `store` is its run's. Gives the commit.
    pub fn hand_over(&self, worktree: &Worktree, store: &Path, directory: &Path) -> Result<String> {
        let (git, scratch) = (self.0.git.clone(), store.join("scratch"));
        let target = Repository::around(&git, directory)?;
        let worktrees =
            Worktrees { git, rules: Rules::default(), store: store.to_owned(), scratch };
        worktrees.seal(worktree)?;
        let branch = format!("refs/heads/{}", worktree.branch);
        let copy = format!("refs/tracker/pulled/{}", worktree.branch);
        let force = if target.resolve(&branch)? == target.resolve(&copy)? { "+" } else { "" };
        let fetch = target
            .git
            .call("fetch --quiet --no-tags --no-write-fetch-head --atomic --update-shallow --");
        let wanted = [format!("{force}{branch}:{branch}"), format!("+{branch}:{copy}")];
        match fetch.arg(&self.0.root).args(wanted).answer()? {
            Some(_) => target.git.call("rev-parse").arg(branch).text(),
            None => Err(Error::Diverged(worktree.branch.clone())),
        }
    }

    fn init(git: &Git, root: &Path, has_long_ids: bool) -> Result<Self> {
        disk::make_directory(root)?;
        // A table of refs is binary, and could not be carried a ref at a time.
        let git = git.at(root);
        let init = git.call("-c init.defaultRefFormat=files init --quiet --template=");
        init.arg(if has_long_ids { "--object-format=sha256" } else { "--object-format=sha1" })
            .run()?;
        Ok(Self(Repository::at(&git, root)))
    }

    fn check_out(&self, base: &Base) -> Result<()> {
        let git = &self.0.git;
        // Git leaves a kept pack out of its repacking, so the base never gets among the run's own objects.
        for pack in self.objects().iter().filter(|it| it.extension().is_some_and(|it| it == "pack"))
        {
            disk::write_private(&self.data().join(pack).with_extension("keep"), b"")?;
        }
        let mut update = "update-ref --no-deref HEAD";
        if let Some(branch) = &base.branch {
            git.call("symbolic-ref HEAD").arg(format!("refs/heads/{branch}")).run()?;
            update = "update-ref HEAD";
        }
        git.call(update).arg(&base.commit).run()?;
        git.call("read-tree --reset -u").arg(base.files()).run()?;
        if base.uncommitted.is_some() {
            git.call("reset --quiet").run()?;
        }
        disk::make_directory(&self.0.root.join(&base.prefix))
    }
}

/// Adds the plain files under `root/name` that are wanted, as is every directory on the way to them.
fn list(root: &Path, name: &Path, is_wanted: &impl Fn(&Path) -> bool, files: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(root.join(name)).into_iter().flatten().flatten() {
        let name = name.join(entry.file_name());
        match entry.file_type().ok().filter(|_| is_wanted(&name)) {
            Some(kind) if kind.is_dir() => list(root, &name, is_wanted, files),
            Some(kind) if kind.is_file() => files.push(name),
            _ => {}
        }
    }
}

fn loose_id(name: &Path) -> Option<String> {
    let id = name.strip_prefix("objects").ok()?.to_str()?.replace('/', "");
    id.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(id)
}
