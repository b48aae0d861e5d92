//! Kills a run's commands even when the run dies by `kill -9`.
//!
//! A watchdog, which is one shell for the whole run, reads the ids of process groups from a pipe. The pipe closes
//! however this process ends, and the watchdog then kills those groups. Until then it holds the run's lock, so a resumed
//! run cannot start beside a command of its former life.
//!
//! A group is made and announced before any command joins it, so no command is ever unwatched. Its leader ends at once
//! and is not waited for. That keeps the id taken, so that one command after another can use the group at no cost.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};

/// Unless an empty line has told of an orderly end, it also kills whatever in this session has the variable `$1`.
/// `timeout` is one program that makes a group of its own.
const KILL_GROUPS: &str = r#"
mark=$1
shift
while read -r id; do
    if [ -n "$id" ]; then set -- "$@" "-$id"; else mark=; fi
done
kill -s KILL -- "$@"
[ -n "$mark" ] || exit
session() { sed 's/.*) //' "/proc/$1/stat" | cut -d' ' -f4; }
for id in $(grep -lszxF "$mark" /proc/[0-9]*/environ | cut -d/ -f3); do
    [ "$(session "$id")" != "$(session $$)" ] || kill -s KILL -- "-$id" "$id"
done"#;

/// Kills whatever has the variable `$1`, again and again, since a process may fork as it is found.
const KILL_MARKED: &str = r#"
read -r _
for _ in 1 2 3 4 5 6 7 8 9 10; do
    if [ -d /proc/self ]; then
        found=$(grep -lsF "$1=1" /proc/[0-9]*/environ | cut -d/ -f3)
    else
        found=$(ps -axEww -o pid= -o command= | awk "/$1[=]1/ { print \$1 }")
    fi
    [ -n "$found" ] || break
    kill -s KILL $found
done"#;

/// The default is shared by the whole process. It holds no lock, and still kills.
#[derive(Clone, Debug)]
pub struct Reaper(Arc<Mutex<Groups>>);

#[derive(Debug, Default)]
struct Groups {
    watchdog: Option<Watchdog>,
    leaders: Vec<Child>,
    free: Vec<Pid>,
    lock: Option<File>,
    /// `NAME=value`, or empty.
    mark: OsString,
}

/// A process group, whose members are killed when it is dropped.
pub struct Group {
    id: Pid,
    reaper: Reaper,
    /// Follows the processes that leave the group.
    strays: Option<Watchdog>,
}

/// A shell that acts when its input closes.
#[derive(Debug)]
struct Watchdog(Child);

impl Reaper {
    /// Blocks until every command started under this lock file is dead, and every earlier `Reaper`
    /// for it is dropped. That takes milliseconds once their process has ended.
    pub fn lock(path: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).mode(0o600).open(path)?;
        file.lock()?;
        let reaper = Self(Arc::default());
        reaper.groups().lock = Some(file);
        Ok(reaper)
    }

    /// Names a variable that its commands have, and no others. By that it finds those that have left their groups.
    pub fn knowing_commands_by(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.groups().mark = [name.as_ref(), value.as_ref()].join("=".as_ref());
        self
    }

    /// An empty group for a command to join.
    pub fn group(&self) -> io::Result<Group> {
        let mut groups = self.groups();
        let id = match groups.free.pop() {
            Some(id) => id,
            None => groups.add()?,
        };
        Ok(Group { id, reaper: self.clone(), strays: None })
    }

    fn groups(&self) -> MutexGuard<'_, Groups> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for Reaper {
    fn default() -> Self {
        static SHARED: LazyLock<Reaper> = LazyLock::new(|| Reaper(Arc::default()));
        SHARED.clone()
    }
}

impl Groups {
    fn add(&mut self) -> io::Result<Pid> {
        let leader = helper("").spawn()?;
        let id = Pid::from_child(&leader);
        self.leaders.push(leader);
        if self.watchdog.as_mut().is_none_or(|watchdog| watchdog.tell(id).is_err()) {
            // There is none yet, or someone has killed it.
            let mut command = helper(KILL_GROUPS);
            command.arg("sh").arg(&self.mark);
            let mut watchdog = Watchdog::start(command, self.lock.as_ref())?;
            self.leaders.iter().try_for_each(|leader| watchdog.tell(Pid::from_child(leader)))?;
            self.watchdog = Some(watchdog);
        }
        Ok(id)
    }
}

impl Drop for Groups {
    fn drop(&mut self) {
        // First, while the ids that it will signal are still ours.
        if let Some(mut watchdog) = self.watchdog.take() {
            let _ = watchdog.say("");
        }
        for leader in &mut self.leaders {
            let _ = leader.wait();
        }
    }
}

impl Group {
    pub fn id(&self) -> i32 {
        self.id.as_raw_nonzero().get()
    }

    /// Asks its members to stop, as Ctrl-C does.
    pub fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    /// From now on, any process that has `variable` set to `1` dies with the group.
    pub(crate) fn adopt(&mut self, variable: &str) -> io::Result<()> {
        let mut command = helper(KILL_MARKED);
        command.args(["sh", variable]);
        self.strays = Some(Watchdog::start(command, self.reaper.groups().lock.as_ref())?);
        Ok(())
    }

    fn signal(&self, signal: Signal) {
        // The only failure is a group with nobody left alive.
        let _ = kill_process_group(self.id, signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        self.reaper.groups().free.push(self.id);
    }
}

impl Watchdog {
    fn start(mut command: Command, lock: Option<&File>) -> io::Result<Self> {
        if let Some(lock) = lock {
            command.stdout(lock.try_clone()?);
        }
        command.stdin(Stdio::piped()).spawn().map(Self)
    }

    fn tell(&mut self, group: Pid) -> io::Result<()> {
        self.say(&group.as_raw_nonzero().to_string())
    }

    fn say(&mut self, line: &str) -> io::Result<()> {
        let pipe = self.0.stdin.as_mut().expect("the pipe is open until the watchdog is dropped");
        pipe.write_all(format!("{line}\n").as_bytes())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.0.wait();
    }
}

/// A shell in a group of its own, which outlasts a signal sent to every process of a terminal or a service.
fn helper(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("trap '' HUP INT QUIT TERM; {script}")]);
    command.env_clear().current_dir("/").process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}
