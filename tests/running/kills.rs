//! Kills at random moments of a run with forks, merges and a conflict. Each is resumed at once.
//!
//! `DIP_TEST_KILLS=200 DIP_TEST_FILES=5000` makes it the full trial.

use std::fs;
use std::process::Child;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::{flow, sh};

/// Each command can be repeated, as one that is cut short runs again.
const FLOW: &str = r#"
tool Prepare
  command: mkdir -p .ai; echo plan > .ai/plan; echo prepared > d0/f0; echo draft > draft
parallel Fork -> Edit, Move, Count
  params:
    isolation: worktree
tool Edit
  command: for f in d1/*; do echo edited > $f; done; cp .ai/plan .ai/copy
tool Move
  command: mkdir -p moved; for f in d2/*; do test ! -e $f || mv $f moved; done; rm -rf d2 d3 draft
tool Count
  command: cat d*/* .ai/plan | cksum > count
fan_in Join <- Edit, Move, Count
  params:
    merge: sequential
    fan_in_policy: all
parallel Again -> Ours, Theirs
  params:
    isolation: worktree
tool Ours
  command: echo ours > d4/f0; ls moved > listing
tool Theirs
  command: echo theirs > d4/f0; echo lost > unmerged
fan_in Rejoin <- Ours, Theirs
  params:
    merge: sequential
    fan_in_policy: all
tool Settle
  command: echo settled > settled
edges
  Start -> Prepare
  Prepare -> Fork
  Join -> Again
  Rejoin -> Settle when ctx.outcome = fail
  Settle -> Done"#;

/// The files, what is committed and uncommitted, what the unmerged branch holds, and any lock that was left.
const OUTCOME: &str = "find . -name .git -prune -o -name .tracker -prune -o -type f -exec cksum {} + | sort | cksum
    git rev-parse HEAD^{tree} \"$(git branch --no-merged HEAD --format='%(refname)')^{tree}\"
    git rev-list --merges --count HEAD; git status --porcelain; cat count settled .ai/copy; find .git -name '*.lock'";

const RESET: &str = "rm -rf .tracker ~/.local; git worktree prune; git reset -q --hard first; git clean -qfdx
    git for-each-ref --format='delete %(refname)' refs/heads/dip refs/tracker | git update-ref --stdin";

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn the_files_end_as_if_nothing_had_happened() {
    let (wanted, files) = (setting("DIP_TEST_KILLS", 12), setting("DIP_TEST_FILES", 50));
    let (sandbox, mut random) = (flow(FLOW), fastrand::Rng::with_seed(setting("DIP_TEST_SEED", 1)));
    let directories = (files / 100).max(5);
    for file in 0..files {
        sandbox.write(
            &format!("d{}/f{}", file % directories, file / directories),
            format!("{file}\n"),
        );
    }
    sandbox.write(".gitignore", ".ai/\n");
    sh(
        &sandbox,
        "git init -q; git add -A; git -c user.name=t -c user.email=t@t -c gc.auto=0 commit -qm first; git tag first",
    );
    let began = Instant::now();
    sandbox.dip(&["run", "flow.dip"]).exits(0);
    let (whole, undisturbed) = (began.elapsed(), sh(&sandbox, OUTCOME));

    let (mut kills, mut runs) = (0, 0);
    while kills < wanted {
        sh(&sandbox, RESET);
        loop {
            let is_stored = !sandbox.dip(&["list", "--format", "json"]).json()[0].is_null();
            let mut dip = sandbox
                .command(if is_stored { &["resume"] } else { &["run", "flow.dip"] })
                .spawn()
                .unwrap();
            let patience =
                if kills < wanted { whole.mul_f64(random.f64() / 2.0) } else { Duration::MAX };
            if ends_within(&mut dip, patience) {
                let output = dip_sandbox::Output::from(dip.wait_with_output().unwrap());
                // The kill before may have come after the last record.
                assert!(
                    output.code == Some(0) || output.stderr.contains("is unfinished"),
                    "{output:?}"
                );
                break;
            }
            kill(Pid::from_child(&dip), random.bool());
            dip.wait().unwrap();
            kills += 1;
        }
        runs += 1;
        assert_eq!(sh(&sandbox, OUTCOME), undisturbed, "after {kills} kills");
    }
    println!("{kills} kills in {runs} runs of {files} files; an undisturbed one took {whole:.1?}");
}

pub fn ends_within(child: &mut Child, patience: Duration) -> bool {
    let began = Instant::now();
    while began.elapsed() < patience {
        if child.try_wait().unwrap().is_some() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    false
}

/// Each process is stopped before its children are listed, so that none is missed, and none gets to clean up.
pub fn kill(dip: Pid, with_descendants: bool) {
    let (mut all, mut next) = (vec![dip], 0);
    while let Some(&process) = all.get(next).filter(|_| with_descendants) {
        let _ = kill_process(process, Signal::STOP);
        all.extend(children_of(process));
        next += 1;
    }
    all.into_iter().rev().for_each(|process| _ = kill_process(process, Signal::KILL));
}

/// None on a system without `/proc`, where only `dip` itself is killed.
fn children_of(parent: Pid) -> Vec<Pid> {
    let child = |entry: fs::DirEntry| {
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        let id = entry.file_name().to_str()?.parse().ok().and_then(Pid::from_raw);
        id.filter(|_| status.contains(&format!("\nPPid:\t{}\n", parent.as_raw_nonzero())))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
