//! Columns for a terminal.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{DIM, one_line};

pub type Row = Vec<(Style, String)>;

pub fn unstyled(cells: impl IntoIterator<Item = String>) -> Row {
    cells.into_iter().map(|cell| (Style::new(), one_line(&cell))).collect()
}

/// A heading that starts with `>` has its column set to the right. A column with nothing in it is left out.
pub fn table(headings: &[&str], rows: &[Row]) -> String {
    let width = |column: usize| {
        let widest = rows.iter().map(|row| row[column].1.width()).max().filter(|&it| it > 0)?;
        Some((column, widest.max(headings[column].trim_start_matches('>').len())))
    };
    let columns: Vec<_> = (0..headings.len()).filter_map(width).collect();
    let top = headings.iter().map(|it| (DIM, it.trim_start_matches('>').to_owned())).collect();
    let mut lines = String::new();
    for row in [&top].into_iter().chain(rows) {
        let mut gap = 0;
        for &(column, width) in &columns {
            let ((style, text), slack) = (&row[column], width - row[column].1.width());
            let before = if headings[column].starts_with('>') { slack } else { 0 };
            gap += before;
            if !text.is_empty() {
                lines += &format!("{}{style}{text}{style:#}", " ".repeat(std::mem::take(&mut gap)));
            }
            gap += slack - before + 2;
        }
        lines.push('\n');
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_line_up_and_empty_columns_go() {
        let rows = [["計画書", "", "1"], ["Plan", "", "250"]];
        let rows = rows.map(|row| unstyled(row.map(str::to_owned)));
        let text = table(&["Node", "Model", ">N"], &rows);
        assert_eq!(
            anstream::adapter::strip_str(&text).to_string(),
            "Node      N\n計画書    1\nPlan    250\n"
        );
    }
}
