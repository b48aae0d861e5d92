//! Gathers a workflow and what it needs from the disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use dip_syntax::quoted;

use super::path::{self, ROOT};
use super::{Bundle, Error, ListedFile, MAX_FILE_BYTES, MAX_FILES, Manifest};
use super::{check_size, ensure, failed, read_capped, references, sha256};
use crate::{inline, source};

pub enum PackOptions {
    /// Write the files that workflows name into those workflows. This gives version 1.
    Inline,
    /// Ship them as they are, with these other files and directories. This gives version 2.
    Assets(Vec<String>),
}

/// The root of the bundle is the directory of `entry`.
pub fn pack(entry: &Path, options: &PackOptions, cancel: &AtomicBool) -> Result<Bundle, Error> {
    let name = entry.file_name().and_then(|name| name.to_str()).filter(|it| path::is_workflow(it));
    let name = name.ok_or_else(|| Error::Invalid("only a .dip file can be packed".to_owned()))?;
    let (root, entry) = (Root(entry.with_file_name("")), format!("{ROOT}{name}"));
    let (version, includes) = match options {
        PackOptions::Inline => (1, &[][..]),
        PackOptions::Assets(includes) => (2, &includes[..]),
    };
    let mut pending = vec![entry.clone()];
    for include in includes {
        root.list(path::resolve(&entry, include)?, &mut pending)?;
    }

    let (mut files, mut total) = (BTreeMap::new(), 0);
    while let Some(file) = pending.pop() {
        if cancel.load(Ordering::Relaxed) {
            return Err(Error::Cancelled);
        } else if files.contains_key(&file) {
            continue;
        }
        let mut content = root.read(&file)?;
        if path::is_workflow(&file) {
            let mut summary = references::read(&file, &content)?;
            pending.extend(references::children(&file, &summary)?);
            if version == 2 {
                for asset in inline::paths(&summary) {
                    pending.push(beside(&file, asset)?);
                }
            } else if inline::paths(&summary).next().is_some() {
                let read = |asset: &str| {
                    let asset = beside(&file, asset)?;
                    references::text(&asset, &root.read(&asset)?)
                };
                inline::files(&mut summary, read)?;
                content = source::of(&summary)
                    .map_err(|why| Error::Invalid(why.to_string()))?
                    .into_bytes();
            }
        }
        total += content.len() as u64;
        check_size(&file, content.len() as u64, total)?;
        path::check(&file)?;
        files.insert(file, content);
    }
    let listed = |(path, content): (&String, &Vec<u8>)| ListedFile {
        path: path.clone(),
        sha256: sha256(content),
    };
    Bundle::checked(Manifest::new(entry, files.iter().map(listed).collect(), version)?, files)
}

/// A file that a workflow names must be in or below that workflow's own directory.
fn beside(workflow: &str, asset: &str) -> Result<String, Error> {
    let (path, directory) = (path::resolve(workflow, asset)?, path::resolve(workflow, ".")? + "/");
    let (workflow, asset) = (quoted(path::shown(workflow)), quoted(asset));
    ensure!(
        path.starts_with(&directory),
        "{workflow} names {asset}, which is outside its directory"
    );
    Ok(path)
}

struct Root(PathBuf);

impl Root {
    /// Where a path of the bundle is on the disk. No step of the way may be a link.
    fn locate(&self, file: &str) -> Result<(PathBuf, fs::FileType), Error> {
        let mut place = self.0.join(".");
        let mut metadata = fs::metadata(&place);
        for part in file.split('/').skip(1) {
            place = place.join(part).components().collect();
            metadata = fs::symlink_metadata(&place);
            let is_link = metadata.as_ref().is_ok_and(fs::Metadata::is_symlink);
            ensure!(!is_link, "{} is a symbolic link, which a bundle cannot hold", place.display());
        }
        let file_type = metadata.map_err(failed("read", &place))?.file_type();
        Ok((place, file_type))
    }

    fn read(&self, file: &str) -> Result<Vec<u8>, Error> {
        let (place, file_type) = self.locate(file)?;
        ensure!(file_type.is_file(), "{} is not a regular file", place.display());
        read_capped(&place, MAX_FILE_BYTES)
    }

    /// Adds the file, or every file below the directory.
    fn list(&self, path: String, files: &mut Vec<String>) -> Result<(), Error> {
        let (place, file_type) = self.locate(&path)?;
        if !file_type.is_dir() {
            ensure!(files.len() <= MAX_FILES, "there are more than 10,000 files to include");
            files.push(path);
            return Ok(());
        }
        for entry in fs::read_dir(&place).map_err(failed("read", &place))? {
            let name = entry.map_err(failed("read", &place))?.file_name();
            ensure!(
                name.to_str().is_some(),
                "the name of {} is not UTF-8",
                place.join(name).display()
            );
            self.list(format!("{path}/{}", name.display()), files)?;
        }
        Ok(())
    }
}
