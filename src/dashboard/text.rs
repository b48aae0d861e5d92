//! Fitting text to the screen, and the fields that take it from a person.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding};
use ratatui_textarea::{TextArea, WrapMode};
use textwrap::core::display_width;

use crate::output::plain;

/// Any text, as rows that are safe to draw.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let text = plain(text).replace('\t', "    ");
    textwrap::wrap(&text, width.max(1)).into_iter().map(Into::into).collect()
}

/// Cuts the middle out of a name, since names in a workflow often differ only at their ends.
pub fn shorten(name: &str, width: usize) -> String {
    if display_width(name) <= width {
        return name.to_owned();
    }
    let fitting = |chars: &mut dyn Iterator<Item = char>, mut room: usize| -> Vec<char> {
        let fits = |c: &char| {
            let left = room.checked_sub(display_width(c.encode_utf8(&mut [0; 4])));
            left.map(|left| room = left).is_some()
        };
        chars.take_while(fits).collect()
    };
    let head = fitting(&mut name.chars(), width / 2);
    let tail = fitting(&mut name.chars().rev(), width.saturating_sub(1) / 2);
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

/// As many of the keys as fit, each with what it does.
pub fn hints(keys: &[(&'static str, &'static str)], width: u16) -> Line<'static> {
    let mut line = Line::default();
    for (key, action) in keys {
        let hint = [Span::from(format!(" {key} ")).bold(), Span::from(format!("{action} ")).dim()];
        if line.width() + hint.iter().map(Span::width).sum::<usize>() <= width.into() {
            line.extend(hint);
        }
    }
    line
}

pub fn field(content: &str, placeholder: &str) -> TextArea<'static> {
    let mut field = TextArea::default();
    field.set_cursor_line_style(Style::new());
    field.set_wrap_mode(WrapMode::WordOrGlyph);
    field.set_placeholder_text(plain(placeholder));
    field.set_placeholder_style(Style::new().dim());
    paste(&mut field, content);
    field
}

/// A terminal pastes each line's end as a carriage return.
pub fn paste(field: &mut TextArea, text: &str) {
    field.insert_str(plain(&text.replace("\r\n", "\n").replace('\r', "\n")));
}

pub fn content(field: &TextArea) -> String {
    field.lines().join("\n")
}

pub fn pane(title: String) -> Block<'static> {
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dim());
    block.title(title.not_dim().bold())
}

/// Draws a box over the middle of `area`, and gives the `rows` inside it.
pub fn dialog(frame: &mut Frame, area: Rect, block: Block, width: u16, rows: u16) -> Rect {
    let area = area.centered(Constraint::Length(width), Constraint::Length(rows + 2));
    let block = block.padding(Padding::horizontal(1));
    frame.render_widget(Clear, area);
    frame.render_widget(&block, area);
    block.inner(area)
}
