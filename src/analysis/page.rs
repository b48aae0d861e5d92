//! Lines and tables for a terminal. Whatever is put on a page is first made harmless.

use anstyle::Style;

use crate::output::{DIM, plain};

pub const PLAIN: Style = Style::new();

#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, style: Style, text: impl AsRef<str>) {
        self.0 += &format!("{style}{}{style:#}\n", plain(text.as_ref()));
    }

    /// A blank line, unless there is one already.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    /// Nothing, if there are no rows. A column whose heading starts with `>` is aligned right.
    pub fn table<const N: usize>(
        &mut self,
        headings: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let mut lines = vec![headings.map(|heading| heading.trim_start_matches('>').to_owned())];
        lines.extend(rows);
        if lines.len() == 1 {
            return;
        }
        let widths: [usize; N] = std::array::from_fn(|column| {
            lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
        });
        self.gap();
        for (index, line) in lines.iter().enumerate() {
            let cells = line.iter().zip(widths).zip(headings).map(|((cell, width), heading)| {
                let padding = " ".repeat(width - cell.chars().count());
                if heading.starts_with('>') { padding + cell } else { format!("{cell}{padding}") }
            });
            let text = cells.collect::<Vec<_>>().join("  ");
            self.line(if index == 0 { DIM } else { PLAIN }, text.trim_end());
        }
        self.gap();
    }

    pub fn text(self) -> String {
        format!("{}\n", self.0.trim_end())
    }
}
