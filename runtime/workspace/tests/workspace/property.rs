//! Random changes between snapshots: each snapshot restores to what a full scan saw.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use fastrand::Rng;

use super::*;

const NAMES: [&[u8]; 8] =
    [b"a", b"b", b"c d", b"ignored", b"x.log", b"caf\xe9", b"line\nbreak", b"-r"];

#[test]
fn each_snapshot_equals_a_full_scan() {
    let seeds = std::env::var("DIP_TEST_SEEDS").map_or(3, |count| count.parse().unwrap());
    (0..seeds).for_each(check);
}

fn check(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let project = Project::new(
        "printf 'ignored/\\n*.log\\n' > .gitignore; mkdir -p a/b b; for f in a/a a/b/a a/b/b b/a b/b top; do echo $f > $f; done",
    );
    project.sh("echo dirty > top; echo new > untracked");
    let (mut workspace, mut expected) = (project.open(), Vec::new());
    for seq in 1..15 {
        workspace.snapshot(seq, &[]);
        expected.push((scan(&project.work), project.sh("git rev-parse HEAD")));
        match random.u8(..8) {
            0 | 1 => overflow(&project.work),
            2 => workspace = project.open(),
            _ => {}
        }
        (0..random.u8(..7)).for_each(|_| change(&project, &mut random));
    }
    // The run's commits survive even this.
    project.sh("git reset -q --soft $(git rev-list --max-parents=0 HEAD); git reflog expire --expire=all --all; git gc -q --prune=now");
    for (seq, expected) in (1..).zip(expected) {
        let (root, missing) = project.restore(seq);
        let restored = (scan(&root), project.sh_in(&root, "git rev-parse HEAD"));
        assert_eq!(restored, expected, "seed {seed}, snapshot {seq}");
        assert!(missing.iter().all(|it| !it.is_loss), "seed {seed}: {missing:?}");
    }
}

/// Fills the kernel's queue, so that it drops the events that follow.
fn overflow(root: &Path) {
    let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap_or_default();
    let paths = ["flood-1", "flood-2"].map(|name| root.join(name));
    let files = paths.each_ref().map(|path| File::create(path).unwrap());
    // In turns, since the kernel merges an event with an equal one before it.
    for file in
        files.iter().cycle().take(limit.trim().parse::<usize>().unwrap_or(0).min(100_000) + 1)
    {
        file.set_len(0).unwrap();
    }
    paths.iter().for_each(|path| fs::remove_file(path).unwrap());
}

/// One that the file system refuses, such as moving a directory into itself, is no change.
fn change(project: &Project, random: &mut Rng) {
    let root = &project.work;
    let all: Vec<_> = scan(root).into_iter().map(|(name, what)| (root.join(name), what)).collect();
    let directories: Vec<_> =
        all.iter().filter(|it| it.1 == "directory").map(|it| &it.0).chain([root]).collect();
    let new = directories[random.usize(..directories.len())]
        .join(OsStr::from_bytes(NAMES[random.usize(..NAMES.len())]));
    let old = &all.get(random.usize(..all.len().max(1))).map_or(new.clone(), |it| it.0.clone());
    let is_file = old.symlink_metadata().is_ok_and(|found| found.is_file());
    let remove = |path: &Path| fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    let text = format!("{}\n", random.u32(..));
    let _ = match random.u8(..13) {
        0 | 1 => {
            let _ = remove(&new);
            fs::write(&new, text)
        }
        2 if is_file => fs::write(old, text),
        3 if is_file => {
            let before = old.metadata().unwrap();
            fs::write(old, (0..before.len()).map(|_| random.alphabetic()).collect::<String>())
                .unwrap();
            File::open(old).unwrap().set_modified(before.modified().unwrap())
        }
        4 => {
            let _ = remove(&new);
            fs::create_dir_all(new.join("a/b")).and_then(|()| fs::write(new.join("a/x"), text))
        }
        5 | 6 => fs::rename(old, new),
        7 => {
            let _ = remove(&new);
            symlink(["a", "../b", "nowhere"][random.usize(..3)], new)
        }
        8 if is_file => {
            fs::set_permissions(old, fs::Permissions::from_mode([0o644, 0o755][random.usize(..2)]))
        }
        9 if is_file => fs::hard_link(old, new),
        10 => remove(old),
        11 => fs::create_dir(new),
        12 => {
            project.sh("git add -A; git commit -qm more --allow-empty");
            Ok(())
        }
        _ => Ok(()),
    };
}
