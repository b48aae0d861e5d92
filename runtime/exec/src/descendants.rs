//! Finds the processes that a command has started.

use std::fs;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process_group};

/// Kills each group that a running command or a descendant has made for itself, as `timeout` does. One that has made
/// a session too is a daemon, and stays.
pub fn kill_groups(command: i32) {
    let all = if cfg!(target_os = "linux") { in_proc() } else { by_ps() };
    let mut family = vec![command];
    while let Some(id) = family.pop() {
        family.extend(all.iter().filter(|it| it.parent == id && !it.leads_session).map(|it| it.id));
        if let Some(group) = Pid::from_raw(id) {
            // This fails for a process that made no group.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// Where a process stands among the others.
#[derive(Debug, PartialEq)]
struct Kin {
    id: i32,
    parent: i32,
    leads_session: bool,
}

fn in_proc() -> Vec<Kin> {
    let read = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        // After the name, which may hold anything, come the state, the parent, the group and the session.
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        let parent = fields.nth(1)?.parse().ok()?;
        Some(Kin { id, parent, leads_session: fields.nth(1)?.parse() == Ok(id) })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

/// macOS has no `/proc`, and a Linux container may have no `ps`.
fn by_ps() -> Vec<Kin> {
    let read = |line: &str| {
        let mut fields = line.split_whitespace();
        let (id, parent) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Kin { id, parent, leads_session: fields.next()?.contains('s') })
    };
    let listed = Command::new("/bin/ps").args("-A -o pid= -o ppid= -o stat=".split(' ')).output();
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).lines().filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ps_gives_this_process_its_parent() {
        let id = std::process::id().cast_signed();
        let own = by_ps().into_iter().find(|it| it.id == id).unwrap();
        assert_eq!(own.parent, std::os::unix::process::parent_id().cast_signed());
        assert!(!cfg!(target_os = "linux") || in_proc().contains(&own));
    }
}
