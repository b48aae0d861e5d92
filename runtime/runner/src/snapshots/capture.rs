//! Saves a directory as a git tree, through a copy of the user's index.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::Path;

use super::{Files, OBJECTS};
use crate::RunContext;

const MAX_FILE_BYTES: u64 = 10 << 20;
const MAX_BYTES: u64 = 200 << 20;
const MAX_FILES: usize = 10_000;

pub async fn files(context: &RunContext, directory: &Path) -> Result<Files, String> {
    if context.manifest.options.no_snapshots {
        return Err("the run was given `--no-snapshots`".to_owned());
    } else if !directory.ancestors().any(|around| around.join(".git").exists()) {
        return Err("it was not in a git work tree".to_owned());
    }
    let (git, run) = (context.git(directory), &context.stored_at);
    let asked =
        ["rev-parse", "--git-path", "index", "--git-path", "objects", "--revs-only", "HEAD"];
    let answer = git.run(asked).await?;
    let mut lines = answer.lines();
    let [index, objects] = [(); 2].map(|()| directory.join(lines.next().unwrap_or_default()));
    let head = lines.next().map(str::to_owned);

    let no_room = |error: io::Error| format!("there was nowhere to save them: {error}");
    let scratch = tempfile::tempdir_in(run).map_err(no_room)?;
    let draft = scratch.path().join("index");
    copy_index(&index, &draft).map_err(no_room)?;
    fs::create_dir_all(run.join(OBJECTS)).map_err(no_room)?;
    let git = git.with("GIT_INDEX_FILE", draft).with("GIT_OBJECT_DIRECTORY", run.join(OBJECTS));
    let git = git.borrowing_from(&objects);

    let changed = "ls-files -z --modified --others --exclude-standard -x .tracker -x .env";
    let changed = git.run(changed.split(' ')).await?;
    let (kept, left_out) = sift(directory, &changed)?;
    if !kept.is_empty() {
        let update = "update-index --no-split-index --add --remove --replace -z --stdin";
        git.feed(update.split(' '), listing(&kept, run).map_err(no_room)?.into()).await?;
    }
    Ok(Files { head, tree: git.run(["write-tree"]).await?, left_out })
}

/// The copy keeps the time, by which git knows the entries that it must not trust.
fn copy_index(index: &Path, copy: &Path) -> io::Result<()> {
    let Ok(mut index) = File::open(index) else { return Ok(()) };
    let mut copy = File::create(copy)?;
    io::copy(&mut index, &mut copy)?;
    copy.set_modified(index.metadata()?.modified()?)
}

type LeftOut = Vec<(String, String)>;

/// The changed paths to save, and those that cannot be.
fn sift<'c>(directory: &Path, changed: &'c str) -> Result<(Vec<&'c str>, LeftOut), String> {
    let (mut kept, mut left_out, mut bytes) = (Vec::new(), Vec::new(), 0);
    for path in changed.split_terminator('\0') {
        let full = directory.join(path);
        let why = match full.symlink_metadata() {
            Ok(it) if it.is_dir() && full.join(".git").exists() => "it is a repository of its own",
            Ok(it) if it.is_dir() => continue,
            Ok(it) if it.len() > MAX_FILE_BYTES => "it was larger than 10 MiB",
            Ok(it) if it.is_file() && File::open(&full).is_err() => "it could not be read",
            Err(_) if path.contains(char::REPLACEMENT_CHARACTER) => "its name is not UTF-8",
            found => {
                bytes += found.map_or(0, |it| it.len());
                kept.push(path);
                if kept.len() > MAX_FILES || bytes > MAX_BYTES {
                    return Err("more than 10,000 files or 200 MiB were uncommitted".to_owned());
                }
                continue;
            }
        };
        left_out.push((path.to_owned(), why.to_owned()));
    }
    Ok((kept, left_out))
}

fn listing(paths: &[&str], scratch: &Path) -> io::Result<File> {
    let mut file = tempfile::tempfile_in(scratch)?;
    file.write_all((paths.join("\0") + "\0").as_bytes())?;
    file.rewind()?;
    Ok(file)
}
