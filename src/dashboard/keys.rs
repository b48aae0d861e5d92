//! What each key does.

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use dip_history::view::Said;

use super::text::{content, field, paste};
use super::{Dashboard, Mode, exit_now};
use crate::output::plain;

impl Dashboard {
    pub(super) fn press(&mut self, event: Event) {
        let key = event.as_key_press_event();
        if key.is_some_and(|key| is_control(key, 'c')) {
            return self.quit("Ctrl-C");
        } else if self.is_asking() {
            return self.answer(event);
        }
        match (&mut self.mode, key.map(|key| (key, key.code))) {
            (Mode::Searching(field) | Mode::Steering(field, _), None) => {
                event.as_paste_event().into_iter().for_each(|text| paste(field, text))
            }
            (_, None) => {}
            (Mode::Watching, Some((key, _))) => self.command(key),
            (Mode::Quitting, Some((_, KeyCode::Char('y' | 'Y')))) => self.quit("`q`"),
            (Mode::Help | Mode::Quitting, _) | (_, Some((_, KeyCode::Esc))) => {
                self.mode = Mode::Watching
            }
            (_, Some((_, KeyCode::Enter))) => self.submit(),
            (Mode::Searching(field) | Mode::Steering(field, _), Some((key, _))) => {
                _ = field.input(key)
            }
        }
    }

    /// A gate's dialog waits until the person has finished typing something else.
    pub(super) fn is_asking(&self) -> bool {
        matches!(self.mode, Mode::Watching) && self.gates.first().is_some_and(|gate| !gate.is_aside)
    }

    fn command(&mut self, key: KeyEvent) {
        self.message = None;
        let options = &mut self.log.options;
        match key.code {
            _ if is_control(key, 'o') => options.unfolds ^= true,
            _ if key.modifiers.contains(KeyModifiers::CONTROL) => {}
            KeyCode::Up | KeyCode::Char('k') => self.choose(-1, false),
            KeyCode::Down | KeyCode::Char('j') => self.choose(1, false),
            KeyCode::Enter => self.choose(0, true),
            KeyCode::Esc if !options.query.is_empty() => options.query.clear(),
            KeyCode::Esc => {
                (options.focus, self.outline.selected) = (None, None);
                self.log.follow();
            }
            KeyCode::PageUp => self.log.scroll(-1),
            KeyCode::PageDown => self.log.scroll(1),
            KeyCode::Home => self.log.scroll(isize::MIN),
            KeyCode::End => self.log.follow(),
            KeyCode::Char('/') => self.mode = Mode::Searching(field("", "")),
            KeyCode::Char('n') => self.log.seek(true),
            KeyCode::Char('N') => self.log.seek(false),
            KeyCode::Char('v') => options.filter = options.filter.next(),
            KeyCode::Char('z') => self.hides_nodes ^= true,
            KeyCode::Char('y') => self.message = Some(self.copy()),
            KeyCode::Char('s') => {
                self.mode = Mode::Steering(field("", ""), self.outline.selected.clone())
            }
            KeyCode::Char('g') => self.gates.iter_mut().for_each(|gate| gate.is_aside = false),
            KeyCode::Char('?') => self.mode = Mode::Help,
            KeyCode::Char('q') if self.is_own() => self.mode = Mode::Quitting,
            KeyCode::Char('q') => self.is_leaving = true,
            _ => {}
        }
    }

    /// A focus moves with the choice.
    fn choose(&mut self, step: isize, focuses: bool) {
        self.outline.step(step, &self.view);
        if focuses || self.log.options.focus.is_some() {
            self.log.options.focus = self.outline.selected.clone();
            self.log.follow();
        }
    }

    fn submit(&mut self) {
        match std::mem::replace(&mut self.mode, Mode::Watching) {
            Mode::Searching(field) => {
                self.log.options.query = content(&field);
                self.log.seek(false);
            }
            Mode::Steering(field, node) if !content(&field).trim().is_empty() => {
                self.message = Some(match self.link.steer(node.as_deref(), &content(&field)) {
                    Ok(nodes) => format!("Queued for the next turn of {}", nodes.join(", ")),
                    Err(problem) => problem.to_string(),
                });
            }
            _ => {}
        }
    }

    fn answer(&mut self, event: Event) {
        let gate = &mut self.gates[0];
        match gate.press(event).map(|answer| self.link.answer(gate.task, answer)) {
            Some(Ok(())) => _ = self.gates.remove(0),
            Some(Err(problem)) => gate.problem = Some(problem.to_string()),
            None => {}
        }
    }

    /// The terminal does the copying, so it works over SSH too.
    fn copy(&self) -> String {
        let Some(node) = &self.outline.selected else {
            return "Choose a node first, with ↑ or ↓".to_owned();
        };
        let mut outputs = self.view.visits_to(node).rev().map(|visit| visit.output());
        let Some(output) = outputs.find(|output| !output.is_empty()) else {
            return format!("{node} has no output");
        };
        match crossterm::execute!(
            std::io::stdout(),
            CopyToClipboard::to_clipboard_from(&*plain(&output))
        ) {
            Ok(()) => format!("Sent the output of {node} to the terminal's clipboard"),
            Err(error) => error.to_string(),
        }
    }

    /// As with signals, a second one does not wait for the handlers.
    fn quit(&mut self, key: &str) {
        self.mode = Mode::Watching;
        if !self.is_own() {
            self.is_leaving = true;
        } else if std::mem::replace(&mut self.is_stopping, true) {
            exit_now();
        } else {
            self.message = self
                .link
                .interrupt(&format!("interrupted by {key}"))
                .err()
                .map(|it| it.to_string());
        }
    }
}

fn is_control(key: KeyEvent, letter: char) -> bool {
    key.modifiers == KeyModifiers::CONTROL && key.code == KeyCode::Char(letter)
}
