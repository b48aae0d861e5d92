//! A diagnostic under the lines that it is about.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Write};
use std::ops::Range;

use ariadne::{Cache, Color, Label, Report, ReportKind};
use dip_check::{Diagnostic, Severity, Span};
use dip_history::text::LOG_COMMANDS;

use crate::output::plain;

/// A longer line would fill the screen, so its diagnostics are shown without it.
const LONGEST_LINE: usize = 2_000;

/// The start of each file that has been quoted from, by path.
#[derive(Default)]
pub struct Excerpts(HashMap<String, ariadne::Source>);

impl Excerpts {
    pub fn render(&mut self, diagnostic: &Diagnostic) -> io::Result<Vec<u8>> {
        let Diagnostic { code, severity, message, span, .. } = diagnostic;
        let color = match severity {
            Severity::Error => Color::Red,
            Severity::Warning => Color::Yellow,
            Severity::Hint => Color::Cyan,
        };
        let mut out = Vec::new();
        let Some(place) = self.place(span) else {
            writeln!(out, "{severity}[{code}]: {}", plain(message))?;
            if !span.source.text.is_empty() {
                writeln!(out, "  at {}", plain(&span.to_string()))?;
            }
            return Ok(out);
        };

        let header = format!("{severity}[{code}]");
        let fix = diagnostic.fixes.first().map_or("here".into(), |fix| plain(&fix.title));
        let mut report = Report::build(ReportKind::Custom(&header, color), place.clone())
            .with_message(plain(message))
            .with_label(Label::new(place).with_color(color).with_message(fix));
        for (span, note) in &diagnostic.related {
            let label = self.place(span).map(|place| Label::new(place).with_color(Color::Blue));
            report.add_labels(label.map(|label| label.with_message(plain(note))));
        }
        report.with_helps(diagnostic.help.as_deref().map(plain));
        report.finish().write(self, &mut out)?;
        writeln!(out)?;
        Ok(out)
    }

    /// The part of the span that lies on its first line, if that can be shown. It counts characters:
    /// given bytes, ariadne misplaces a label in a second file, or panics.
    fn place(&mut self, span: &Span) -> Option<(String, Range<usize>)> {
        let text = &span.source.text;
        let number = span.start().line - 1;
        let line = span.source.lines().line(number)?;
        let written = text[line].trim_end_matches(['\r', '\n']);
        if written.is_empty() || written.len() > LONGEST_LINE {
            return None;
        }
        let line_end = usize::from(line.start()) + written.len();
        let end = usize::from(span.range.end()).min(line_end);
        let start = usize::from(span.range.start()).min(text.floor_char_boundary(line_end - 1));
        let name = plain(&span.path().to_string_lossy()).into_owned();
        // ariadne indexes every line that it is given. Doubling keeps the work linear.
        if self.0.get(&name).is_none_or(|known| known.text().len() < line_end) {
            let enough = &text[..text.floor_char_boundary(2 * line_end)];
            self.0.insert(name.clone(), harmless(enough).into());
        }
        let before = self.0[&name].line(number as usize)?.offset();
        let characters = |to: usize| before + text[line.start().into()..to].chars().count();
        Some((name, characters(start)..characters(text.ceil_char_boundary(end.max(start + 1)))))
    }
}

/// The text at the same offsets, without what a terminal or a CI log would act on, or ariadne end a line at.
fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\t' => shown.push(c),
            '\r' => shown.push(' '),
            '\0'..='\x1f' | '\x7f' => shown.push('?'),
            '\u{80}'..='\u{9f}' => shown.push('¿'),
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.push('\u{fffd}'),
            _ => shown.push(c),
        }
    }
    LOG_COMMANDS.iter().fold(shown, |text, it| text.replace(it, &it.replacen("##", "#?", 1)))
}

impl Cache<String> for Excerpts {
    type Storage = String;

    fn fetch(&mut self, name: &String) -> Result<&ariadne::Source, impl fmt::Debug> {
        self.0.get(name).ok_or("this file was never quoted")
    }

    fn display<'a>(&self, name: &'a String) -> Option<impl fmt::Display + 'a> {
        Some(name)
    }
}
