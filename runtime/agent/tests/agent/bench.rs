//! A session in a scratch directory, against a scripted model.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Mutex;

use dip_agent::{Config, Host, Outcome, Progress, Record, Report, Session, ToolEnd};
use dip_exec::{CancellationToken, Environment, Shell};
use dip_llm::{Catalog, RetryPolicy, Target};
use dip_scripted_model::{ScriptedModel, Seen, Turn};
use dip_words::Params;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Bench {
    pub config: Config,
    pub steering: Mutex<Vec<String>>,
    /// The host cancels once it has stored a record like this.
    pub cancel_at: fn(&Record) -> bool,
    pub policy: RetryPolicy,
    root: TempDir,
}

pub struct Run {
    pub report: Report,
    pub outcome: Outcome,
    pub records: Vec<Record>,
    pub progress: Vec<Progress>,
    pub requests: Vec<Seen>,
}

struct Recorder<'a> {
    bench: &'a Bench,
    records: Mutex<Vec<Record>>,
    progress: Mutex<Vec<Progress>>,
    cancel: CancellationToken,
}

impl Bench {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        let directory = root.path().canonicalize().unwrap().join("work");
        fs::create_dir(&directory).unwrap();
        let path = format!("{}/bin:/usr/bin:/bin", root.path().display());
        let environment = Environment::default().with("PATH", path).with("HOME", root.path());
        let config = Config {
            target: Target::new("anthropic", "claude-sonnet-4-6"),
            prompt: "Do the task.".into(),
            shell: Shell { directory, environment, ..Shell::default() },
            ..Config::default()
        };
        Self {
            config,
            steering: Mutex::default(),
            cancel_at: |_| false,
            policy: RetryPolicy::default(),
            root,
        }
    }

    pub fn set(mut self, key: &str, value: &str) -> Self {
        self.config.settings.params.set(key, value).unwrap();
        self
    }

    pub fn with(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }

    pub fn env(self, name: &str, value: &str) -> Self {
        self.with(|config| config.shell.environment.extend([(name, value)]))
    }

    /// `..` leads to a scratch directory outside the working one.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.config.shell.directory.join(relative)
    }

    pub fn file(self, relative: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Puts a shell script first on the `PATH`.
    pub fn program(self, name: &str, script: &str) -> Self {
        let bench = self.file(&format!("../bin/{name}.txt"), format!("#!/bin/sh\n{script}\n"));
        let [text, program] =
            [".txt", ""].map(|end| bench.root.path().join(format!("bin/{name}{end}")));
        // Copied by another process: a file that a forking test has open for writing cannot be run.
        assert!(
            std::process::Command::new("cp").arg(text).arg(&program).status().unwrap().success()
        );
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
        bench
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn run(&self, turns: impl IntoIterator<Item = Turn>) -> Run {
        self.resume(Vec::new(), turns)
    }

    pub fn resume(&self, past: Vec<Record>, turns: impl IntoIterator<Item = Turn>) -> Run {
        self.against(ScriptedModel::start(turns), past)
    }

    pub fn against(&self, model: ScriptedModel, past: Vec<Record>) -> Run {
        let client = dip_llm::Settings::from_iter(model.env()).client(Catalog::default());
        let client = client.with_policy(self.policy);
        let (records, progress) = (Mutex::new(past.clone()), Mutex::default());
        let host = Recorder { bench: self, records, progress, cancel: CancellationToken::new() };
        let session =
            Session { config: &self.config, client: &client, host: &host, cancel: &host.cancel };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let report = runtime.block_on(session.run(past));
        Run {
            outcome: Outcome::of(&report, &self.config),
            report,
            records: host.records.into_inner().unwrap(),
            progress: host.progress.into_inner().unwrap(),
            requests: model.requests(),
        }
    }

    /// What the model is told when it makes one call.
    pub fn call(&self, name: &str, arguments: Value) -> Result<String, String> {
        let run = self.run([Turn::call(name, arguments), done()]);
        let content = run.last().results()[0].to_owned();
        if run.tool_ends()[0].result.is_error { Err(content) } else { Ok(content) }
    }
}

impl Host for Recorder<'_> {
    fn record(&self, record: Record) -> BoxFuture<'_, ()> {
        if (self.bench.cancel_at)(&record) {
            self.cancel.cancel();
        }
        // Through text, as in a journal.
        let stored = serde_json::from_str(&serde_json::to_string(&record).unwrap()).unwrap();
        self.records.lock().unwrap().push(stored);
        Box::pin(async {})
    }

    fn progress(&self, progress: Progress) {
        self.progress.lock().unwrap().push(progress);
    }

    fn steering(&self) -> Vec<String> {
        std::mem::take(&mut self.bench.steering.lock().unwrap())
    }
}

impl Run {
    pub fn last(&self) -> &Seen {
        self.requests.last().unwrap()
    }

    pub fn context(&self, key: &str) -> &str {
        &self.outcome.context.iter().find(|(name, _)| *name == key).unwrap().1
    }

    pub fn reason(&self) -> &str {
        self.outcome.reason.as_deref().unwrap()
    }

    /// For each request, how many of the user's texts contain `text`.
    pub fn times_told(&self, text: &str) -> Vec<usize> {
        let count =
            |seen: &Seen| seen.user_texts().iter().filter(|said| said.contains(text)).count();
        self.requests.iter().map(count).collect()
    }

    pub fn tool_ends(&self) -> Vec<&ToolEnd> {
        let ends = self.records.iter().filter_map(|record| match record {
            Record::ToolEnded(end) => Some(end),
            _ => None,
        });
        ends.collect()
    }

    pub fn warnings(&self) -> Vec<&str> {
        let warnings = self.progress.iter().filter_map(|progress| match progress {
            Progress::Warning(message) => Some(message.as_str()),
            _ => None,
        });
        warnings.collect()
    }
}

pub fn done() -> Turn {
    Turn::text("Done.")
}

pub fn bash(command: impl Into<String>) -> Turn {
    Turn::call("bash", json!({"command": command.into()}))
}

pub fn read(path: impl Into<String>) -> Turn {
    Turn::call("read", json!({"path": path.into()}))
}

pub fn write(path: &str, content: &str) -> Turn {
    Turn::call("write", json!({"path": path, "content": content}))
}

/// Turns that each make a different harmless call.
pub fn busy(turns: usize) -> impl Iterator<Item = Turn> {
    (0..turns).map(|turn| Turn::call("glob", json!({"pattern": format!("{turn}*")})))
}
