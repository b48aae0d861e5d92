//! `dip test`.

mod junit;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{anyhow, bail};
use dip::load::{self, SUITE_SUFFIX, suite_of};
use dip_engine::Plan;
use dip_simulator::suite::{self, Coverage, Suite, Tested};
use serde_json::{Value, json};

use super::suites;
use crate::output::{self, BAD, BOLD, DIM, GOOD, WARN, plain};
use crate::{failure, save};

#[derive(clap::Args)]
pub struct Test {
    /// Workflows, test files or directories [default: the current directory]
    paths: Vec<PathBuf>,
    /// Read the tests from this file, and not from NAME.test.json beside the workflow
    #[arg(long, value_name = "FILE")]
    tests: Option<PathBuf>,
    /// Show the path of every case
    #[arg(long, short)]
    verbose: bool,
    /// Show which edges no case takes
    #[arg(long)]
    coverage: bool,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print the JSON Schema of a test file
    #[arg(long, exclusive = true)]
    schema: bool,
}

/// One workflow's tests, or why they could not be run.
pub struct Report {
    pub file: String,
    pub cases: Vec<Tested>,
    pub error: Option<String>,
    warnings: Vec<String>,
    coverage: Option<Coverage>,
}

impl Test {
    pub fn run(self, as_json: bool) -> anyhow::Result<ExitCode> {
        if self.schema {
            io::stdout().write_all(suite::SCHEMA.as_bytes())?;
            return Ok(ExitCode::SUCCESS);
        }
        let reports: Vec<Report> = self.workflows()?.iter().map(|path| self.report(path)).collect();
        if let Some(path) = &self.junit {
            save::output(path, save::Kind::Junit, junit::report(&reports).as_bytes())?;
        }
        let cases = || reports.iter().flat_map(|report| &report.cases);
        let (total, failed) =
            (cases().count(), cases().filter(|it| !it.failures.is_empty()).count());
        let errors: Vec<_> = reports.iter().filter_map(|report| report.error.as_ref()).collect();
        if as_json {
            let results: Vec<_> = reports.iter().flat_map(results).collect();
            let mut all = json!({ "results": results, "passed": total - failed, "failed": failed, "total": total });
            if self.coverage {
                all["coverage"] = reports.iter().map(|it| (&it.file, json!(it.coverage))).collect();
            }
            if !errors.is_empty() {
                all["errors"] = json!(errors);
            }
            output::print_json(&all)?;
        } else if total > 0 {
            reports.iter().filter(|it| it.error.is_none()).try_for_each(|it| self.print(it))?;
            writeln!(io::stdout(), "{total} tests: {} passed, {failed} failed", total - failed)?;
        }
        for error in &errors {
            failure::report(&anyhow!("{error}"));
        }
        Ok(ExitCode::from(u8::from(failed > 0 || !errors.is_empty())))
    }

    /// In a directory, only the workflows that have tests.
    fn workflows(&self) -> anyhow::Result<Vec<PathBuf>> {
        let workflow =
            |path: &PathBuf| match path.to_str().and_then(|it| it.strip_suffix(SUITE_SUFFIX)) {
                Some(name) => format!("{name}.dip").into(),
                None => path.clone(),
            };
        let named: Vec<PathBuf> = self.paths.iter().map(workflow).collect();
        let mut found = load::workflows(&named)?;
        found
            .retain(|path| named.contains(path) || self.tests.is_some() || suite_of(path).exists());
        if found.is_empty() {
            bail!(
                "no workflow here has a {SUITE_SUFFIX} file; `dip explore FILE --write-tests` writes one"
            );
        }
        Ok(found)
    }

    fn report(&self, path: &Path) -> Report {
        let file = path.display().to_string();
        let mut report =
            Report { file, cases: Vec::new(), error: None, warnings: Vec::new(), coverage: None };
        let error =
            self.fill(path, &mut report).err().inspect(|it| _ = failure::print_diagnostics(it));
        report.error = error.map(|error| format!("{error:#}"));
        report
    }

    fn fill(&self, path: &Path, report: &mut Report) -> anyhow::Result<()> {
        if self.tests.is_none() && load::is_stream(path) {
            bail!("a workflow that is piped in has no test file beside it; name one with --tests");
        }
        let compiled = load::compile(path)?;
        let suite = match (&self.tests, load::builtin(path).and_then(|it| it.tests)) {
            (None, Some(own)) => Suite::parse(own)?,
            (named, _) => suites::read(&named.clone().unwrap_or_else(|| suite_of(path)))?,
        };
        let plan = Plan::new(compiled.program.clone());
        report.warnings = suite.warnings();
        for (index, case) in suite.tests.iter().enumerate() {
            let tested = case.run(&plan, compiled.settings.catalog());
            let name =
                if case.name.is_empty() { format!("case {}", index + 1) } else { tested.name };
            report.cases.push(Tested { name, ..tested });
        }
        report.coverage = Some(Coverage::of(&plan, report.cases.iter().map(|it| &it.run.trace)));
        Ok(())
    }

    fn print(&self, report: &Report) -> io::Result<()> {
        let mut out = anstream::stdout().lock();
        writeln!(out, "{BOLD}{}{BOLD:#}", plain(&report.file))?;
        for warning in &report.warnings {
            writeln!(out, "  {WARN}warning{WARN:#}: {}", plain(warning))?;
        }
        for case in &report.cases {
            let (name, errors) = (plain(&case.name), messages(case).join("; "));
            match errors.as_str() {
                "" => writeln!(out, "  {GOOD}PASS{GOOD:#}  {name}")?,
                _ => writeln!(out, "  {BAD}FAIL{BAD:#}  {name} — {errors}")?,
            }
            for reason in reasons(case) {
                writeln!(out, "        {}", plain(reason))?;
            }
            if self.verbose || !errors.is_empty() {
                writeln!(
                    out,
                    "        {DIM}path: {}{DIM:#}",
                    plain(&case.run.trace.path().join(" → "))
                )?;
            }
            for warning in &case.run.warnings {
                writeln!(out, "        {WARN}warning{WARN:#}: {}", plain(warning))?;
            }
        }
        if let Some(coverage) = report.coverage.as_ref().filter(|_| self.coverage) {
            let (covered, total, percent) = (coverage.covered, coverage.total, coverage.percent());
            writeln!(out, "  {covered}/{total} edges covered ({percent:.1}%)")?;
            for edge in &coverage.missed {
                writeln!(out, "    missed: {} -> {}", plain(&edge.from), plain(&edge.to))?;
            }
        }
        writeln!(out)
    }
}

pub fn messages(case: &Tested) -> Vec<&str> {
    case.failures.iter().map(|failure| failure.message.as_str()).collect()
}

/// One wrong turn often explains several failures.
pub fn reasons(case: &Tested) -> Vec<&str> {
    let mut seen = std::collections::HashSet::new();
    let all = case.failures.iter().map(|failure| &failure.reasons);
    all.filter(|reasons| seen.insert(*reasons)).flatten().map(String::as_str).collect()
}

fn results(report: &Report) -> impl Iterator<Item = Value> {
    report.cases.iter().map(|case| {
        let warnings: Vec<_> = report.warnings.iter().chain(&case.run.warnings).collect();
        let result = [
            ("name", json!(case.name)),
            ("passed", json!(case.failures.is_empty())),
            ("errors", json!(messages(case))),
            ("path", json!(case.run.trace.path())),
            ("file", json!(report.file)),
            ("status", json!(case.run.trace.verdict())),
            ("reasons", json!(reasons(case))),
            ("warnings", json!(warnings)),
        ];
        result.into_iter().filter(|(_, value)| *value != json!([])).collect()
    })
}
