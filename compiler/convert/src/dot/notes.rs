//! What there is to say about a DOT file that was read.

use dip_syntax::TextRange;

#[derive(Debug, Default)]
pub struct Notes {
    /// What was left out or read loosely, though the workflow still does what its author meant.
    pub remarks: Vec<Remark>,
    /// Each prompt, command or guard that has no Dippin form. With one of these, it must not run.
    pub losses: Vec<Remark>,
}

impl Notes {
    pub(super) fn remark(&mut self, range: TextRange, message: String) {
        self.remarks.push(Remark { range, message });
    }

    pub(super) fn lose(&mut self, range: TextRange, message: String) {
        self.losses.push(Remark { range, message });
    }

    /// Into the order of the text. What `node [...]` sets on many nodes is said once.
    pub(super) fn tidy(&mut self) {
        for list in [&mut self.remarks, &mut self.losses] {
            list.sort_by_key(|remark| remark.range.start());
            list.dedup();
        }
    }
}

/// Something to say about a place in a DOT file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub range: TextRange,
    pub message: String,
}

impl Remark {
    pub(super) fn at(range: TextRange, message: impl ToString) -> Self {
        Self { range, message: message.to_string() }
    }
}
