//! Kills a run's commands even when the run dies by `kill -9`.
//!
//! Each process group is led by a shell that only waits on a pipe from this process. The pipe closes
//! however this process ends, and the shell then kills its group. Until then it holds the run's
//! lock, so a resumed run cannot start beside a command of its former life.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

/// The trap lets the leader survive a script's `kill 0`.
const LEADER: &str = "trap '' HUP INT QUIT TERM TSTP TTIN TTOU; read _; kill -s KILL 0";

/// The default holds no lock, and still kills.
#[derive(Clone, Debug, Default)]
pub struct Reaper {
    lock: Option<Arc<File>>,
}

/// A process group, killed when dropped.
pub struct Group {
    id: Pid,
    /// Not waited for until the group is killed, so that its id cannot be given to another.
    _leader: Child,
}

impl Reaper {
    /// Blocks until every command started under this lock file is dead, and every earlier `Reaper`
    /// for it is dropped. That takes milliseconds once their process has ended.
    pub fn lock(path: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).mode(0o600).open(path)?;
        file.lock()?;
        Ok(Self { lock: Some(Arc::new(file)) })
    }

    pub(crate) fn group(&self) -> io::Result<Group> {
        let lock = self.lock.as_deref().map(File::try_clone).transpose()?;
        let leader = Command::new("/bin/sh")
            .args(["-c", LEADER])
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(lock.map_or_else(Stdio::null, Stdio::from))
            .stderr(Stdio::null())
            .spawn()?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(Group { id: id.expect("a child has an id until it is waited for"), _leader: leader })
    }
}

impl Group {
    pub(crate) fn id(&self) -> i32 {
        self.id.as_raw_nonzero().get()
    }

    pub fn kill(&self) {
        // The only failure is a group that is already gone.
        let _ = kill_process_group(self.id, Signal::KILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
