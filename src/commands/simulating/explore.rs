//! `dip explore`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dip_engine::Plan;
use dip_simulator::explore::{DEFAULT_MAX_STATES, Explorer, Finding, Kind, Report, Severity};

use super::suites;
use crate::command_lists::ListFlags;
use crate::files;
use crate::output::units::estimate;
use crate::output::{self, BAD, BOLD, DIM, GOOD, WARN, count, plain, shell_quoted};

#[derive(clap::Args)]
pub struct Explore {
    /// A workflow, or `-`
    path: PathBuf,
    /// Add tests that take every reachable edge to NAME.test.json, or to FILE
    #[arg(long, value_name = "FILE", require_equals = true)]
    write_tests: Option<Option<PathBuf>>,
    /// Give up after this many states
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_STATES)]
    max_states: usize,
    /// Show each note with its scenario
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    lists: ListFlags,
}

impl Explore {
    pub fn run(self, as_json: bool) -> anyhow::Result<ExitCode> {
        let destination = self
            .write_tests
            .clone()
            .map(|file| suites::destination(file, &self.path))
            .transpose()?;
        let compiled = files::program(&self.path)?;
        let plan = Plan::new(compiled.program.clone());
        self.lists.ensure_runnable(&plan, &Default::default())?;
        let (catalog, max_states) = (compiled.settings.catalog(), self.max_states);
        let report =
            Explorer { plan: &plan, catalog, max_states, writes_tests: destination.is_some() }
                .run();
        if as_json {
            output::print_json(&report)?;
        } else {
            self.print(&report)?;
        }
        if let Some(destination) = destination {
            suites::add(&destination, &report.tests)?;
        }
        Ok(ExitCode::from(u8::from(report.findings.iter().any(|it| it.severity != Severity::Note))))
    }

    fn print(&self, report: &Report) -> io::Result<()> {
        let mut out = Vec::new();
        let (full, brief): (Vec<_>, Vec<_>) =
            report.findings.iter().partition(|it| self.verbose || it.severity != Severity::Note);
        let is_alike = |a: &&Finding, b: &&Finding| {
            a.kind == b.kind
                && a.edge == b.edge
                && a.scenario == b.scenario
                && a.details == b.details
        };
        full.chunk_by(is_alike)
            .try_for_each(|alike| write_findings(&mut out, alike, &self.path))?;
        for notes in brief.chunk_by(|a, b| a.kind == b.kind) {
            let heading = match notes[0].kind {
                Kind::DeadEdge => "no run needs the catch-all edge of",
                Kind::RestartLimit => "the run halts if a loop uses up `max_restarts` at",
                Kind::GateUnmet => "the run halts if a goal gate stays unmet:",
                Kind::RetriesExhausted => "the run halts if the retries run out at",
                _ => "the run halts on a failure of",
            };
            writeln!(out, "{BOLD}note{BOLD:#}: {heading} {}", nodes(notes))?;
        }
        if self.verbose {
            for question in &report.undecided {
                writeln!(out, "{DIM}undecided: {question}{DIM:#}")?;
            }
        } else if !report.undecided.is_empty() {
            let open = count(report.undecided.len(), "case");
            writeln!(out, "{BOLD}note{BOLD:#}: {open} could be neither reproduced nor ruled out")?;
        }
        if !self.verbose && brief.len() + report.undecided.len() > 0 {
            writeln!(out, "{DIM}--verbose shows each of these.{DIM:#}\n")?;
        }

        let tally = |severity| report.findings.iter().filter(|it| it.severity == severity).count();
        let (errors, warnings) =
            (count(tally(Severity::Error), "error"), count(tally(Severity::Warning), "warning"));
        let (verdict, style) =
            if report.complete { ("complete", GOOD) } else { ("incomplete", WARN) };
        writeln!(
            out,
            "{style}{verdict}{style:#}: {}, {errors}, {warnings}",
            count(report.states, "state")
        )?;
        if !report.complete {
            let limits: Vec<&str> = report.limits.iter().map(String::as_str).collect();
            writeln!(out, "Nothing is claimed to be unreachable, as {}.", limits.join(", and "))?;
        }
        if let Some(bound) = report.bound.filter(|bound| bound.agent_calls > 0) {
            let calls = count(bound.agent_calls.try_into().unwrap_or(usize::MAX), "agent call");
            writeln!(
                out,
                "No run makes more than {calls}, estimated at up to {}.",
                estimate(bound.cost_usd)
            )?;
        }
        anstream::stdout().write_all(&out)
    }
}

/// They differ only in their nodes.
fn write_findings(out: &mut impl Write, alike: &[&Finding], path: &Path) -> io::Result<()> {
    let [finding, others @ ..] = alike else { return Ok(()) };
    let (word, style) = match finding.severity {
        Severity::Error => ("error", BAD),
        Severity::Warning => ("warning", WARN),
        Severity::Note => ("note", BOLD),
    };
    writeln!(out, "{style}{word}{style:#}: {BOLD}{}{BOLD:#}", plain(&finding.message))?;
    if !others.is_empty() {
        writeln!(out, "  the same goes for {}", nodes(others))?;
    }
    finding.details.iter().try_for_each(|detail| writeln!(out, "  {}", plain(detail)))?;
    if let Some(scenario) = &finding.scenario {
        let flags: String =
            scenario.flags().map(|flag| format!(" -s {}", shell_word(&flag))).collect();
        let (file, deep) =
            (shell_word(&path.to_string_lossy()), if finding.deep { " --deep" } else { "" });
        writeln!(out, "  {DIM}${DIM:#} dip simulate {}", plain(&format!("{file}{deep}{flags}")))?;
    }
    writeln!(out)
}

fn nodes(findings: &[&Finding]) -> String {
    findings.iter().map(|it| plain(&it.node)).collect::<Vec<_>>().join(", ")
}

fn shell_word(text: &str) -> String {
    shell_quoted(text, "_-./=,:")
}
