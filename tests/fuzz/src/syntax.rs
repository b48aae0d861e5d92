//! The tree is lossless, and formatting keeps the meaning and every comment.

use dip_syntax::summary::{self, Reading};
use dip_syntax::{SyntaxKind, format, migrate, parse};

use crate::assert_within;

pub fn check(text: &str) {
    let tree = parse(text);
    assert_eq!(tree.syntax().to_string(), text);
    let before = summary::read(&tree, text);
    for issue in &before.issues {
        assert_within(text, issue.range);
        issue.replacement.iter().chain(&issue.related).for_each(|it| assert_within(text, it.0));
    }

    let Ok(formatted) = format(text) else { return };
    assert_eq!(read(&formatted).summary.sorted(), before.summary.sorted(), "{formatted}");
    assert!(keeps_comments(text, &formatted), "{formatted}");
    assert_eq!(format(&formatted).as_ref(), Ok(&formatted));

    let migrated = migrate(text).expect("what formats also migrates");
    assert!(!read(&migrated).has_errors(), "{migrated}");
    assert!(keeps_comments(text, &migrated), "{migrated}");
}

pub fn read(text: &str) -> Reading {
    summary::read(&parse(text), text)
}

/// A line that is ignored becomes a comment, which takes in the one at its end.
fn keeps_comments(before: &str, after: &str) -> bool {
    let before = comments(before);
    before.len() <= comments(after).len() && before.iter().all(|comment| after.contains(comment))
}

fn comments(text: &str) -> Vec<String> {
    let tokens = parse(text).syntax().descendants_with_tokens().filter_map(|it| it.into_token());
    let comments = tokens.filter(|token| token.kind() == SyntaxKind::Comment);
    comments.map(|token| token.text().trim().to_owned()).collect()
}
