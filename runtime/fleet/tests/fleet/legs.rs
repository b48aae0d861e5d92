//! The test stands in for Temporal: it says which host makes which attempt.

use std::path::{Path, PathBuf};
use std::time::Duration;

use dip::{Answer, Launch};
use dip_check::Sources;
use dip_exec::{CancellationToken, Environment, Reaper, Secrets};
use dip_fleet::bucket::Bucket;
use dip_fleet::inbox::{Inbox, Message, Order, Origin, Routing};
use dip_fleet::leg::{Host, Leg, Next};
use dip_fleet::log::Log;
use dip_history::Manifest;
use dip_runner::Terms;
use dip_sandbox::{Output, Sandbox};
use dip_workspace::{Base, Git};

/// Stops in a merge with a conflict, with a stash, an ignored note, a large file, and a worktree for each branch.
const HALFWAY: &str = r#"workflow Halfway
  start: Fork
  exit: After
  parallel Fork -> Left, Right
    params:
      isolation: worktree
  tool Left
    timeout: 1m
    command: echo left > left
  tool Right
    timeout: 1m
    command: echo right > right
  fan_in Join <- Left, Right
    params:
      merge: sequential
  tool Before
    timeout: 1m
    command:
      set -e
      git config user.name Ann; git config user.email ann@example.com
      echo note > note.log; echo 1 > "$TRACKER_RUN_DIR/count"; seq "$LINES" > large.log
      echo stashed > README; git stash -q
      git checkout -qb other; echo theirs > README; git commit -qam Theirs
      git checkout -q -; echo ours > README; git commit -qam Ours
      ! git merge -q other
  human Ask
    mode: freeform
    prompt: Go on?
  tool After
    timeout: 1m
    command:
      set -e
      { git status --short; git stash list | wc -l; cat left right note.log "$TRACKER_RUN_DIR/count"; wc -l < large.log; } > "$OUT/after"
      git commit -qam Merged; git log -1 --format='%an %p' | wc -w >> "$OUT/after"
  edges
    Fork -> Left
    Fork -> Right
    Left -> Join
    Right -> Join
    Join -> Before
    Before -> Ask
    Ask -> After
"#;

const WAITS: &str = r#"workflow Waits
  start: Wait
  exit: Mark
  tool Wait
    timeout: 1m
    command:
      [ -e "$OUT/waiting" ] && exit
      touch "$OUT/waiting"; until [ -e "$OUT/go" ]; do sleep 0.05; done
  tool Mark
    timeout: 1m
    command: echo mark >> "$OUT/marks"
  edges
    Wait -> Mark
"#;

const ASKS: &str = "workflow Asks
  start: Ask
  exit: End
  human Ask
    mode: freeform
    prompt: Go on?
  tool End
    timeout: 1m
    command: true
  edges
    Ask -> End
";

const RUN: &str = "0123456789ab";

pub struct Fleet {
    pub sandbox: Sandbox,
    bucket: Bucket,
    environment: Environment,
}

impl Fleet {
    pub fn new() -> Self {
        let sandbox = Sandbox::new("git");
        sandbox.write("store/.keep", "");
        let environment =
            [("PATH", "/usr/bin:/bin".into()), ("HOME", sandbox.home()), ("OUT", sandbox.dir())];
        let environment = Environment::from_iter(environment).with("LINES", "1300000");
        Self { bucket: crate::bucket(&sandbox.path("store")), sandbox, environment }
    }

    async fn start(self, workflow: &str) -> Self {
        self.make_project("");
        self.submit(Sources::of(&[("flow.dip", workflow)]), self.packed().await.unwrap()).await;
        self
    }

    /// Runs `script` in a repository that has one commit. There, `commit` makes another.
    pub fn make_project(&self, script: &str) {
        self.sandbox.write("project/README", "A project.\n").write("project/.gitignore", "*.log\n");
        let commit =
            "commit() { git add .; git -c user.name=a -c user.email=a@a commit -qm Work; }";
        let script = format!("{commit}; cd project; git init -q; commit; {script}");
        Output::from(self.sandbox.program("sh").args(["-ec", &script]).output().unwrap()).exits(0);
    }

    pub async fn packed(&self) -> Result<Origin, dip_workspace::Error> {
        let project = self.sandbox.path("project");
        let git = Git::new(&project, &self.environment, Reaper::default());
        let secrets = Secrets::default().with(["made-up-key-4471"]);
        let (base, pack) = Base::pack(&git, &project, None, secrets)?;
        Ok(Origin::Packed { base, packs: vec![self.bucket.put_pack(pack).await.unwrap()] })
    }

    /// Its `--notify` events go to the file `events`.
    pub fn describe(&self, sources: Sources) -> Result<(Manifest, Terms), dip_runner::Error> {
        let mut launch = Launch { id: Some(RUN.to_owned()), ..Launch::default() };
        launch.options.notify = Some(r#"cat >> "$OUT/events""#.to_owned());
        dip_runner::Run::describe(
            &sources.compile().unwrap(),
            self.sandbox.path("project"),
            &launch,
        )
    }

    pub async fn submit(&self, sources: Sources, origin: Origin) {
        let (manifest, terms) = self.describe(sources).unwrap();
        let order = Order { manifest, terms, origin, routing: Routing::default(), item: None };
        Inbox::create(&self.bucket, &order).await.unwrap();
    }

    async fn send(&self, message: Message) {
        assert!(Inbox::read(&self.bucket, RUN).await.unwrap().send(message).await.unwrap());
    }

    pub async fn refusal(&self) -> String {
        self.log().await.state.ending.unwrap().refusal.unwrap()
    }

    /// Each on a host of its own.
    fn leg(
        &self,
        number: u32,
        attempt: u32,
        stop: CancellationToken,
    ) -> impl Future<Output = Option<Next>> + use<> {
        let (name, environment) = (format!("host-{number}-{attempt}"), self.environment.clone());
        let host = Host {
            bucket: self.bucket.clone(),
            directory: self.sandbox.path(&name),
            name,
            launch: Box::new(move || {
                Ok(Launch { environment: environment.clone(), ..Launch::default() })
            }),
        };
        let (leg, runtime) = (
            Leg { run: RUN.to_owned(), number, allowance: None },
            tokio::runtime::Handle::current(),
        );
        let work =
            tokio::task::spawn_blocking(move || runtime.block_on(host.work(&leg, attempt, stop)));
        async {
            work.await
                .unwrap()
                .inspect_err(|error| eprintln!("{error:#}"))
                .ok()
                .map(|report| report.next)
        }
    }

    pub async fn next(&self, number: u32, attempt: u32) -> Next {
        self.leg(number, attempt, CancellationToken::new()).await.unwrap()
    }

    async fn log(&self) -> Log {
        let mut log = Log::of(&self.bucket, RUN);
        log.catch_up().await.map(|_| log).unwrap()
    }

    pub async fn answer(&self) {
        let task = self.log().await.state.ending.unwrap().gates[0];
        self.send(Message::Answer { task, answer: Answer::Text("Yes".to_owned()) }).await;
    }

    pub async fn has_succeeded(&self) -> bool {
        let ending = self.log().await.state.ending.unwrap();
        assert_eq!(ending.refusal, None);
        ending.summary.status == "success"
    }

    async fn until_it_waits(&self) {
        let made = async {
            while !self.sandbox.path("waiting").exists() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), made).await.unwrap();
    }
}

fn format_1() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fleet/format-1")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_moves_with_its_files_and_all_that_git_knows() {
    let fleet = Fleet::new().start(HALFWAY).await;
    assert_eq!(fleet.next(1, 1).await, Next::Wait(None));
    assert_eq!(std::fs::read_dir(fleet.sandbox.path("host-1-1")).unwrap().count(), 0);
    let length = fleet.log().await.length();
    assert_eq!(fleet.next(2, 1).await, Next::Wait(None));
    assert_eq!(fleet.log().await.length(), length, "with no answer there is nothing to do");

    fleet.answer().await;
    assert_eq!(fleet.next(1, 1).await, Next::Outranked(1), "a new workflow counts from 1 again");
    assert_eq!(fleet.next(2, 1).await, Next::Nothing);
    assert!(fleet.has_succeeded().await);
    assert_eq!(fleet.sandbox.read("after"), "UU README\n1\nleft\nright\nnote\n1\n1300000\n3\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stored_run_of_format_1_goes_on() {
    let fleet = Fleet::new();
    fleet.sandbox.copy(format_1());
    fleet.answer().await;
    assert_eq!(fleet.next(2, 1).await, Next::Nothing);
    assert_eq!(fleet.sandbox.read("after"), "UU README\n1\nleft\nright\nnote\n1\n3\n3\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_leg_that_has_been_replaced_changes_nothing() {
    let fleet = Fleet::new().start(WAITS).await;
    let stale = fleet.leg(1, 1, CancellationToken::new());
    fleet.until_it_waits().await;
    assert_eq!(fleet.next(1, 3).await, Next::Nothing);
    let length = fleet.log().await.length();
    fleet.sandbox.write("go", "");
    assert_eq!(stale.await, Some(Next::Outranked(1)));
    assert_eq!(fleet.next(1, 4).await, Next::Nothing, "its report may have been lost");
    assert_eq!((fleet.log().await.length(), &*fleet.sandbox.read("marks")), (length, "mark\n"));
    assert!(fleet.has_succeeded().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_earlier_attempt_that_comes_late_cannot_take_the_run() {
    let fleet = Fleet::new().start(WAITS).await;
    let current = fleet.leg(1, 3, CancellationToken::new());
    fleet.until_it_waits().await;
    assert_eq!(fleet.next(1, 2).await, Next::Outranked(1));
    fleet.sandbox.write("go", "");
    assert_eq!(current.await, Some(Next::Nothing));
    assert_eq!(fleet.log().await.state.worker, "host-1-3");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_that_stops_hands_its_run_over() {
    let (fleet, stop) = (Fleet::new().start(WAITS).await, CancellationToken::new());
    let leaving = fleet.leg(1, 1, stop.clone());
    fleet.until_it_waits().await;
    stop.cancel();
    assert_eq!(leaving.await, None);
    assert_eq!(fleet.next(1, 2).await, Next::Nothing);
    assert!(fleet.has_succeeded().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_that_kills_every_worker_is_given_up() {
    let fleet = Fleet::new().start(WAITS).await;
    fleet.log().await.amend(|state| state.stalls = 8).await.unwrap();
    assert_eq!(fleet.next(1, 9).await, Next::Nothing);
    assert_eq!(fleet.refusal().await, "8 workers in a row have died at the same step");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancel_ends_a_wait_at_a_gate_until_a_resume() {
    let fleet = Fleet::new().start(ASKS).await;
    assert_eq!(fleet.next(1, 1).await, Next::Wait(None));
    fleet.send(Message::Cancel { reason: "No more".to_owned() }).await;
    assert_eq!(fleet.next(2, 1).await, Next::Nothing);
    assert_eq!(fleet.log().await.state.ending.unwrap().summary.status, "stopped");

    fleet.send(Message::Resume { terms: Box::default(), has_own_budget: false }).await;
    assert_eq!(fleet.next(3, 1).await, Next::Wait(None));
    fleet.answer().await;
    assert_eq!(fleet.next(4, 1).await, Next::Nothing);
    assert!(fleet.has_succeeded().await);
}
