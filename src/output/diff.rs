//! The lines in which two texts differ.

use std::fmt::Write;

use imara_diff::{Algorithm, Diff, InternedInput};
use similar::udiff::UnifiedHunkHeader;
use similar::{Change, DiffOp, group_diff_ops};

pub struct Hunk<'t> {
    header: UnifiedHunkHeader,
    /// Each with its line feed, if it has one.
    pub lines: Vec<Change<&'t str>>,
}

/// Each run of changes, with `context` lines around it.
///
/// `similar` finds the very shortest script, in a time that grows with the square of the changes.
/// So it only groups what `imara_diff` has found, with git's shortcuts.
pub fn hunks<'t>(before: &'t str, after: &'t str, context: usize) -> Vec<Hunk<'t>> {
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let [old, new] = [&input.before, &input.after]
        .map(|tokens| tokens.iter().map(|&it| input.interner[it]).collect::<Vec<_>>());

    let (mut script, mut old_index, mut new_index) = (Vec::new(), 0, 0);
    for hunk in diff.hunks() {
        let len = hunk.before.start as usize - old_index;
        script.push(DiffOp::Equal { old_index, new_index, len });
        let (old_len, new_len) = (hunk.before.len(), hunk.after.len());
        (old_index, new_index) = (old_index + len, new_index + len);
        script.push(DiffOp::Replace { old_index, old_len, new_index, new_len });
        (old_index, new_index) = (old_index + old_len, new_index + new_len);
    }
    script.push(DiffOp::Equal { old_index, new_index, len: old.len() - old_index });
    let hunk = |group: Vec<DiffOp>| Hunk {
        header: UnifiedHunkHeader::new(&group),
        lines: group.iter().flat_map(|it| it.iter_changes(&old, &new)).collect(),
    };
    group_diff_ops(script, context).into_iter().map(hunk).collect()
}

/// As `diff -u` prints it. Empty if the texts are the same.
pub fn unified(name: &str, before: &str, after: &str) -> String {
    let mut out = if before == after { String::new() } else { format!("--- {name}\n+++ {name}\n") };
    for Hunk { header, lines } in hunks(before, after, 3) {
        _ = writeln!(out, "{header}");
        for line in lines {
            let hint =
                if line.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            _ = write!(out, "{}{}{hint}", line.tag(), line.value());
        }
    }
    out
}
