//! `dip explain`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{anyhow, ensure};
use dip_check::rules::{self, Rule};
use dip_syntax::{did_you_mean, nearest, quoted};
use serde_json::{Value, json};

use crate::output::{BOLD, DIM, print_json};

pub fn run(code: Option<&str>, is_json: bool) -> anyhow::Result<ExitCode> {
    let mut out = anstream::stdout();
    match code.map(find).transpose()? {
        Some(rule) if is_json => print_json(&to_json(rule))?,
        Some(rule) => {
            write!(out, "{BOLD}{}: {}{BOLD:#}\n\n{}", rule.code, rule.summary, rule.markdown())?
        }
        None if is_json => print_json(&rules::every().map(to_json).collect::<Value>())?,
        None => {
            for Rule { code, severity, summary, .. } in rules::every() {
                writeln!(
                    out,
                    "{BOLD}{code}{BOLD:#}  {DIM}{:7}{DIM:#}  {summary}",
                    severity.to_string()
                )?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn find(word: &str) -> anyhow::Result<&'static Rule> {
    ensure!(!word.eq_ignore_ascii_case("DIP138"), "DIP138 is reserved, and is never reported");
    rules::find(word).ok_or_else(|| {
        let meant = nearest(word, rules::every().map(|rule| rule.name)).map(did_you_mean);
        let codes: Vec<_> = rules::every().map(|rule| rule.code).collect();
        let meant = meant.unwrap_or_else(|| format!("; the codes are {}", codes.join(", ")));
        anyhow!("no rule is named {}{meant}", quoted(word))
    })
}

fn to_json(rule: &Rule) -> Value {
    json!({
        "code": rule.code,
        "summary": rule.summary,
        "trigger": rule.explanation,
        "fix": rule.remedy,
        "example": rule.bad.trim_start(),
        "corrected": rule.good.trim_start(),
        "name": rule.name,
        "severity": rule.severity,
    })
}
