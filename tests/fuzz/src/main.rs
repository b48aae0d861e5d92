//! One libFuzzer binary for every target. `TARGET` chooses one, and its seeds are written into `SEEDS`.

#![no_main]

mod bundle;
mod condition;
mod dot;
mod journal;
mod patch;
mod seeds;
mod shell;
mod stream;
mod syntax;
mod template;
mod workflow;

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

enum Check {
    Text(fn(&str)),
    Bytes(fn(&[u8])),
}

static CHECK: LazyLock<Check> = LazyLock::new(|| {
    let (check, seeds) = match env::var("TARGET").expect("a TARGET").as_str() {
        "syntax" => (Check::Text(syntax::check), seeds::workflows()),
        "workflow" => (Check::Text(workflow::check), seeds::workflows()),
        "condition" => (Check::Text(condition::check), condition::seeds()),
        "template" => (Check::Text(template::check), template::seeds()),
        "shell" => (Check::Text(shell::check), shell::seeds()),
        "dot" => (Check::Text(dot::check), dot::seeds()),
        "bundle" => (Check::Bytes(bundle::check), bundle::seeds()),
        "journal" => (Check::Bytes(journal::check), journal::seeds()),
        "patch" => (Check::Text(patch::check), patch::seeds()),
        "stream" => (Check::Bytes(stream::check), stream::seeds()),
        other => panic!("there is no target `{other}`"),
    };
    if let Some(corpus) = env::var_os("SEEDS") {
        for (number, seed) in seeds.iter().enumerate() {
            fs::write(Path::new(&corpus).join(format!("seed-{number}")), seed).expect("a corpus");
        }
    }
    check
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&CHECK), |bytes: &[u8]| match *CHECK {
    Check::Text(check) => str::from_utf8(bytes).into_iter().for_each(check),
    Check::Bytes(check) => check(bytes),
});

#[track_caller]
fn assert_within(text: &str, range: impl Into<Range<usize>>) {
    let range = range.into();
    assert!(text.get(range.clone()).is_some(), "{range:?} is not whole characters of the text");
}
