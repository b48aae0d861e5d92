//! `dip doctor` with no file: can this machine run workflows?

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use dip_exec::{SandboxPolicy, Shell};
use dip_llm::{
    Catalog, Client, ErrorClass, Message, Provider, Request, RetryPolicy, Settings, Target,
};
use serde::Serialize;
use serde_json::json;

use crate::output::{BAD, DIM, Format, GOOD, WARN, plain, print_json};

/// Each program that a run may start, what needs it, and how much its absence matters.
const PROGRAMS: [(&str, &str, Status); 6] = [
    ("sh", "tool nodes and agents need it", Status::Fail),
    ("git", "worktree isolation needs it", Status::Warn),
    ("claude", "only the claude-code backend needs it", Status::Off),
    ("claude-agent-acp", "only the acp backend needs it", Status::Off),
    ("codex-acp", "only the acp backend needs it, for openai", Status::Off),
    ("gemini", "only the acp backend needs it, for gemini", Status::Off),
];

#[derive(clap::Args)]
#[group(id = "machine")]
pub struct Args {
    /// Make one tiny paid call to each provider, or to the models named
    #[arg(long, num_args = 0.., value_name = "PROVIDER/MODEL")]
    probe: Option<Vec<Target>>,
}

#[derive(Serialize)]
struct Check {
    area: &'static str,
    name: String,
    status: Status,
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// Absent, and optional.
    Off,
    Warn,
    Fail,
}

pub fn run(args: Args, format: Option<Format>) -> anyhow::Result<ExitCode> {
    let worst = examine(args, Format::is_json(format)?)?;
    Ok(ExitCode::from(u8::from(worst == Status::Fail)))
}

/// Prints every check, and gives the worst result.
pub fn examine(args: Args, json: bool) -> anyhow::Result<Status> {
    let settings = Settings::load(&std::env::current_dir()?);
    let is_shown = |each: &Provider| Provider::MAIN.contains(each) || settings.mentions(*each);
    let shown = Provider::ALL.into_iter().filter(is_shown);
    let mut checks: Vec<_> = shown.map(|each| provider(&settings, each)).collect();
    checks.extend(settings_problems(&settings));
    if let Some(named) = args.probe {
        checks.extend(probes(&settings, named)?);
    }
    checks.extend(PROGRAMS.map(program));
    if let Some(claude) =
        checks.iter_mut().find(|it| it.name == "claude" && it.status == Status::Ok)
    {
        check_login(claude, &settings)?;
    }
    checks.extend([work_tree(), sandbox()?]);

    let worst = checks.iter().map(|check| check.status).fold(Status::Ok, Status::max);
    if json {
        print_json(&json!({"ok": worst != Status::Fail, "checks": checks}))?;
    } else {
        print(&checks)?;
    }
    Ok(worst)
}

fn provider(settings: &Settings, provider: Provider) -> Check {
    let (status, detail) = match settings.endpoint(provider) {
        Ok(endpoint) => {
            let key =
                endpoint.key_source.as_ref().map(|(name, from)| format!("{name} from {from}"));
            (Status::Ok, format!("{}, with {}", endpoint.address(), key.unwrap_or("no key".into())))
        }
        Err(error) if settings.mentions(provider) => (Status::Fail, error.message),
        Err(error) => (Status::Off, error.message),
    };
    let detail = detail.trim_start_matches(&format!("{provider} ")).to_owned();
    Check { area: "providers", name: provider.to_string(), status, detail }
}

fn settings_problems(settings: &Settings) -> Vec<Check> {
    let mut problems = settings.warnings().to_vec();
    let exposed = settings.key_files().into_iter().filter(|file| has_mode(file, 0o044));
    problems.extend(exposed.map(|file| {
        format!("other users can read the keys in {}; `chmod 600` it", file.display())
    }));
    if Provider::ALL.iter().all(|each| settings.endpoint(*each).is_err()) {
        problems.push("no provider is set up, so native agents can only be simulated".into());
    }
    let warning =
        |detail| Check { area: "providers", name: "settings".into(), status: Status::Warn, detail };
    problems.into_iter().map(warning).collect()
}

fn probes(settings: &Settings, mut targets: Vec<Target>) -> anyhow::Result<Vec<Check>> {
    let (outage, idle) = (Duration::ZERO, Duration::from_secs(60));
    let policy = RetryPolicy { outage, idle, ..RetryPolicy::default() };
    let client = settings.client(Catalog::default()).with_policy(policy);
    let mut checks = Vec::new();
    if targets.is_empty() {
        for provider in Provider::ALL.into_iter().filter(|each| settings.endpoint(*each).is_ok()) {
            if let Some(model) = client.catalog().cheapest(provider.name()) {
                targets.push(Target::new(provider.name(), &model.id));
            } else {
                let detail = format!("name a model to try: --probe {provider}/MODEL");
                checks.push(Check {
                    area: "calls",
                    name: provider.to_string(),
                    status: Status::Off,
                    detail,
                });
            }
        }
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    checks.extend(targets.into_iter().map(|target| runtime.block_on(probe(&client, target))));
    Ok(checks)
}

async fn probe(client: &Client, target: Target) -> Check {
    let (name, messages) = (target.provider.clone(), vec![Message::user("Say OK.")]);
    let request = Request { target, messages, max_output_tokens: Some(1), ..Request::default() };
    let (status, detail) = match client.complete(&request, &mut drop).await {
        Ok(reply) => (Status::Ok, format!("{} answered", reply.target.model)),
        Err(error) if error.class == ErrorClass::RateLimit => (Status::Warn, error.message),
        Err(error) => (Status::Fail, error.message),
    };
    Check { area: "calls", name, status, detail }
}

fn program((name, need, if_absent): (&str, &str, Status)) -> Check {
    let (status, detail) = match which::which(name) {
        Ok(path) => (Status::Ok, path.display().to_string()),
        Err(_) => (if_absent, format!("not on PATH; {need}")),
    };
    Check { area: "programs", name: name.into(), status, detail }
}

fn check_login(claude: &mut Check, settings: &Settings) -> std::io::Result<()> {
    let (directory, environment) = (std::env::current_dir()?, std::env::vars_os().collect());
    let shell = Shell { directory, environment, ..Shell::default() };
    let client = settings.client(Catalog::default());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    if let Err(unready) = runtime.block_on(dip_agent::check_claude_login(&shell, &client)) {
        (claude.status, claude.detail) = (Status::Warn, unready.to_string());
    }
    Ok(())
}

fn has_mode(file: &Path, any_of: u32) -> bool {
    file.metadata().is_ok_and(|file| file.permissions().mode() & any_of != 0)
}

fn work_tree() -> Check {
    let git = |args: &[&str]| {
        let output = Command::new("git").args(args).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let (status, detail) = match git(&["rev-parse", "--show-toplevel"]) {
        None => (Status::Off, "none here; worktree isolation needs one".into()),
        Some(root) if git(&["rev-parse", "--verify", "HEAD"]).is_none() => {
            (Status::Warn, format!("{root} has no commit yet; worktree isolation needs one"))
        }
        Some(root) if git(&["var", "GIT_COMMITTER_IDENT"]).is_none() => (
            Status::Warn,
            format!("commands cannot commit in {root}: set user.name and user.email"),
        ),
        Some(root) => (Status::Ok, root),
    };
    Check { area: "git", name: "work tree".into(), status, detail }
}

fn sandbox() -> std::io::Result<Check> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (status, detail) = match runtime.block_on(SandboxPolicy::default().prove(&Shell::default()))
    {
        Ok(()) => (Status::Ok, "a trial write outside it was stopped".to_owned()),
        Err(error) => (Status::Warn, error.to_string()),
    };
    let name = if cfg!(target_os = "macos") { "Seatbelt" } else { "Landlock" };
    Ok(Check { area: "jail", name: name.into(), status, detail })
}

fn print(checks: &[Check]) -> std::io::Result<()> {
    let mut out = anstream::stdout();
    for area in checks.chunk_by(|a, b| a.area == b.area) {
        writeln!(out, "{}", area[0].area)?;
        for Check { name, status, detail, .. } in area {
            let (style, word) = match status {
                Status::Ok => (GOOD, "ok"),
                Status::Off => (DIM, "-"),
                Status::Warn => (WARN, "warn"),
                Status::Fail => (BAD, "FAIL"),
            };
            writeln!(out, "  {style}{word:4}{style:#}  {:16}  {}", plain(name), plain(detail))?;
        }
    }
    Ok(())
}
