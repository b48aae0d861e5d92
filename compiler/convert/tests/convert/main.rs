mod dialect;
mod dot;
mod flatten;
mod picture;

use dip_syntax::summary::{self, Summary};

const EVERY_FEATURE: &str = include_str!("every_feature.dip");

#[track_caller]
fn read(text: &str) -> Summary {
    let reading = summary::read(&dip_syntax::parse(text), text);
    assert!(!reading.has_errors(), "{:?}\n{text}", reading.issues);
    reading.summary
}
