//! The screen as a whole.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};

use super::text::{dialog, hints, pane};
use super::{Dashboard, Mode};
use crate::output::{one_line, units};

/// On a narrower screen, the log has it all.
const NARROWEST_SPLIT: u16 = 60;

const HELP: [(&str, &str); 14] = [
    ("↑ ↓  k j", "Choose a node"),
    ("Enter", "Focus on it: only its log, with its model and spend"),
    ("Esc", "Drop the search, then the focus, and follow the run"),
    ("PgUp PgDn", "Scroll the log"),
    ("Home End", "Go to its start, or follow its end"),
    ("/  n  N", "Search; go to the next match, or the one before"),
    ("v", "Filter: steps, agents' text, tools, problems, all"),
    ("Ctrl-O", "Unfold or fold prompts, calls and output"),
    ("z", "Hide or show the nodes"),
    ("y", "Copy the chosen node's output"),
    ("s", "Steer the chosen agent, or all of them"),
    ("g", "Go back to the gate that waits"),
    ("q  Ctrl-C", "Stop the run, which can be resumed"),
    ("?", "This help"),
];

impl Dashboard {
    pub(super) fn draw(&mut self, frame: &mut Frame) {
        let [header, body, footer] =
            Layout::vertical([Length(2), Fill(1), Length(1)]).areas(frame.area());
        let wanted = self.outline.width().max(26).min(usize::from(body.width) * 2 / 5) as u16;
        let is_split = !self.hides_nodes && body.width >= NARROWEST_SPLIT;
        let [nodes, log] =
            Layout::horizontal([Length(if is_split { wanted } else { 0 }), Fill(1)]).areas(body);
        let (now, about) = (self.now(), self.about_focus());
        self.draw_header(frame, header);
        self.outline.draw(frame, nodes, &self.view, now, self.is_over);
        self.log.draw(frame, log, &about);

        let others = self.gates.len().saturating_sub(1);
        if matches!(self.mode, Mode::Help) {
            self.draw_help(frame, body);
        } else if self.is_asking() {
            // A resume starts a gate's timeout again.
            let started = self.view.visit(self.gates[0].task).map(|visit| visit.started_at);
            let waited = now
                .saturating_sub(started.max(self.view.resumed_at.last().copied()).unwrap_or(now));
            frame.buffer_mut().set_style(body, Style::new().dim());
            return self.gates[0].draw(frame, body, waited, others);
        }
        self.draw_footer(frame, footer);
    }

    fn about_focus(&self) -> String {
        let node = self.log.options.focus.as_deref().unwrap_or_default();
        let Some(last) = self.view.visits_to(node).next_back() else { return String::new() };
        let spend = self.view.total(node).map(|total| total.spend).unwrap_or_default();
        let kind = last.transcript.model.clone().unwrap_or(last.kind.to_string());
        one_line(&[kind].into_iter().chain(units::spend(spend)).collect::<Vec<_>>().join(", "))
    }

    fn draw_footer(&self, frame: &mut Frame, area: Rect) {
        let (prompt, field) = match (&self.mode, &self.message) {
            (Mode::Searching(field), _) => ("Search:".to_owned(), Some(field)),
            (Mode::Steering(field, node), _) => (
                format!("Tell {}:", one_line(node.as_deref().unwrap_or("every agent"))),
                Some(field),
            ),
            (Mode::Quitting, _) => ("Stop the run? It can be resumed. (y/n)".to_owned(), None),
            (_, Some(message)) => (one_line(message), None),
            (_, None) => return frame.render_widget(hints(&self.keys(), area.width), area),
        };
        let prompt = format!(" {prompt} ").yellow();
        let [left, right] =
            Layout::horizontal([Length(prompt.width() as u16), Fill(1)]).areas(area);
        frame.render_widget(prompt, left);
        field.into_iter().for_each(|field| frame.render_widget(field, right));
    }

    fn keys(&self) -> Vec<(&'static str, &'static str)> {
        let options = &self.log.options;
        let keys = [
            (!self.gates.is_empty(), "g", "answer the gate"),
            (true, "?", "help"),
            (true, "q", if self.is_own() { "stop" } else { "leave" }),
            (!options.query.is_empty(), "n N", "next match"),
            (options.focus.is_some() || !options.query.is_empty(), "Esc", "back"),
            (true, "↑↓", "node"),
            (options.focus.is_none(), "Enter", "focus"),
            (true, "/", "search"),
            (true, "v", "filter"),
            (!self.is_over, "s", "steer"),
            (true, "Ctrl-O", if options.unfolds { "fold" } else { "unfold" }),
            (true, "PgUp PgDn", "scroll"),
        ];
        keys.into_iter()
            .filter_map(|(applies, key, action)| applies.then_some((key, action)))
            .collect()
    }

    fn draw_help(&self, frame: &mut Frame, area: Rect) {
        let line = |(keys, action): (&str, &'static str)| {
            let leaves = keys.starts_with('q') && !self.is_own();
            let action = if leaves { "Leave, while the run goes on" } else { action };
            Line::from_iter([format!("{keys:11}").bold(), action.into()])
        };
        let block = pane(" Keys ".to_owned()).border_style(Style::new().cyan());
        let inner = dialog(frame, area, block, 68, HELP.len() as u16);
        frame.render_widget(Text::from_iter(HELP.map(line)), inner);
    }
}
