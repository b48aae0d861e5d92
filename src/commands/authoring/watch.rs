//! `dip lint --watch`. It polls, which also works on network and container mounts.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use dip::load;

use super::scope::{Scope, summary};
use crate::diagnostics;
use crate::output::{Format, Usage};

const TICK: Duration = Duration::from_millis(200);
/// Walking directories for new workflows costs more than reading the known ones.
const TICKS_PER_WALK: usize = 5;
const CLEAR_SCREEN: &str = "\x1b[2J\x1b[H";

pub fn run(scope: &Scope, format: Format) -> anyhow::Result<ExitCode> {
    if scope.paths.contains(&"-".into()) {
        Err(Usage("stdin cannot be watched".into()))?;
    }
    let mut watched = BTreeMap::new();
    for tick in 0.. {
        let mut has_changed = tick == 0;
        if tick % TICKS_PER_WALK == 0 {
            // A walk fails when a directory is removed under it; the next will see the result.
            let paths = match load::workflows(&scope.paths) {
                Err(_) if tick > 0 => watched.keys().cloned().collect(),
                paths => paths?,
            };
            let mut before = std::mem::take(&mut watched);
            for path in paths {
                let known = before.remove(&path);
                has_changed |= known.is_none();
                watched.insert(path.clone(), known.map_or_else(|| scope.open(&path), Ok)?);
            }
            has_changed |= !before.is_empty();
        }
        for opened in watched.values_mut() {
            has_changed |= opened.compiler.refresh_all();
        }
        if has_changed {
            let found =
                diagnostics::distinct(watched.values().flat_map(|it| it.compiler.lint(&it.entry)));
            if format == Format::Text && io::stderr().is_terminal() {
                write!(io::stderr(), "{CLEAR_SCREEN}")?;
            }
            diagnostics::print(format, &found)?;
            writeln!(io::stderr(), "{} Watching for changes.", summary(&found, watched.len(), 0))?;
        }
        thread::sleep(TICK);
    }
    Ok(ExitCode::SUCCESS)
}
