//! A gate's dialog on the screen. The question gives way to the options, and scrolls.

use dip_engine::Millis;
use dip_ir::HumanMode;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{List, ListState, Paragraph};

use super::{Gate, Page};
use crate::dashboard::text::{dialog, hints, pane, wrap};
use crate::output::units;

const WIDEST: u16 = 96;
const FIELD_ROWS: usize = 5;

impl Gate {
    /// `waited` is how long it has been open, and `others` how many gates wait behind it.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, waited: Millis, others: usize) {
        let outer = area.width.saturating_sub(4).min(WIDEST);
        let width = usize::from(outer.saturating_sub(4));
        let (text, page) = (self.text(width), &self.pages[self.page]);
        let options = page.options(width);
        let problem = self.problem.as_deref().map(|it| wrap(it, width)).unwrap_or_default();

        let room = usize::from(area.height.saturating_sub(3));
        let field_rows = page.field.as_ref().map_or(0, |_| FIELD_ROWS);
        let room = room.saturating_sub(field_rows + problem.len());
        let option_rows = options.iter().map(Text::height).sum::<usize>();
        let option_rows = option_rows.min(room - text.len().min(room / 2));
        let text_rows = text.len().min(room - option_rows);
        self.scroll = self.scroll.min(text.len() - text_rows);
        self.shown = Some(text_rows);

        let mut title = format!(" {} ", self.node);
        title.extend(
            self.is_interview()
                .then(|| format!("· question {} of {} ", self.page + 1, self.pages.len())),
        );
        let mut block = pane(title).title_bottom(hints(&self.keys(), outer.saturating_sub(2)));
        let left =
            self.question.timeout.map(|it| (it.as_millis() as Millis).saturating_sub(waited));
        let notes = [
            left.map(|left| format!(" {} left ", units::time(left))),
            (others > 0).then(|| format!(" {others} more waiting ")),
        ];
        for note in notes.into_iter().flatten() {
            block = block.title(Line::from(note).right_aligned());
        }
        let rows = [text_rows, 1, option_rows, field_rows, problem.len()].map(|rows| rows as u16);
        let inner = dialog(
            frame,
            area,
            block.border_style(Style::new().yellow()),
            outer,
            rows.iter().sum(),
        );
        let [text_area, gap, options_area, field_area, problem_area] =
            Layout::vertical(rows.map(Constraint::Length)).areas(inner);

        if text.len() > text_rows {
            let place = format!("PgUp PgDn: line {} of {}", self.scroll + text_rows, text.len());
            frame.render_widget(Line::from(place).dim().right_aligned(), gap);
        }
        frame.render_widget(Text::from_iter(text.into_iter().skip(self.scroll)), text_area);
        let list = List::new(options).highlight_style(Style::new().reversed());
        frame.render_stateful_widget(
            list,
            options_area,
            &mut ListState::default().with_selected(page.chosen),
        );
        if let Some(field) = &page.field {
            let border = if page.chosen.is_none() { Style::new() } else { Style::new().dim() };
            let block = pane(String::new()).border_style(border);
            frame.render_widget(field, block.inner(field_area));
            frame.render_widget(block, field_area);
        }
        frame.render_widget(Paragraph::new(Text::from_iter(problem)).red(), problem_area);
    }

    /// An interview's own text comes with its first question only.
    fn text(&self, width: usize) -> Vec<Line<'static>> {
        let lines = |text: &str, style: Style| {
            let lines = wrap(text, width).into_iter().map(move |line| Line::styled(line, style));
            Some(lines).filter(|_| !text.is_empty()).into_iter().flatten()
        };
        let (plain, text) = (Style::new(), self.question.text.trim_end());
        let Some(item) = self.question.items.get(self.page) else {
            let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
            return lines(first, plain.bold()).chain(lines(rest, plain)).collect();
        };
        let opening = if self.page == 0 { format!("{text}\n") } else { String::new() };
        lines(&opening, plain)
            .chain(lines(&item.text, plain.bold()))
            .chain(lines(&item.context, plain.dim()))
            .collect()
    }

    fn keys(&self) -> Vec<(&'static str, &'static str)> {
        let enter = ("Enter", if self.page + 1 < self.pages.len() { "next" } else { "answer" });
        let mut keys = vec![enter, ("Esc", "see the log")];
        keys.extend((!self.pages[self.page].options.is_empty()).then_some(("↑↓", "choose")));
        keys.extend(match self.question.mode {
            HumanMode::Choice => &[("1-9", "by number")][..],
            HumanMode::YesNo => &[("y n", "by letter")],
            HumanMode::Freeform => &[("Ctrl-J", "new line")],
            HumanMode::Interview => {
                &[("Shift-Tab", "back"), ("Ctrl-X", "cancel"), ("Ctrl-S", "send all")]
            }
        });
        keys
    }
}

impl Page {
    /// They have numbers where a number would choose one.
    fn options(&self, width: usize) -> Vec<Text<'static>> {
        let option = |(at, label): (usize, &String)| {
            let mark = if self.chosen == Some(at) { "●" } else { "○" };
            let number = if self.field.is_none() { format!("{}. ", at + 1) } else { String::new() };
            let lines = wrap(&format!("{number}{label}"), width.saturating_sub(3)).into_iter();
            let marks = [mark].into_iter().chain(std::iter::repeat(" "));
            marks.zip(lines).map(|(mark, line)| format!(" {mark} {line}")).collect()
        };
        self.options.iter().enumerate().map(option).collect()
    }
}
