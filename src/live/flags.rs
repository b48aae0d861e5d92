//! The flags of `run` and `resume`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, FromArgMatches, ValueEnum};
use dip::settings;
use dip_engine::{Answer, Id, RunStatus};
use dip_exec::{Environment, SandboxMode};
use dip_history::{Options, Persona, StandIn};
use dip_ir::{Backend, Budget};
use dip_runner::{Answerer, GitCheck, Launch, Supplied, Webhook};

use crate::command_lists::ListFlags;
use crate::output::Usage;

#[derive(Args)]
pub struct Flags {
    /// Work in this directory
    #[arg(short, long, value_name = "DIR")]
    pub workdir: Option<PathBuf>,
    /// Give one of the workflow's inputs; for a file input, its path
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    input: Vec<(String, String)>,
    /// Give an input from a file, which keeps a secret off the command line
    #[arg(long, value_name = "NAME=PATH", value_parser = pair)]
    input_file: Vec<(String, String)>,
    /// Replace the value of one of the workflow's vars
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    param: Vec<(String, String)>,
    /// Keep the run's files here instead of in .tracker/runs
    #[arg(long, value_name = "DIR")]
    artifact_dir: Option<PathBuf>,
    /// Exit with 2 if a gate was overridden
    #[arg(long)]
    fail_on_override: bool,
    /// Resume with a bundle other than the one that the run began from
    #[arg(long)]
    force_bundle_mismatch: bool,
    /// How to check for a git repository
    #[arg(long, value_name = "MODE", default_value = "auto")]
    git: Git,
    /// Let `--git init` make a repository
    #[arg(long)]
    allow_init: bool,
    /// Work in a new git worktree, and leave the work on the branch dip/ID
    #[arg(long)]
    worktree: bool,
    /// Do not save the files of a git work tree for `dip rewind`
    #[arg(long)]
    no_snapshots: bool,
    /// After a rewind or on another worker, go on even without files that the run wrote and that cannot be restored
    #[arg(long)]
    pub allow_missing: bool,

    /// Print lines of progress instead of the dashboard
    #[arg(long, help_heading = "Watching")]
    pub no_tui: bool,
    /// Print each event as a line of JSON
    #[arg(long, help_heading = "Watching")]
    pub json: bool,
    /// Also print what agents and commands say and do
    #[arg(short, long, help_heading = "Watching")]
    pub verbose: bool,
    /// Run in the background, and print the run's id
    #[arg(short, long, help_heading = "Watching", conflicts_with_all = ["json", "verbose"])]
    pub detach: bool,
    /// Give this shell command a JSON event on stdin when something waits for a person, pauses or ends
    #[arg(long, value_name = "COMMAND", help_heading = "Watching")]
    notify: Option<String>,
    /// When the run ends, write its files to this git bundle
    #[arg(long, value_name = "FILE", help_heading = "Watching")]
    pub export_bundle: Option<PathBuf>,

    /// Use this provider for every agent
    #[arg(long, help_heading = "Agents")]
    provider: Option<String>,
    /// Use this model for every agent
    #[arg(long, help_heading = "Agents")]
    model: Option<String>,
    /// The backend of the agents that name none
    #[arg(long, help_heading = "Agents", value_parser = PossibleValuesParser::new(Backend::WORDS).try_map(|it| Backend::from_word(&it).ok_or("unknown")))]
    backend: Option<Backend>,
    /// What agents' commands may touch [default: $DIP_SANDBOX, else workspace]
    #[arg(long, value_name = "MODE", help_heading = "Agents", value_parser = PossibleValuesParser::new(["off", "workspace", "strict"]).try_map(|it| it.parse::<SandboxMode>()))]
    sandbox: Option<SandboxMode>,
    /// Let agents write this directory too, besides those in $DIP_SANDBOX_WRITE
    #[arg(long, value_name = "DIR", help_heading = "Agents")]
    sandbox_write: Vec<PathBuf>,
    /// Reach the providers through this gateway
    #[arg(long, value_name = "URL", help_heading = "Agents")]
    gateway_url: Option<String>,
    /// The kind of gateway
    #[arg(long, value_name = "KIND", help_heading = "Agents", value_parser = ["cf-aig", "bedrock"])]
    gateway_kind: Option<String>,

    /// Stop when the run has used this many tokens; 0 is no limit
    #[arg(long, value_name = "N", help_heading = "Budgets")]
    max_tokens: Option<u64>,
    /// Stop when the run has cost this many cents; 0 is no limit
    #[arg(long, value_name = "CENTS", help_heading = "Budgets")]
    max_cost: Option<u64>,
    /// Stop after this long, such as 90m, not counting waits for people
    #[arg(long, value_name = "TIME", help_heading = "Budgets", value_parser = duration)]
    max_wall_time: Option<Duration>,
    /// Do not count the time for which the machine is suspended
    #[arg(long, help_heading = "Budgets")]
    sleep_aware_budget: bool,

    /// Answer every gate with its default or first option
    #[arg(long, help_heading = "Gates", group = "answerer")]
    auto_approve: bool,
    /// Have a model answer the gates
    #[arg(long, value_name = "PERSONA", help_heading = "Gates", conflicts_with = "webhook_url", value_parser = PossibleValuesParser::new(["lax", "mid", "hard", "mentor"]).try_map(|it| serde_json::from_value::<Persona>(it.into())))]
    autopilot: Option<Persona>,
    /// Post each gate to this URL, and wait for a callback
    #[arg(long, value_name = "URL", help_heading = "Gates", group = "answerer")]
    webhook_url: Option<String>,
    /// The webhook's Authorization header
    #[arg(
        long,
        value_name = "VALUE",
        help_heading = "Gates",
        env = "DIP_WEBHOOK_AUTH",
        hide_env_values = true
    )]
    webhook_auth: Option<String>,
    /// The loopback address on which to take callbacks
    #[arg(long, value_name = "ADDR", help_heading = "Gates", default_value = ":8789", value_parser = address)]
    gate_callback_addr: SocketAddr,
    /// How long to wait for a callback
    #[arg(long, value_name = "TIME", help_heading = "Gates", default_value = "10m", value_parser = duration)]
    gate_timeout: Duration,
    /// What a gate does when no callback comes
    #[arg(long, value_name = "ACTION", help_heading = "Gates", default_value = "fail", value_parser = ["fail", "success"])]
    gate_timeout_action: String,

    #[command(flatten)]
    lists: ListFlags,
    /// The most bytes of each output stream that a tool may keep
    #[arg(long, value_name = "BYTES", help_heading = "Commands")]
    max_output_limit: Option<usize>,

    #[command(flatten)]
    pub fleet: super::fleet::FleetFlags,

    /// What `dip answer` gives a parked run.
    #[arg(skip)]
    pub answer: Option<(Id, Answer)>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Git {
    Auto,
    Off,
    Warn,
    Require,
    Init,
}

impl Flags {
    /// To continue a parked run in the background, with this answer.
    pub fn answering(task: Id, answer: Answer, stored: &Options) -> anyhow::Result<Self> {
        Ok(Self { answer: Some((task, answer)), ..Self::in_background(stored)? })
    }

    /// To continue a run or a batch that nobody watches.
    pub fn in_background(stored: &Options) -> anyhow::Result<Self> {
        let none_given =
            Self::augment_args(clap::Command::new("dip")).try_get_matches_from(["dip"])?;
        let autopilot = match stored.stand_in {
            Some(StandIn::Autopilot(persona)) => Some(persona),
            _ => None,
        };
        let defaults = Self::from_arg_matches(&none_given)?;
        Ok(Self { detach: true, autopilot, ..defaults })
    }

    /// For `dip batch --help`.
    pub fn as_for_batch(flag: Arg) -> Arg {
        match flag.get_long().unwrap_or_default() {
            "max-cost" => flag.help("Stop when all items together have cost this many cents"),
            "max-tokens" => flag.help("Stop when all items together have used this many tokens"),
            "max-wall-time" => flag.help("Fail an item after this long, not counting its waits"),
            "detach" => flag.help("Run in the background, and print the batch's id"),
            "no-tui" => flag.help("Print lines of progress instead of a table"),
            "json" => flag.help("Print a line of JSON when an item starts or stops"),
            "worktree"
            | "verbose"
            | "export-bundle"
            | "force-bundle-mismatch"
            | "git"
            | "allow-init"
            | "webhook-url"
            | "webhook-auth"
            | "gate-callback-addr"
            | "gate-timeout"
            | "gate-timeout-action" => flag.hide(true),
            _ => flag,
        }
    }

    pub fn ensure_fit_for_batch(&self) -> Result<(), Usage> {
        let (flag, why) = match () {
            () if self.webhook_url.is_some() => {
                ("--webhook-url", "it parks at a gate; `--notify` tells of that")
            }
            () if self.verbose => ("--verbose", "`dip logs -v RUN` shows one item"),
            () if self.export_bundle.is_some() => ("--export-bundle", "each item ends on a branch"),
            () if self.git != Git::Auto => ("--git", "each item needs a repository"),
            () if self.force_bundle_mismatch => {
                ("--force-bundle-mismatch", "it keeps its workflow")
            }
            () => return Ok(()),
        };
        Err(Usage(format!("a batch takes no `{flag}`: {why}")))
    }

    pub fn ensure_fit_for_fleet(&self, json: bool) -> Result<(), Usage> {
        let workers = "that is each worker's own setting";
        let (flag, why) = match () {
            () if json && self.json => ("--json", "`--format json` has stdout"),
            () if self.webhook_url.is_some() => {
                ("--webhook-url", "it parks at a gate; `--notify` tells of that")
            }
            () if self.gateway_url.is_some() => ("--gateway-url", workers),
            () if self.gateway_kind.is_some() => ("--gateway-kind", workers),
            () if !self.sandbox_write.is_empty() => ("--sandbox-write", workers),
            () if self.artifact_dir.is_some() => ("--artifact-dir", "its files move with it"),
            () if self.no_snapshots => ("--no-snapshots", "those are how its files move"),
            () if self.export_bundle.is_some() => ("--export-bundle", "`dip pull` takes its work"),
            () if self.git != Git::Auto => ("--git", "it always needs a repository"),
            () => return Ok(()),
        };
        Err(Usage(format!("a run on a fleet takes no `{flag}`: {why}")))
    }

    /// What follows is a run or a batch of this machine's.
    pub fn ensure_local(&self) -> Result<(), Usage> {
        let misplaced = "`--fleet` starts a new run or batch, and this one is this machine's";
        if self.fleet.is_wanted { Err(Usage(misplaced.to_owned())) } else { Ok(()) }
    }

    pub fn exit_code(&self, status: RunStatus) -> ExitCode {
        match status {
            RunStatus::ValidationOverridden if self.fails_on_override() => ExitCode::from(2),
            status => super::exit_code(status),
        }
    }

    pub fn launch(&self, directory: &Path) -> anyhow::Result<Launch> {
        let mut providers = dip_llm::Settings::load(directory);
        for (name, value) in
            [("DIP_GATEWAY_URL", &self.gateway_url), ("DIP_GATEWAY_KIND", &self.gateway_kind)]
        {
            if let Some(value) = value {
                providers = providers.with_flag(name, value);
            }
        }
        let texts =
            self.input.iter().map(|(name, text)| (name.clone(), Supplied::Text(text.clone())));
        let files = self
            .input_file
            .iter()
            .map(|(name, path)| (name.clone(), Supplied::ContentOf(path.into())));
        let environment = settings::environment();
        Ok(Launch {
            options: self.options(&environment)?,
            inputs: texts.chain(files).collect(),
            params: self.param.iter().cloned().collect(),
            // Zero has always meant no limit of the flag's own.
            budget: Budget {
                tokens: self.max_tokens.filter(|&limit| limit > 0),
                cost_cents: self.max_cost.filter(|&limit| limit > 0),
                wall_time: self.max_wall_time.filter(|limit| !limit.is_zero()),
                stall: None,
            },
            git: self.git_check()?,
            worktree: self.worktree,
            force_bundle_mismatch: self.force_bundle_mismatch,
            answerer: self.answerer()?,
            answer: self.answer.clone(),
            gates_take_turns: self.stand_in().is_none() && !self.detach && has_piped_input(),
            environment,
            providers,
            ..Launch::default()
        })
    }

    pub fn fails_on_override(&self) -> bool {
        self.fail_on_override || settings::environment().is_on("FAIL_ON_OVERRIDE")
    }

    fn options(&self, environment: &Environment) -> anyhow::Result<Options> {
        Ok(Options {
            backend: self.backend,
            provider: self.provider.clone(),
            model: self.model.clone(),
            sandbox: match self.sandbox {
                None => settings::sandbox(environment).map_err(|it| Usage(it.to_string()))?,
                given => given,
            },
            sandbox_write: settings::writable(environment, &self.sandbox_write),
            max_output: self.max_output_limit.filter(|&limit| limit > 0),
            artifact_dir: self.artifact_dir.as_ref().map(std::path::absolute).transpose()?,
            sleep_aware: self.sleep_aware_budget,
            no_snapshots: self.no_snapshots,
            notify: self.notify.clone(),
            stand_in: self.stand_in(),
            ..self.lists.options()
        })
    }

    fn git_check(&self) -> Result<GitCheck, Usage> {
        Ok(match self.git {
            Git::Auto => GitCheck::Auto,
            Git::Off => GitCheck::Off,
            Git::Warn => GitCheck::Warn,
            Git::Require => GitCheck::Require,
            Git::Init if self.allow_init => GitCheck::Init,
            Git::Init => return Err(Usage("`--git init` also needs `--allow-init`".to_owned())),
        })
    }

    fn stand_in(&self) -> Option<StandIn> {
        match &self.webhook_url {
            _ if self.auto_approve => Some(StandIn::AutoApprove),
            Some(_) => Some(StandIn::Webhook),
            None => self.autopilot.map(StandIn::Autopilot),
        }
    }

    fn answerer(&self) -> Result<Answerer, Usage> {
        Ok(match (&self.webhook_url, self.autopilot) {
            _ if self.auto_approve => Answerer::AutoApprove,
            (Some(url), _) => Answerer::Webhook(Webhook {
                url: url
                    .parse()
                    .map_err(|error| Usage(format!("`--webhook-url` is not a URL: {error}")))?,
                authorization: self.webhook_auth.clone(),
                callback: self.gate_callback_addr,
                timeout: self.gate_timeout,
                approves_on_timeout: self.gate_timeout_action == "success",
            }),
            (None, Some(persona)) => Answerer::Autopilot(persona),
            (None, None) => Answerer::People,
        })
    }
}

/// Neither a terminal nor `/dev/null`, which are both devices.
fn has_piped_input() -> bool {
    use rustix::fs::{FileType, fstat};
    fstat(std::io::stdin())
        .is_ok_and(|it| FileType::from_raw_mode(it.st_mode) != FileType::CharacterDevice)
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("expected a name, `=` and a value")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed =
        text.parse::<jiff::SignedDuration>().ok().and_then(|duration| duration.try_into().ok());
    parsed
        .or((text == "0").then_some(Duration::ZERO))
        .ok_or("expected a time such as 45s, 10m or 1h30m")
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost").unwrap_or(text).strip_prefix(':');
    let full = port.map_or_else(|| text.to_owned(), |port| format!("127.0.0.1:{port}"));
    full.parse().map_err(|_| "expected a port such as :8789, or an address such as 127.0.0.1:8789")
}
