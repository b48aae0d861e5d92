//! Turns the changes to a run's files into entries of its log, and entries back into files.
//!
//! `run/` is the run's directory in a store of runs, with its journal and snapshots. `git/` is its repository's `.git`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use dip_exec::Secrets;
use dip_workspace::{Paused, PortableRepository};

use crate::bucket::{Bucket, PACK_BYTES};
use crate::log::{Entry, Write};

pub const RUN: &str = "run/";
pub const GIT: &str = "git/";
pub const JOURNAL: &str = "run/journal";
pub const BASE: &str = "base.json";

const GROWING: [&str; 3] = ["journal", "snapshots.jsonl", "contents"];
const OTHERS: [&str; 3] = ["manifest.json", "workspace.json", BASE];
const FOLDERS: [&str; 2] = ["worktrees", "objects/large"];
/// Up to this much more goes in the entry too, which makes an ordinary step one request.
const INLINE_BYTES: usize = 256 << 10;

/// Knows what the log has of each file.
#[derive(Default)]
pub struct Tracker(HashMap<String, Stamp>);

/// The length, the inode, and the time of the last change.
#[derive(Clone, Copy, PartialEq)]
struct Stamp(u64, u64, i64, i64);

/// An entry in the making.
struct Draft<'b> {
    bucket: &'b Bucket,
    entry: Entry,
    /// The pack in the making, and the writes that refer to it.
    pack: (Vec<u8>, Vec<Write>),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the run has put one of its secrets into git, and a fleet stores no secret; \
     keep that file out of git, as with `.gitignore`"
)]
pub struct SecretInGit;

impl Tracker {
    /// Takes a snapshot after the record `seq`, and gives all that has changed. Its packs are in the store by then.
    pub async fn changes(
        &mut self,
        bucket: &Bucket,
        (run, repository): (&Path, &PortableRepository),
        mut workspace: Paused<'_>,
        (seq, secrets): (u64, &Secrets),
    ) -> Result<Entry> {
        let mut draft = Draft { bucket, entry: Entry::default(), pack: Default::default() };
        let mut present = BTreeSet::new();
        // Commands may be running. In this order, refs are no newer than the files, and objects no older than either.
        for (path, file) in named(GIT, repository.data(), repository.state()) {
            if let Some((_, mut content)) = self.unread(&path, &file)? {
                let mut bytes = Vec::new();
                content.read_to_end(&mut bytes)?;
                // Such as a token in a remote's address. The log keeps the version from before.
                if !secrets.appear_in(&bytes) {
                    draft.add(&path, 0, &bytes[..]).await?;
                }
            }
            present.insert(path);
        }
        workspace
            .snapshot(seq)
            .map_err(|why| anyhow!("the run's files were not saved, as {why}"))?;
        let mut objects = repository.objects();
        objects.retain(|name| !self.0.contains_key(&format!("{GIT}{}", name.display())));
        ensure!(objects.is_empty() || !repository.holds_secret(&objects, secrets)?, SecretInGit);

        let inside = |folder: &'static str| {
            let entries = fs::read_dir(run.join(folder)).into_iter().flatten().flatten();
            entries.map(move |entry| Path::new(folder).join(entry.file_name()))
        };
        let own = GROWING.iter().chain(&OTHERS).map(PathBuf::from);
        let own = named(RUN, run, own.chain(FOLDERS.into_iter().flat_map(inside)).collect());
        for (path, file) in named(GIT, repository.data(), objects).chain(own) {
            if let Some((at, content)) = self.unread(&path, &file)? {
                draft.add(&path, at, content).await?;
            }
            present.insert(path);
        }
        let is_gone = |path: &String| !present.contains(path) && !path.starts_with("git/objects/");
        for (path, _) in self.0.extract_if(|path, _| is_gone(path)) {
            draft.entry.writes.push(Write { path, at: 0, bytes: None, pack: None });
        }
        draft.finish().await
    }

    /// Writes the files of one `area` as the entries leave them, those that are wanted, and takes note of them.
    pub async fn restore(
        &mut self,
        bucket: &Bucket,
        entries: &[Entry],
        (area, root): (&str, &Path),
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let mut files = BTreeMap::<&str, Vec<(&Entry, &Write)>>::new();
        for (entry, write) in
            entries.iter().flat_map(|it| it.writes.iter().map(move |one| (it, one)))
        {
            if let Some(name) = write.path.strip_prefix(area).filter(|name| is_wanted(name)) {
                let writes = files.entry(name).or_default();
                writes.truncate(if write.at == 0 { 0 } else { writes.len() });
                writes.push((entry, write));
            }
        }
        let mut by_pack = BTreeMap::<&str, Vec<_>>::new();
        for (name, writes) in &files {
            let is_inside =
                Path::new(name).components().all(|it| matches!(it, Component::Normal(_)));
            ensure!(is_inside, "the run's log is damaged: it names the file `{name}`");
            let path = root.join(name);
            let _ = fs::remove_file(&path);
            for (entry, write) in writes.iter().filter(|(_, write)| write.bytes.is_some()) {
                match &write.pack {
                    Some(pack) => by_pack.entry(pack).or_default().push((path.clone(), *write)),
                    None => put(&path, write, &entry.data)?,
                }
            }
        }
        for (pack, writes) in by_pack {
            let pack = bucket.pack(pack).await?;
            writes.iter().try_for_each(|(path, write)| put(path, write, &pack))?;
        }
        let stamp =
            |name| Some((format!("{area}{name}"), Stamp::of(&root.join(name).metadata().ok()?)));
        self.0.extend(files.into_keys().filter_map(stamp));
        Ok(())
    }

    /// Where the log's copy of a file stops being right, and the rest of the file. It counts as read.
    fn unread(&mut self, path: &str, file: &Path) -> Result<Option<(u64, io::Take<File>)>> {
        let known = self.0.get(path).copied();
        let open = || {
            if Some(Stamp::of(&file.metadata()?)) == known {
                return Ok(None);
            }
            let mut file = File::open(file)?;
            let stamp = Stamp::of(&file.metadata()?);
            let grows = path.strip_prefix(RUN).is_some_and(|name| GROWING.contains(&name));
            let at = known.map(|known| known.0).filter(|&end| grows && end <= stamp.0).unwrap_or(0);
            file.seek(SeekFrom::Start(at))?;
            io::Result::Ok(Some((at, file, stamp)))
        };
        match open() {
            Ok(Some((at, file, stamp))) => {
                self.0.insert(path.to_owned(), stamp);
                Ok(Some((at, file.take(stamp.0 - at))))
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(error).with_context(|| format!("cannot read `{}`", file.display()))
            }
            _ => Ok(None),
        }
    }
}

impl Write {
    /// `data` is its pack, or else its entry's own.
    pub fn content<'d>(&self, data: &'d [u8]) -> Result<&'d [u8]> {
        let found = self.bytes.clone().and_then(|range| data.get(range));
        found.with_context(|| format!("the run's log is damaged: it lacks part of `{}`", self.path))
    }
}

impl Stamp {
    fn of(found: &Metadata) -> Self {
        Self(found.len(), found.ino(), found.ctime(), found.ctime_nsec())
    }
}

impl Draft<'_> {
    async fn add(&mut self, path: &str, mut at: u64, mut content: impl Read) -> Result<()> {
        let write = |at, bytes| Write { path: path.to_owned(), at, bytes: Some(bytes), pack: None };
        // So a view fetches no pack.
        if path == JOURNAL {
            let start = self.entry.data.len();
            let length = content.read_to_end(&mut self.entry.data)?;
            self.entry.writes.push(write(at, start..start + length));
            return Ok(());
        }
        loop {
            let (pack, writes) = &mut self.pack;
            let start = pack.len();
            let length = content.by_ref().take((PACK_BYTES - start) as u64).read_to_end(pack)?;
            writes.push(write(at, start..start + length));
            if pack.len() < PACK_BYTES {
                return Ok(());
            }
            at += length as u64;
            self.store_pack().await?;
        }
    }

    async fn store_pack(&mut self) -> Result<()> {
        let (pack, writes) = std::mem::take(&mut self.pack);
        let pack = Some(self.bucket.put_pack(pack).await?);
        self.entry.writes.extend(writes.into_iter().map(|it| Write { pack: pack.clone(), ..it }));
        Ok(())
    }

    async fn finish(mut self) -> Result<Entry> {
        if self.pack.0.len() > INLINE_BYTES {
            self.store_pack().await?;
        }
        let ((rest, writes), mut entry) = (self.pack, self.entry);
        let by = entry.data.len();
        let moved =
            |it: Write| Write { bytes: it.bytes.map(|it| it.start + by..it.end + by), ..it };
        entry.writes.extend(writes.into_iter().map(moved));
        entry.data.extend(rest);
        Ok(entry)
    }
}

/// Each file's name in the log, and its path here.
fn named(area: &str, root: &Path, names: Vec<PathBuf>) -> impl Iterator<Item = (String, PathBuf)> {
    names.into_iter().filter_map(move |it| Some((format!("{area}{}", it.to_str()?), root.join(it))))
}

fn put(path: &Path, write: &Write, data: &[u8]) -> Result<()> {
    let content = write.content(data)?;
    let put = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mode = if write.path.starts_with("git/hooks/") { 0o700 } else { 0o600 };
        let file =
            File::options().write(true).create(true).truncate(false).mode(mode).open(path)?;
        file.write_all_at(content, write.at)
    };
    put().with_context(|| format!("cannot write `{}`", path.display()))
}
