//! The crate against real directories and the real git.

mod inputs;
mod property;
mod snapshots;
mod worktrees;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use dip_exec::{Environment, Reaper, Secrets};
use dip_workspace::{Git, Missing, Moment, Notes, Setup, Workspace, Worktree};
use tempfile::TempDir;

const SECRET: &str = "made-up-secret-42";

/// A repository with one commit, in `work`, beside a home and a store.
struct Project {
    _scratch: TempDir,
    top: PathBuf,
    work: PathBuf,
    keep: Vec<String>,
}

impl Project {
    /// `files` is a script that makes what is committed.
    fn new(files: &str) -> Self {
        let scratch = TempDir::new().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let project = Self { _scratch: scratch, work: top.join("work"), top, keep: Vec::new() };
        for name in ["work", "home", "bin", "runs/run", "notes"] {
            fs::create_dir_all(project.top.join(name)).unwrap();
        }
        fs::write(project.top.join("home/.gitconfig"), "[user]\nname = t\nemail = t@t\n").unwrap();
        project.sh(&format!(
            "git init -q -b main\n{files}\ngit add -A; git commit -qm first --allow-empty"
        ));
        project
    }

    fn environment(&self) -> Environment {
        let path = format!("{}/bin:/usr/bin:/bin", self.top.display());
        Environment::default().with("PATH", path).with("HOME", self.top.join("home"))
    }

    fn git(&self) -> Git {
        Git::new(&self.work, &self.environment(), Reaper::default())
    }

    fn store(&self) -> PathBuf {
        self.top.join("runs/run")
    }

    /// Starts or resumes the run.
    fn open(&self) -> Workspace {
        // What was there before must be older than the run by any clock.
        std::thread::sleep(Duration::from_millis(25));
        let setup = Setup {
            directory: self.work.clone(),
            worktree: None,
            commit: None,
            store: self.store(),
            notes: Notes { root: self.top.join("notes"), filter: Arc::new(|_, _| false) },
            git: self.git(),
            secrets: Secrets::default().with([SECRET]),
            secret_files: vec![self.work.join("token")],
            keep: self.keep.clone(),
            takes_snapshots: true,
        };
        Workspace::open(setup).unwrap()
    }

    fn worktree(&self, name: &str) -> Worktree {
        Worktree {
            branch: format!("dip/run/{name}"),
            root: self.work.join(".tracker/worktrees/run").join(name),
        }
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        self.sh_in(&self.work, script)
    }

    #[track_caller]
    fn sh_in(&self, directory: &Path, script: &str) -> String {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-ec", script]).current_dir(directory).env_clear();
        let output =
            shell.env("PATH", "/usr/bin:/bin").env("HOME", self.top.join("home")).output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Puts a script in front of every git that the crate runs.
    fn before_git(&self, script: &str) {
        let draft = self.top.join("git.sh");
        fs::write(&draft, format!("#!/bin/sh\n{script}\nexec /usr/bin/git \"$@\"\n")).unwrap();
        // By another process, or a fork in another test could keep it open for writing, and so from running.
        self.sh("install -m 755 ../git.sh ../bin/git");
    }

    /// Where the snapshot is restored, and what that lacks.
    fn restore(&self, seq: u64) -> (PathBuf, Vec<Missing>) {
        let root = self.work.join(format!(".tracker/rewinds/{seq}"));
        let made = Worktree { branch: format!("rewind-{seq}"), root };
        let mut moment = Moment::at(&self.store(), seq, self.git());
        assert_eq!(moment.unsaved(None), None);
        let missing = moment.missing(None, &self.work, &self.work).unwrap();
        moment.restore(None, &self.work, &self.work, &made, &self.top.join("runs/new")).unwrap();
        (made.root, missing)
    }
}

/// A full scan: every file's mode and content, every link's target and every directory.
fn scan(root: &Path) -> BTreeMap<PathBuf, String> {
    let (mut all, mut pending) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(directory) = pending.pop() {
        for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            let found = path.symlink_metadata().unwrap();
            let what = if path.ends_with(".git") || path.ends_with(".tracker") {
                continue;
            } else if found.is_dir() {
                pending.push(path.clone());
                "directory".to_owned()
            } else if found.is_symlink() {
                format!("-> {:?}", path.read_link().unwrap())
            } else {
                let content = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
                format!("{} {content}", found.permissions().mode() & 0o100 != 0)
            };
            all.insert(path.strip_prefix(root).unwrap().to_owned(), what);
        }
    }
    all
}
