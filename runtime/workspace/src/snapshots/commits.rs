//! Keeps the commits that a run makes, which a later reset, rebase or collection may take from the repository.

use std::fs;
use std::path::{Path, PathBuf};

use dip_exec::Secrets;

use super::OBJECTS;
use crate::disk;
use crate::error::{Error, Result};
use crate::repository::Repository;

/// More than this is someone else's history that the run has checked out, and is only borrowed.
const MOST_BYTES: u64 = 200 << 20;

/// Packs what `head` has beyond the `earlier` commits and whatever is published, unless a secret is in it.
pub fn keep(
    repository: &Repository,
    head: &str,
    earlier: &[String],
    secrets: &Secrets,
    store: &Path,
) -> Result<()> {
    let git = &repository.git;
    let list = "rev-list --objects --no-object-names --ignore-missing --missing=allow-any --filter=blob:limit=10m";
    let ids = git.call(list).args([head, "--not", "--remotes"]).args(earlier).bytes()?;
    if ids.is_empty() {
        return Ok(());
    }
    let sizes = git.call("cat-file --batch-check=%(objectsize)").input(&*ids).text()?;
    if sizes.lines().filter_map(|size| size.parse::<u64>().ok()).sum::<u64>() > MOST_BYTES
        || secrets.appear_in(&git.call("cat-file --batch --buffer").input(&*ids).bytes()?)
    {
        return Ok(());
    }
    let pack = git.call("pack-objects --quiet --stdout").input(ids).bytes()?;
    disk::write_private(&shelf(store).join(format!("{head}.pack")), &pack)
}

/// Gives the repository back whatever it lacks of them.
pub fn give_back(repository: &Repository, store: &Path) -> Result<()> {
    for entry in fs::read_dir(shelf(store)).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == "pack") {
            let pack = fs::read(&path).map_err(Error::at("read", &path))?;
            repository.git.call("unpack-objects -q").input(pack).run()?;
        }
    }
    Ok(())
}

fn shelf(store: &Path) -> PathBuf {
    store.join(OBJECTS).join("commits")
}
