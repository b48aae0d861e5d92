//! `dip explore`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dip::load;
use dip_check::Diagnostic;
use dip_engine::Plan;
use dip_simulator::explore::{
    self, DEFAULT_MAX_STATES, Explorer, Finding, Kind, Loose, Report, Severity, diagnose,
};
use serde_json::{Value, json};

use super::suites;
use crate::command_lists::ListFlags;
use crate::commands::{forecast, parallel::in_parallel};
use crate::diagnostics;
use crate::output::units::estimate;
use crate::output::{self, BOLD, DIM, Format, GOOD, Usage, WARN, count, plain, shell_quoted};

#[derive(clap::Args)]
pub struct Explore {
    /// Files, directories or `-` [default: the current directory]
    paths: Vec<PathBuf>,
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

struct Explored {
    path: PathBuf,
    /// Why it cannot run, or else one for each of the report's findings.
    diagnostics: Vec<Diagnostic>,
    report: Option<Report>,
    /// For a workflow with no bound and no budget, one in cents that few runs would meet.
    advised_cents: Option<u64>,
    budget_cents: Option<u64>,
}

impl Explore {
    pub fn run(self, format: Format) -> anyhow::Result<ExitCode> {
        let paths = load::some_workflows(&self.paths)?;
        if paths.len() > 1 && matches!(self.write_tests, Some(Some(_))) {
            Err(Usage("--write-tests=FILE takes one workflow".into()))?;
        }
        let destination =
            |path: &PathBuf| self.write_tests.clone().map(|it| suites::destination(it, path));
        let destinations: Vec<_> =
            paths.iter().filter_map(destination).collect::<Result<_, _>>()?;
        let is_one_file = matches!(&self.paths[..], [only] if !only.is_dir());
        let all = in_parallel(&paths, |it| self.explore(it, is_one_file && format == Format::Text));
        let all: Vec<Explored> = all.into_iter().collect::<anyhow::Result<_>>()?;

        match format {
            Format::Text => all.iter().try_for_each(|it| self.print(it, is_one_file))?,
            Format::Json if is_one_file => output::print_json(&to_json(&all[0]))?,
            Format::Json => output::print_json(&all.iter().map(to_json).collect::<Value>())?,
            _ => {
                let found = all.iter().flat_map(|it| &it.diagnostics).filter(|it| self.shows(it));
                diagnostics::print(format, &diagnostics::distinct(found.cloned()))?;
                let cut = all.iter().filter(|it| it.report.as_ref().is_some_and(|it| !it.complete));
                output::warn_all(
                    cut.map(|it| format!("the search of {} is incomplete", it.path.display())),
                )?;
            }
        }
        for (explored, destination) in all.iter().zip(destinations) {
            explored.report.iter().try_for_each(|it| suites::add(&destination, &it.tests))?;
        }
        Ok(ExitCode::from(u8::from(all.iter().flat_map(|it| &it.diagnostics).any(is_fault))))
    }

    /// Only a workflow that is explored `at_length` is refused in a run's own words, or advised a budget.
    fn explore(&self, path: &Path, at_length: bool) -> anyhow::Result<Explored> {
        let opened = load::open(path)?;
        opened.document()?;
        let path = path.to_owned();
        let refused = |diagnostics| Explored {
            path: path.clone(),
            diagnostics,
            report: None,
            advised_cents: None,
            budget_cents: None,
        };
        let compiled = match opened.compiler.compile(&opened.entry) {
            Ok(compiled) => compiled,
            Err(rejected) => return Ok(refused(rejected.diagnostics)),
        };
        let (plan, catalog) = (&Plan::new(compiled.program), compiled.settings.catalog());
        if at_length {
            self.lists.ensure_runnable(plan, &Default::default())?;
        }
        let refusals = self.lists.refusals(plan, &Default::default());
        if !refusals.is_empty() {
            let document = opened.document()?;
            let shown = |refusal| explore::refusal(&opened.compiler, document, refusal);
            return Ok(refused(refusals.iter().map(shown).collect()));
        }
        let (max_states, writes_tests) = (self.max_states, self.write_tests.is_some());
        let mut report = Explorer { plan, catalog, max_states, writes_tests }.run();
        let diagnostics;
        (report.findings, diagnostics) =
            diagnose(&opened.compiler, &opened.entry, report.findings).into_iter().unzip();
        let budget_cents = plan.workflow().budget.cost_cents;
        let advised_cents = match (&report.unbounded, budget_cents) {
            (Some(_), None) if at_length => {
                let high = forecast::of(&opened.subject()?).total.max;
                Some((2.0 * high).ceil().max(1.0) as u64 * 100)
            }
            _ => None,
        };
        Ok(Explored { path, diagnostics, report: Some(report), advised_cents, budget_cents })
    }

    fn shows(&self, diagnostic: &Diagnostic) -> bool {
        self.verbose || is_fault(diagnostic)
    }

    fn print(&self, explored: &Explored, is_alone: bool) -> io::Result<()> {
        let Explored { path, diagnostics, report, .. } = explored;
        let Some(report) = report else { return diagnostics::eprint(diagnostics) };
        let mut out = Vec::new();
        let (full, brief): (Vec<_>, Vec<_>) =
            report.findings.iter().zip(diagnostics).partition(|(_, it)| self.shows(it));
        let mut excerpts = diagnostics::Excerpts::default();
        for (finding, diagnostic) in full {
            let excerpt = excerpts.render(&Diagnostic { help: None, ..diagnostic.clone() })?;
            writeln!(out, "{}", String::from_utf8_lossy(&excerpt).trim_end())?;
            write_details(&mut out, finding, path)?;
        }
        let mut notes: Vec<&Finding> =
            brief.into_iter().map(|it| it.0).filter(|_| is_alone).collect();
        notes.sort_by_key(|note| note.kind);
        for alike in notes.chunk_by(|a, b| a.kind == b.kind) {
            writeln!(out, "{BOLD}note{BOLD:#}: {} {}", heading(alike[0].kind), nodes(alike))?;
        }
        if self.verbose {
            for question in &report.undecided {
                writeln!(out, "{DIM}undecided: {}{DIM:#}", plain(question))?;
            }
        } else if is_alone && !report.undecided.is_empty() {
            let open = count(report.undecided.len(), "case");
            writeln!(out, "{BOLD}note{BOLD:#}: {open} could be neither reproduced nor ruled out")?;
        }
        if !self.verbose && is_alone && notes.len() + report.undecided.len() > 0 {
            writeln!(out, "{DIM}--verbose shows each of these.{DIM:#}\n")?;
        }
        if !is_alone {
            write!(out, "{}: ", plain(&path.to_string_lossy()))?;
        }
        write_verdict(&mut out, report)?;
        if is_alone {
            write_bound(&mut out, report, explored)?;
        }
        anstream::stdout().write_all(&out)
    }
}

fn is_fault(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity > dip_check::Severity::Hint
}

fn to_json(Explored { path, diagnostics, report, .. }: &Explored) -> Value {
    let shown = diagnostics.iter().map(diagnostics::json);
    let mut value = match report {
        Some(report) => json!(report),
        None => json!({ "complete": false, "findings": shown.clone().collect::<Value>() }),
    };
    for (index, diagnostic) in shown.enumerate() {
        for key in
            ["location", "fix", "edits"].into_iter().filter(|&key| !diagnostic[key].is_null())
        {
            value["findings"][index][key] = diagnostic[key].clone();
        }
    }
    value["file"] = path.to_string_lossy().into();
    value
}

fn write_details(out: &mut impl Write, finding: &Finding, path: &Path) -> io::Result<()> {
    finding.details.iter().try_for_each(|detail| writeln!(out, "  {}", plain(detail)))?;
    let effects: Vec<&Finding> = finding.effects.iter().collect();
    for alike in effects.chunk_by(|a, b| a.kind == b.kind && a.edge == b.edge) {
        let others = if alike.len() > 1 {
            format!("; the same goes for {}", nodes(&alike[1..]))
        } else {
            String::new()
        };
        writeln!(out, "  {DIM}so{DIM:#} {}{others}", plain(&alike[0].message))?;
    }
    if let Some(scenario) = &finding.scenario {
        let flags: String =
            scenario.flags().map(|flag| format!(" -s {}", shell_word(&flag))).collect();
        let (file, deep) =
            (shell_word(&path.to_string_lossy()), if finding.deep { " --deep" } else { "" });
        writeln!(out, "  {DIM}${DIM:#} dip simulate {}", plain(&format!("{file}{deep}{flags}")))?;
    }
    writeln!(out)
}

fn write_verdict(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let tally = |severity| report.findings.iter().filter(|it| it.severity == severity).count();
    let (errors, warnings) =
        (count(tally(Severity::Error), "error"), count(tally(Severity::Warning), "warning"));
    let (verdict, style) = if report.complete { ("complete", GOOD) } else { ("incomplete", WARN) };
    let states = count(report.states, "state");
    writeln!(out, "{style}{verdict}{style:#}: {states}, {errors}, {warnings}")?;
    if !report.complete {
        let limits: Vec<&str> = report.limits.iter().map(String::as_str).collect();
        writeln!(
            out,
            "Nothing is claimed to be unreachable, as {}.",
            plain(&limits.join(", and "))
        )?;
    }
    Ok(())
}

fn write_bound(out: &mut impl Write, report: &Report, explored: &Explored) -> io::Result<()> {
    if let Some(bound) = report.bound.filter(|bound| bound.agent_calls > 0) {
        let calls = count(bound.agent_calls.try_into().unwrap_or(usize::MAX), "agent call");
        let cost = estimate(bound.cost_usd);
        writeln!(
            out,
            "No run makes more than {calls}: about {cost}, if each took every turn that it may."
        )?;
    }
    if let Some(Loose { loops, .. }) = &report.unbounded {
        let loops: Vec<_> = loops.iter().map(|node| plain(node)).collect();
        let cause = match loops.is_empty() {
            true => "Its retries".to_owned(),
            false => format!("The loops through {}", loops.join(", ")),
        };
        writeln!(out, "{cause} allow far more agent calls than a run is likely to make.")?;
    }
    if let Some(cents) = explored.budget_cents {
        let budget = estimate(cents as f64 / 100.0);
        writeln!(out, "Its budget stops it at the reply that passes {budget}.")?;
    }
    if let Some(cents) = explored.advised_cents {
        writeln!(out, "To bound its cost, put `max_cost_cents: {cents}` in `defaults`.")?;
    }
    Ok(())
}

fn heading(kind: Kind) -> &'static str {
    match kind {
        Kind::CannotRun => "the engine refuses",
        Kind::DeadEnd => "the run halts for want of any edge at",
        Kind::NoEdgeMatches => "the run halts if no edge matches at",
        Kind::EndlessLoop => "only `max_restarts` can end the loop through",
        Kind::GateBypassed => "a run can succeed without the goal gate",
        Kind::UnreachableNode => "no run needs",
        Kind::DeadEdge => "no run needs one of the edges of",
        Kind::UnroutedFailure => "the run halts on a failure of",
        Kind::RestartLimit => "the run halts if a loop uses up `max_restarts` at",
        Kind::GateUnmet => "the run halts if a goal gate stays unmet:",
        Kind::RetriesExhausted => "the run halts if the retries run out at",
    }
}

fn nodes(findings: &[&Finding]) -> String {
    findings.iter().map(|it| plain(&it.node)).collect::<Vec<_>>().join(", ")
}

fn shell_word(text: &str) -> String {
    shell_quoted(text, "_-./=,:")
}
