//! Learns from the kernel which paths have changed.
//!
//! It reads inotify itself, and only when asked. The kernel queues an event before the call that caused it returns,
//! so an empty queue proves that all of a finished command's changes have been heard; a library with a thread of its
//! own cannot promise that. Other systems have no watcher, and are surveyed each time.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// Each changed path, and whether it is known to have been free before.
pub type Changes = BTreeMap<PathBuf, bool>;

#[cfg(target_os = "linux")]
pub use inotify::Watcher;

#[cfg(target_os = "linux")]
mod inotify {
    use std::collections::BTreeMap;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::{Path, PathBuf};

    use rustc_hash::FxHashMap;
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
    use rustix::io::Errno;

    use super::Changes;
    use crate::name::{path_of, within};

    pub struct Watcher {
        /// `None` once it is dropped.
        queue: Option<OwnedFd>,
        names: FxHashMap<i32, PathBuf>,
        watches: BTreeMap<PathBuf, i32>,
        /// A directory could not be watched, as when the user's watches have run out.
        has_gap: bool,
    }

    impl Watcher {
        pub fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            let (names, watches) = Default::default();
            Some(Self { queue: Some(queue), names, watches, has_gap: false })
        }

        /// Call it before the directory is read, so that no change falls between the two.
        pub fn watch(&mut self, root: &Path, name: &Path) {
            let Some(queue) = &self.queue else { return };
            let entries = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            // Only the close tells of writes through `mmap`.
            let contents = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            let itself = WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF;
            let how = WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW | WatchFlags::EXCL_UNLINK;
            match inotify::add_watch(queue, root.join(name), entries | contents | itself | how) {
                Ok(watch) => {
                    if let Some(former) = self.names.insert(watch, name.to_owned()) {
                        self.watches.remove(&former);
                    }
                    self.watches.insert(name.to_owned(), watch);
                }
                // The directory above tells when it comes back.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) if name.parent().is_some() => {}
                Err(_) => self.has_gap = true,
            }
        }

        /// Stops watching `name` and all under it.
        pub fn forget(&mut self, name: &Path) {
            for name in within(&self.watches, name) {
                if let (Some(watch), Some(queue)) = (self.watches.remove(&name), &self.queue) {
                    self.names.remove(&watch);
                    // The kernel has already dropped the watch of a deleted directory.
                    let _ = inotify::remove_watch(queue, watch);
                }
            }
        }

        /// Since the last call. `None` if some may have been missed.
        pub fn changes(&mut self) -> Option<Changes> {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut events = Reader::new(self.queue.as_ref()?, &mut buffer);
            let (mut changes, mut is_whole) = (Changes::new(), !std::mem::take(&mut self.has_gap));
            loop {
                let event = match events.next() {
                    Ok(event) => event,
                    Err(Errno::INTR) => continue,
                    Err(error) => return (is_whole && error == Errno::AGAIN).then_some(changes),
                };
                let flags = event.events();
                let is_mode_of_directory = flags.contains(ReadFlags::ISDIR | ReadFlags::ATTRIB);
                match (self.names.get(&event.wd()), event.file_name()) {
                    _ if flags.intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) => {
                        is_whole = false
                    }
                    _ if is_mode_of_directory => {}
                    (Some(directory), Some(name)) => {
                        let path = directory.join(path_of(name.to_bytes()));
                        changes.entry(path).or_insert(flags.contains(ReadFlags::CREATE));
                    }
                    // The root itself was deleted or moved.
                    (Some(directory), None) => is_whole &= directory.parent().is_some(),
                    (None, _) => {}
                }
            }
        }
    }

    impl Drop for Watcher {
        /// The kernel takes some 10 ms over closing a queue, which nothing needs to wait for.
        fn drop(&mut self) {
            let queue = self.queue.take();
            let _ = std::thread::Builder::new().spawn(move || drop(queue));
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub enum Watcher {}

#[cfg(not(target_os = "linux"))]
impl Watcher {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn watch(&mut self, _: &std::path::Path, _: &std::path::Path) {}

    pub fn forget(&mut self, _: &std::path::Path) {}

    pub fn changes(&mut self) -> Option<Changes> {
        None
    }
}
