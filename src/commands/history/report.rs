//! `dip report`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use dip::fleet::BatchState;
use dip_history::StoredRun;
use dip_history::batch::{Report, StoredBatch, Table};
use dip_history::report;

use crate::live::fleet;
use crate::output::{BOLD, Usage, one_line, plain, print_json, table, unstyled};
use crate::runs::{self, Which};
use crate::save::{self, Kind};

pub fn run(
    which: &Which,
    against: Option<&str>,
    output: Option<PathBuf>,
    json: bool,
) -> anyhow::Result<ExitCode> {
    let either = |own: Option<StoredBatch>, fleets: Option<BatchState>| {
        let summary = own.map(|it| it.summary()).transpose()?.or(fleets.map(|it| it.summary()));
        anyhow::Ok(summary.map(Report::of))
    };
    let batch = either(which.batch()?, which.fleet_batch()?)?;
    let other = against.map(|id| either(runs::batch(id)?, fleet::batch::find(id)?)).transpose()?;
    match (batch, other) {
        (None, None) => of_run(which.find()?, output, json),
        (Some(batch), None) => of_batch(&batch, output, json),
        (Some(batch), Some(Some(other))) => of_batch(&batch.against(other), output, json),
        _ => {
            Err(Usage("`--against` compares two batches, which `dip list` shows".to_owned()).into())
        }
    }
}

fn of_run(run: StoredRun, output: Option<PathBuf>, json: bool) -> anyhow::Result<ExitCode> {
    let (manifest, page) = (run.manifest.clone(), report::page(run)?);
    if let Some(path) = output {
        return write(&path, &page, json);
    }
    let path = dip_runner::write_artifact(&manifest, "report.html", &page)
        .context("the report needs another place, which `-o FILE` gives")?;
    print_path(&path, json)
}

fn of_batch(batch: &Report, output: Option<PathBuf>, json: bool) -> anyhow::Result<ExitCode> {
    if let Some(path) = output {
        return write(&path, &report::batch::page(batch), json);
    } else if json {
        print_json(batch)?;
        return Ok(ExitCode::SUCCESS);
    }
    let part = |Table { title, headings, rows }| {
        let rows: Vec<_> = rows.into_iter().map(unstyled).collect();
        format!("{BOLD}{}{BOLD:#}\n{}", one_line(&title), table(headings, &rows))
    };
    let parts: Vec<_> = batch.tables().into_iter().map(part).collect();
    write!(anstream::stdout(), "{}", parts.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn write(path: &Path, page: &str, json: bool) -> anyhow::Result<ExitCode> {
    if path.as_os_str() != "-" {
        save::output(path, Kind::Page, page.as_bytes())?;
        print_path(path, json)
    } else if json {
        Err(Usage("`-o -` and `--format json` both want stdout".to_owned()).into())
    } else {
        crate::output::print(page)
    }
}

fn print_path(path: &Path, json: bool) -> anyhow::Result<ExitCode> {
    match json {
        true => print_json(&serde_json::json!({ "path": path.to_string_lossy() }))?,
        false => writeln!(io::stdout(), "{}", plain(&path.to_string_lossy()))?,
    }
    Ok(ExitCode::SUCCESS)
}
