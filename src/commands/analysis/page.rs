//! Lines and tables for a terminal. Whatever is put on a page is first made harmless.

use std::io::Write;
use std::process::ExitCode;

use anstyle::Style;
use serde::Serialize;

use crate::output::{plain, print_json, table, unstyled};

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

    /// Nothing, if there are no rows.
    pub fn table<const N: usize>(
        &mut self,
        headings: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let rows: Vec<_> = rows.into_iter().map(unstyled).collect();
        if !rows.is_empty() {
            self.gap();
            self.0 += &table(&headings, &rows);
            self.gap();
        }
    }

    pub fn text(self) -> String {
        format!("{}\n", self.0.trim_end())
    }
}

pub fn show<R: Serialize>(
    report: &R,
    is_json: bool,
    text: fn(&R, &mut Page),
) -> anyhow::Result<ExitCode> {
    if is_json {
        print_json(report)?;
    } else {
        let mut page = Page::default();
        text(report, &mut page);
        anstream::stdout().write_all(page.text().as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}
