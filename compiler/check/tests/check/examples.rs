//! Runs the examples of every rule, and keeps the rule reference in step with them.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use dip_check::rules::{ALL, Rule, every};
use dip_check::{Compiler, Files, ReadError, Sources};
use dip_ir::{NodeKind, params};
use dip_syntax::one_of;

use crate::{flow, lint, sources};

/// A machine that has `sh` and nothing else.
struct Bare(Sources);

impl Files for Bare {
    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        self.0.read(path)
    }

    fn root(&self) -> Option<&Path> {
        None
    }

    fn has_program(&self, name: &str) -> bool {
        name == "sh"
    }
}

#[test]
fn a_bad_example_is_reported_and_a_good_one_is_not() {
    let mut shown = String::new();
    for Rule { code, bad, good, .. } in ALL {
        let mut found = Compiler::new(Bare(sources(bad))).lint(flow());
        found.retain(|diagnostic| diagnostic.code == *code);
        assert!(!found.is_empty(), "{code} passes its bad example: {:#?}", lint(bad));
        for diagnostic in found {
            let (span, message) = (&diagnostic.span, &diagnostic.message);
            writeln!(shown, "{code} at «{}»: {message}", &span.source.text[span.range]).unwrap();
            diagnostic.help.iter().for_each(|help| writeln!(shown, "  help: {help}").unwrap());
            for fix in &diagnostic.fixes {
                writeln!(
                    shown,
                    "  {} fix: {}",
                    if fix.is_safe { "safe" } else { "unsafe" },
                    fix.title
                )
                .unwrap();
            }
        }
        let mut found = Compiler::new(Bare(sources(good))).lint(flow());
        found.retain(|diagnostic| diagnostic.code == *code || diagnostic.is_error());
        assert!(found.is_empty(), "the good example of {code} has {found:#?}");
    }
    insta::assert_snapshot!(shown);
}

#[test]
fn fixes_mend_what_they_are_for_and_settle() {
    for (rule, line_end) in ALL.iter().flat_map(|rule| [(rule, "\n"), (rule, "\r\n")]) {
        let mut files = sources(rule.bad);
        files.texts.values_mut().for_each(|text| *text = text.replace('\n', line_end));
        let mut compiler = Compiler::new(files);
        let fixable = |compiler: &Compiler| {
            compiler.lint(flow()).iter().any(|it| it.code == rule.code && !it.fixes.is_empty())
        };
        if !fixable(&compiler) {
            continue;
        }
        let text = compiler.fix(flow(), true).text;
        assert!(!fixable(&compiler), "{} is still there:\n{text}", rule.code);
        assert!(compiler.document(flow()).unwrap().is_readable(), "{}:\n{text}", rule.code);
        assert_eq!(compiler.fix(flow(), true).count, 0, "{} does not settle", rule.code);
        assert_eq!(text.matches('\n').count(), text.matches(line_end).count(), "{}", rule.code);
    }
}

#[test]
fn codes_are_in_order_and_names_are_distinct() {
    let rank = |rule: &Rule| {
        (["DIP", "TRK", "DPX"].iter().position(|set| rule.code.starts_with(set)), rule.code)
    };
    assert!(every().is_sorted_by(|a, b| rank(a) < rank(b)));
    assert!(every().all(|rule| dip_check::rules::find(rule.name).unwrap().code == rule.code));
}

#[test]
fn the_rule_reference_is_current() {
    let mut page = format!(
        "# Rules\n\n<!-- Generated from compiler/check/src/rules by `{REGENERATE}`. -->\n\n\
        `dip explain CODE` prints each of these, and [linting.md](linting.md) says how to use them. \
        The first example of a rule raises it and the second does not. Most show only the lines that \
        matter, with `Done` as the exit; `# file:` starts another file.\n\n\
        | Code | Level | Finds |\n|---|---|---|\n"
    );
    for Rule { code, severity, summary, .. } in every() {
        writeln!(page, "| [{code}](#{}) | {severity} | {summary} |", code.to_lowercase()).unwrap();
    }
    for rule in every() {
        write!(page, "\n## {}\n\n**{}**\n\n{}", rule.code, rule.summary, rule.markdown()).unwrap();
    }
    keep_current("rules.md", &page);
}

/// Each table stands between its comment and the next blank line.
#[test]
fn the_param_reference_is_current() {
    let mut page = fs::read_to_string(doc("language.md")).unwrap();
    for kind in NodeKind::ALL.into_iter().filter(|&kind| !params::of(kind).is_empty()) {
        let comment = format!("<!-- The params of {kind}, generated from their table. -->\n");
        let start = page.find(&comment).unwrap() + comment.len();
        let end = start + page[start..].find("\n\n").unwrap();
        let mut table = "\n| Param | Value | Meaning |\n|---|---|---|".to_owned();
        for param in params::of(kind) {
            let names = one_of(param.names());
            write!(table, "\n| {names} | {} | {}", (param.takes)(), param.doc).unwrap();
            if !param.default.is_empty() {
                write!(table, " Default: `{}`.", param.default).unwrap();
            }
            if !param.backends.is_empty() {
                let backends = one_of(param.backends.iter().map(|it| it.word()));
                write!(table, " Only on {backends}.").unwrap();
            }
            table += " |";
        }
        page.replace_range(start..end, &table);
    }
    keep_current("language.md", &page);
}

const REGENERATE: &str = "DIP_UPDATE_DOCS=1 cargo test -p dip-check reference";

fn doc(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name)
}

fn keep_current(name: &str, page: &str) {
    if env::var_os("DIP_UPDATE_DOCS").is_some() {
        fs::write(doc(name), page).unwrap();
    }
    assert!(
        fs::read_to_string(doc(name)).is_ok_and(|it| it == page),
        "docs/{name} is stale: run `{REGENERATE}`"
    );
}
