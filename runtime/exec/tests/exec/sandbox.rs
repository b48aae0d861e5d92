use std::fs;
use std::path::PathBuf;

use dip_exec::{Denial, Environment, SandboxError, SandboxMode, SandboxPolicy, Shell};
use dip_policy::jail::WritablePaths;
use tempfile::TempDir;

use crate::process::{PATIENT, run};

/// A home directory with a project in it. It is not under `/tmp`, which commands may write.
struct Home {
    root: TempDir,
    policy: SandboxPolicy,
    project: &'static str,
}

impl Home {
    async fn new() -> Self {
        let root = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let hidden = [".config/dip/.env", ".local/state/dip/runs"].map(|it| root.path().join(it));
        let policy = SandboxPolicy { hidden: hidden.into(), ..SandboxPolicy::default() };
        let home = Self { root, policy, project: "work" };
        fs::create_dir(home.path("work")).unwrap();
        let setup = "mkdir -p ~/.config/dip ~/.local/state/dip/runs ~/.rustup src docs notes
            for file in ~/.config/dip/.env ~/.local/state/dip/runs/journal ~/.config/other ~/thesis \
                ~/.rustup/settings README.md src/main docs/a.md docs/logo.png notes/a.md; do echo kept > $file; done
            git config --global user.name u; git config --global user.email u@example.test
            git init -q && git add . && git commit -qm start";
        allowed(&home.open(), &[setup]).await;
        home
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(relative)
    }

    fn open(&self) -> Shell {
        let environment =
            Environment::default().with("PATH", "/usr/bin:/bin").with("HOME", self.path(""));
        Shell { directory: self.path(self.project), environment, ..Shell::default() }
    }

    fn confined(&self, globs: &[&str]) -> Shell {
        let (shell, jail) = (self.open(), WritablePaths::new(globs).ok());
        let sandbox = self.policy.sandbox(&shell, &shell.directory, jail.as_ref()).unwrap();
        Shell { sandbox, ..shell }
    }
}

async fn allowed(shell: &Shell, scripts: &[&str]) {
    for script in scripts {
        let output = run(shell, script, PATIENT).await;
        assert!(output.exit.is_success(), "{script}: {output:?}");
    }
}

/// Gives the explanation of the last.
async fn denied(shell: &Shell, scripts: &[&str]) -> Option<Denial> {
    let mut said = String::new();
    for script in scripts {
        let output = run(shell, script, PATIENT).await;
        assert!(!output.exit.is_success(), "{script}: {output:?}");
        said = output.stderr.text;
    }
    shell.sandbox.as_ref().unwrap().explain_denial(&said, true)
}

#[tokio::test]
async fn by_default_only_the_project_and_caches_can_be_written() {
    let mut home = Home::new().await;
    let shell = home.confined(&[]);
    let work = [
        "echo a > new && git add new && git commit -qm new && mv new src/",
        "mkdir ~/.cache/x && cat ~/thesis ~/.config/other && ls ~ /",
        "test -z \"$TMPDIR\" && mv $(mktemp) . && rm $(mktemp -p /tmp) $(mktemp -p /dev/shm)",
        "echo a > /dev/null > /dev/stderr && script -qec 'test -t 0' /dev/null",
    ];
    allowed(&shell, &work).await;
    let writes =
        ["rm ~/thesis", "ln ~/thesis .", "ln -s ~/thesis link; echo a > link", "echo a > ~/new"];
    assert_eq!(denied(&shell, &writes).await, Some(Denial::Write(Some(home.path("new")))));
    let own = [
        "true < /proc/$PPID/environ",
        "cat ~/.local/state/dip/runs/journal",
        "cat ~/.config/dip/.env",
    ];
    assert_eq!(denied(&shell, &own).await, Some(Denial::Hidden(home.path(".config/dip/.env"))));

    home.policy.writable.push(home.path(".config"));
    let shell = home.confined(&[]);
    allowed(&shell, &["echo a > ~/.config/other"]).await;
    denied(&shell, &["echo a > ~/.config/dip/.env", "mv ~/.config/dip ~/work"]).await;
    let beside = denied(&shell, &["touch ~/.config/new"]).await;
    assert_eq!(beside, Some(Denial::Beside(home.path(".config/dip/.env"))));
}

#[tokio::test]
async fn a_worktree_can_commit_and_a_forged_one_opens_nothing() {
    let mut home = Home::new().await;
    let setup = "git worktree add -q ../tree && mkdir ../forged && cp ../tree/.git ../forged";
    allowed(&home.open(), &[setup]).await;
    home.project = "tree/src";
    allowed(&home.confined(&[]), &["echo a > main && git commit -qam change"]).await;
    denied(&home.confined(&[]), &["touch ~/work/new"]).await;
    home.project = "forged";
    denied(&home.confined(&[]), &["touch ~/work/.git/new"]).await;
}

#[tokio::test]
async fn a_working_directory_elsewhere_is_the_operators_to_allow() {
    let mut home = Home::new().await;
    let (shell, project) = (home.open(), home.path("work/src"));
    assert!(matches!(home.policy.sandbox(&shell, &project, None), Err(SandboxError::Outside(_))));
    home.policy.writable.push(home.path("work"));
    assert!(home.policy.sandbox(&shell, &project, None).is_ok());
}

#[tokio::test]
async fn a_jail_opens_what_it_names_even_with_the_sandbox_off() {
    let mut home = Home::new().await;
    home.policy.mode = SandboxMode::Off;
    assert!(home.confined(&[]).sandbox.is_none());

    let shell =
        home.confined(&["README.md", "plan.md", "unused.md", "docs/*.md", "notes/*.md", "out/**"]);
    let work = [
        "echo a > README.md > plan.md > docs/a.md > notes/b.md > $(mktemp)",
        "mkdir out/a && rmdir out/a",
    ];
    allowed(&shell, &work).await;
    let beyond =
        ["rm -r .git", "rm -r src", "rm docs/logo.png", "touch ~/.cache", "echo a > other.md"];
    assert!(matches!(denied(&shell, &beyond).await, Some(Denial::Jail(_))));
    assert!(home.path("work/plan.md").exists() && !home.path("work/unused.md").exists());

    for glob in ["*", "**/*", "*/*", ".git/*"] {
        denied(&home.confined(&[glob]), &["echo >> .git/HEAD", "rm -r src"]).await;
    }
    allowed(&home.confined(&["**"]), &["git add . && git commit -qm all"]).await;
}

#[tokio::test]
async fn strict_has_no_network_and_reads_only_toolchains_at_home() {
    let mut home = Home::new().await;
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("true <> /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    allowed(&home.confined(&[]), &[&connect]).await;

    home.policy.mode = SandboxMode::Strict;
    let shell = home.confined(&[]);
    let work = [
        "cat ~/.rustup/settings /etc/passwd",
        "mkdir $XDG_CACHE_HOME",
        "git commit --allow-empty -qm a",
    ];
    allowed(&shell, &work).await;
    assert_eq!(denied(&shell, &["cat ~/thesis", "ls ~", &connect]).await, Some(Denial::Strict));
}

#[test]
fn a_trial_tells_whether_the_machine_has_a_sandbox() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    let test = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let prove = || runtime.block_on(SandboxPolicy::default().prove(&Shell::default()));
        prove().unwrap();

        // This thread's Landlock calls now fail as they do on an old kernel.
        let calls = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
        let missing = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
        let architecture = std::env::consts::ARCH.try_into().unwrap();
        let filter = SeccompFilter::new(calls, SeccompAction::Allow, missing, architecture);
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        assert!(matches!(prove(), Err(SandboxError::Unavailable(_))));
    };
    std::thread::spawn(test).join().unwrap();
}

#[tokio::test]
async fn a_denial_is_explained_though_the_script_went_on() {
    let home = Home::new().await;
    let sandbox = home.confined(&[]).sandbox.unwrap();
    let tool = home.path(".rustup");
    let cargo = format!(
        "error: failed to open: {}/a/b\n\nCaused by:\n  Permission denied (os error 13)",
        tool.display()
    );
    assert_eq!(sandbox.explain_denial(&cargo, false), Some(Denial::Write(Some(tool))));
    assert_eq!(sandbox.explain_denial("if error == EACCES: # permission denied", false), None);
}

#[tokio::test]
async fn each_command_sees_the_files_as_they_then_are() {
    let home = Home::new().await;
    let shell = home.confined(&["README.md"]);
    allowed(&shell, &["echo a > README.md"]).await;
    allowed(&home.open(), &["cp README.md new; mv new README.md"]).await;
    allowed(&shell, &["echo b > README.md"]).await;
    allowed(&home.open(), &["touch ~/later"]).await;
    allowed(&shell, &["cat ~/later"]).await;
}

#[tokio::test]
async fn a_run_in_the_home_directory_still_cannot_reach_the_keys() {
    let mut home = Home::new().await;
    home.project = "";
    let shell = home.confined(&[]);
    allowed(&shell, &["echo a > thesis > work/new"]).await;
    let denial = denied(&shell, &["cat .config/dip/.env", "mv .local work", "touch new"]).await;
    assert!(matches!(denial, Some(Denial::Beside(_))));
}
