//! Test results in the JUnit XML that CI servers read.

use super::{Report, messages, reasons};
use crate::output::plain;

pub fn report(reports: &[Report]) -> String {
    let suites: String = reports.iter().map(suite).collect();
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n{suites}</testsuites>\n")
}

fn suite(report: &Report) -> String {
    let file = escaped(&report.file);
    let case = |name: &str, body: String| {
        format!("    <testcase classname=\"{file}\" name=\"{}\">{body}</testcase>\n", escaped(name))
    };
    let mut cases = String::new();
    for tested in &report.cases {
        let failure = (!tested.failures.is_empty()).then(|| {
            let path = tested.run.trace.path().join(" → ");
            let details = escaped(&format!("{}\npath: {path}", reasons(tested).join("\n")));
            format!(
                "<failure message=\"{}\">{details}</failure>",
                escaped(&messages(tested).join("; "))
            )
        });
        cases += &case(&tested.name, failure.unwrap_or_default());
    }
    cases.extend(
        report
            .error
            .iter()
            .map(|it| case("loads", format!("<error message=\"{}\"/>", escaped(it)))),
    );

    let errors = usize::from(report.error.is_some());
    let failures = report.cases.iter().filter(|case| !case.failures.is_empty()).count();
    let counts = format!(
        "tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"",
        report.cases.len() + errors
    );
    format!("  <testsuite name=\"{file}\" {counts}>\n{cases}  </testsuite>\n")
}

fn escaped(text: &str) -> String {
    let text = plain(text).replace(['\u{fffe}', '\u{ffff}'], "").replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
