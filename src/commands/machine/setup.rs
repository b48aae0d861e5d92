//! `dip setup`. A key is never an argument, which other users and the shell's history would see.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Context;
use dip_llm::{Origin, Provider, Settings, dotenv};
use serde_json::json;

use crate::output::{Format, Usage, plain, print_json, warn};

#[derive(clap::Args)]
#[command(
    after_help = "The key is asked for on a terminal, and otherwise read from standard input."
)]
pub struct Args {
    /// anthropic, openai, gemini, openai-compat, or a vendor such as mistral [default: ask about the first four]
    provider: Option<Provider>,

    /// Also store the provider's address
    #[arg(long, value_name = "URL", requires = "provider")]
    base_url: Option<String>,

    /// Remove the provider's key and address
    #[arg(long, requires = "provider", conflicts_with = "base_url")]
    remove: bool,
}

/// A variable, and its new value or its removal.
type Change = (&'static str, Option<String>);

pub fn run(args: Args, format: Option<Format>) -> anyhow::Result<ExitCode> {
    let json = Format::is_json(format)?;
    let directory = std::env::current_dir()?;
    let file = Settings::load(&directory).user_file();
    let file = file.context("there is nowhere to store keys: set HOME or XDG_CONFIG_HOME")?;
    let providers = args.provider.map_or(Provider::MAIN.to_vec(), |provider| vec![provider]);
    let changes = changes(args, &providers)?;
    if !changes.is_empty() {
        dotenv::update(&file, &changes)
            .with_context(|| format!("cannot write {}", file.display()))?;
    }

    let (stored, removed): (Vec<_>, Vec<_>) =
        changes.iter().partition(|(_, value)| value.is_some());
    let [stored, removed] =
        [stored, removed].map(|all| Vec::from_iter(all.iter().map(|change| change.0)));
    let shown = file.display().to_string();
    let summary = match (&stored[..], &removed[..]) {
        ([], []) => "Nothing was changed.".to_owned(),
        ([], names) => format!("{shown} no longer sets {}.", names.join(", ")),
        (names, _) => {
            format!("Stored {} in {shown}. `dip doctor --probe` tries it.", names.join(", "))
        }
    };
    if json {
        print_json(&json!({"file": shown, "stored": stored, "removed": removed}))?;
    } else {
        writeln!(io::stdout(), "{}", plain(&summary))?;
    }

    let settings = Settings::load(&directory);
    let here = Origin::User(file);
    for (name, _) in changes {
        if let Some(origin) = settings.origin(name).filter(|origin| **origin != here) {
            warn(&format!("{name} is also set in {origin}, and that value is the one used"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn changes(args: Args, providers: &[Provider]) -> anyhow::Result<Vec<Change>> {
    let interactive = io::stdin().is_terminal();
    if args.provider.is_none() && !interactive {
        let hint = "without a terminal, name the provider: dip setup anthropic < key.txt";
        return Err(Usage(hint.into()).into());
    }
    let mut changes = Vec::new();
    for &provider in providers {
        let (keys, url_variable) = (provider.key_variables(), provider.url_variable());
        if args.remove {
            changes.extend(keys.iter().chain([&url_variable]).map(|name| (*name, None)));
            continue;
        }
        let url = match args.base_url.clone() {
            None if interactive && provider.default_url().is_none() => {
                write!(
                    io::stderr(),
                    "{url_variable}, for a local or other server (Enter skips): "
                )?;
                io::stdin().lines().next().transpose()?.unwrap_or_default()
            }
            given => given.unwrap_or_default(),
        };
        let key = if interactive {
            rpassword::prompt_password(format!("{} (hidden; Enter skips): ", keys[0]))?
        } else {
            io::read_to_string(io::stdin()).context("cannot read the key")?
        };
        for (name, value) in [(keys[0], key), (url_variable, url)] {
            let value = Settings::clean(name, &value).map_err(|error| Usage(error.message))?;
            changes.extend(value.map(|value| (name, Some(value))));
        }
    }
    if changes.is_empty() && !interactive {
        return Err(Usage("standard input holds no key".into()).into());
    }
    Ok(changes)
}
