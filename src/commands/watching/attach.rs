//! `dip attach`.

use std::io::{self, Write};
use std::process::ExitCode;

use dip_engine::Plan;
use dip_history::StoredRun;
use dip_runner::remote::{self, Link};

use super::logs;
use crate::dashboard::{self, Dashboard};

pub fn run(run: &StoredRun, json: bool) -> anyhow::Result<ExitCode> {
    if json || !dashboard::is_possible() {
        return logs::run(run, true, false, json);
    }
    let (plan, was_live) = (Plan::new(run.compile()?.program), run.is_live());
    let mut dashboard = Dashboard::new(Link::Remote(run.clone().into()), plan);
    let updates = remote::follow(run, |record| dashboard.record(record))?;
    dashboard.lingers = !was_live;
    if let Some(view) = dashboard.show(updates)? {
        crate::live::fleet::tell_refusal(run);
        return logs::conclude(run, &view);
    }
    writeln!(io::stdout(), "The run goes on. Watch it with: dip attach {}", run.manifest.id)?;
    Ok(ExitCode::SUCCESS)
}
