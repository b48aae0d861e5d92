//! Writes a bundle out as a directory, whole or not at all.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Bundle, Error, MAX_FILE_BYTES, Manifest, failed, manifest, read_capped, sha256};

impl Bundle {
    /// With `replace`, a bundle that was unpacked at `directory` is removed once this one stands in its place.
    pub fn unpack(
        &self,
        directory: &Path,
        replace: bool,
        cancel: &AtomicBool,
    ) -> Result<(), Error> {
        let directory = &directory.components().collect::<PathBuf>();
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        let refuse = |path: &Path, why| Err(Error::Invalid(format!("{} {why}", path.display())));
        let [staging, backup] = ["tmp", "bak"].map(|ending| directory.with_added_extension(ending));
        let is_replacing = exists(directory);
        if is_replacing && !replace {
            return refuse(directory, "already exists; --force replaces it");
        } else if directory.file_name().is_none() || (is_replacing && !directory.is_dir()) {
            return refuse(directory, "is not a directory that can be replaced");
        } else if let Some(taken) = [Some(&staging), is_replacing.then_some(&backup)]
            .into_iter()
            .flatten()
            .find(|it| exists(it))
        {
            return refuse(taken, "is in the way; move or remove it");
        }

        if is_replacing {
            ensure_replaceable(directory)?;
        }
        fs::create_dir_all(&staging).map_err(failed("create", &staging))?;
        let outcome = self.write_into(&staging, cancel).and_then(|()| match is_replacing {
            true => swap(&staging, directory, &backup),
            false => fs::rename(&staging, directory).map_err(failed("create", directory)),
        });
        if outcome.is_err() {
            let _ = fs::remove_dir_all(&staging);
        }
        outcome
    }

    fn write_into(&self, directory: &Path, cancel: &AtomicBool) -> Result<(), Error> {
        for (path, content) in self.entries() {
            let path = directory.join(path);
            let parent = path.parent().unwrap_or(directory);
            fs::create_dir_all(parent).map_err(failed("create", parent))?;
            fs::write(&path, content).map_err(failed("write", &path))?;
            if cancel.load(Ordering::Relaxed) {
                return Err(Error::Cancelled);
            }
        }
        Ok(())
    }
}

/// It is empty or an unpacked bundle, and holds no repository and no workflow that a bundle could not bring back.
fn ensure_replaceable(directory: &Path) -> Result<(), Error> {
    let refuse = |why: String| {
        Err(Error::Invalid(format!("{} is not replaced, as {why}", directory.display())))
    };
    let listed = read_capped(&directory.join(manifest::NAME), manifest::MAX_BYTES);
    let listed = listed.and_then(Manifest::read).ok().map(|manifest| manifest.files);
    let mut pending = vec![directory.to_owned()];
    while let Some(next) = pending.pop() {
        for entry in fs::read_dir(&next).map_err(failed("read", &next))? {
            let entry = entry.map_err(failed("read", &next))?;
            let path = entry.path();
            let Some(listed) = &listed else {
                return refuse("it is not an unpacked bundle".to_owned());
            };
            let is_unedited = || {
                let hash = read_capped(&path, MAX_FILE_BYTES).map(|content| sha256(&content));
                hash.is_ok_and(|hash| listed.iter().any(|file| file.sha256 == hash))
            };
            let is_workflow = path.extension().is_some_and(|it| it == "dip" || it == "dipx")
                || crate::dot::is_dot(&path);
            if entry.file_name() == ".git" {
                return refuse(format!("{} is a repository", next.display()));
            } else if entry.file_type().is_ok_and(|it| it.is_dir()) {
                pending.push(path);
            } else if is_workflow && !is_unedited() {
                return refuse(format!("{} was added or edited since", path.display()));
            }
        }
    }
    Ok(())
}

fn swap(new: &Path, directory: &Path, backup: &Path) -> Result<(), Error> {
    fs::rename(directory, backup).map_err(failed("replace", directory))?;
    if let Err(error) = fs::rename(new, directory) {
        fs::rename(backup, directory).map_err(failed("restore", backup))?;
        return Err(failed("replace", directory)(error));
    }
    fs::remove_dir_all(backup).map_err(failed("remove", backup))
}
