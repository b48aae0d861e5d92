//! The dialog of an open gate. Each of the four modes is one or more pages of options and a field for text.

mod draw;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use dip_engine::{Answer, Id, Item, Question, Reply};
use dip_ir::HumanMode;
use ratatui_textarea::TextArea;

use super::text::{content, field, paste};
use crate::output::one_line;

pub struct Gate {
    pub task: Id,
    pub node: String,
    /// It has been put aside, so that the log can be read.
    pub is_aside: bool,
    /// Why the last answer would not do.
    pub problem: Option<String>,
    question: Question,
    pages: Vec<Page>,
    page: usize,
    scroll: usize,
    /// The rows of the question that were last shown. A key that comes before any was meant for something else.
    shown: Option<usize>,
}

struct Page {
    options: Vec<String>,
    /// `None` stands for the text.
    chosen: Option<usize>,
    field: Option<TextArea<'static>>,
}

impl Gate {
    pub fn new(task: Id, node: &str, question: Question) -> Self {
        let pages = match question.mode {
            HumanMode::Interview => question.items.iter().map(Page::of_item).collect(),
            _ => vec![Page::of_question(&question)],
        };
        let (is_aside, problem, page, scroll, shown) = Default::default();
        Self { task, node: one_line(node), is_aside, problem, question, pages, page, scroll, shown }
    }

    /// Gives the answer once there is one.
    pub fn press(&mut self, event: Event) -> Option<Answer> {
        let rows = self.shown?.saturating_sub(1).max(1);
        let (is_interview, is_last) = (self.is_interview(), self.page + 1 == self.pages.len());
        let page = &mut self.pages[self.page];
        self.problem = None;
        let key = match event {
            Event::Key(key) => key,
            Event::Paste(text) => {
                page.edit(is_interview, |field| paste(field, &text));
                return None;
            }
            _ => return None,
        };
        match (key.modifiers, key.code) {
            (KeyModifiers::CONTROL, KeyCode::Char('s')) => return Some(self.answer(false)),
            (KeyModifiers::CONTROL, KeyCode::Char('x')) if is_interview => {
                return Some(self.answer(true));
            }
            (KeyModifiers::ALT, KeyCode::Enter) | (KeyModifiers::CONTROL, KeyCode::Char('j')) => {
                page.edit(is_interview, TextArea::insert_newline)
            }
            (_, KeyCode::Enter) if is_last => return Some(self.answer(false)),
            (_, KeyCode::Enter | KeyCode::Tab) => self.turn_to(self.page + 1),
            (_, KeyCode::BackTab) => self.turn_to(self.page.saturating_sub(1)),
            (_, KeyCode::Esc) => self.is_aside = true,
            (_, KeyCode::PageUp) => self.scroll = self.scroll.saturating_sub(rows),
            (_, KeyCode::PageDown) => self.scroll += rows,
            (_, KeyCode::Up | KeyCode::Down) => page.step(key),
            (_, KeyCode::Char(letter)) if page.field.is_none() => {
                page.chosen = position(&self.question, &letter.to_string()).or(page.chosen)
            }
            _ => page.edit(is_interview, |field| _ = field.input(key)),
        }
        None
    }

    fn is_interview(&self) -> bool {
        self.question.mode == HumanMode::Interview
    }

    fn turn_to(&mut self, page: usize) {
        (self.page, self.scroll) = (page.min(self.pages.len() - 1), 0);
    }

    fn answer(&self, canceled: bool) -> Answer {
        if self.is_interview() {
            return Answer::Interview {
                replies: self.pages.iter().map(Page::reply).collect(),
                canceled,
            };
        }
        let page = &self.pages[0];
        Answer::Text(
            page.chosen.map_or_else(|| page.text(), |at| self.question.choices[at].key.to_string()),
        )
    }
}

impl Page {
    fn of_question(question: &Question) -> Self {
        let options: Vec<_> = question.choices.iter().map(|choice| choice.label.clone()).collect();
        let default = question.default.as_deref();
        let chosen = default.and_then(|default| position(question, default));
        if question.mode != HumanMode::Freeform && !options.is_empty() {
            return Self { options, chosen: chosen.or(Some(0)), field: None };
        }
        let placeholder = default.map_or("Type your answer".to_owned(), |it| {
            format!("Type your answer, or take: {}", one_line(it))
        });
        Self { options, chosen, field: Some(field("", &placeholder)) }
    }

    /// It begins with the reply from the last visit.
    fn of_item(Item { options, reply, .. }: &Item) -> Self {
        let chosen = options.iter().position(|option| *option == reply.answer);
        let text = if chosen.is_some() { &reply.elaboration } else { &reply.answer };
        let placeholder = if options.is_empty() {
            "Type your answer"
        } else {
            "Add to an option, or type another answer"
        };
        Self { options: options.clone(), chosen, field: Some(field(text, placeholder)) }
    }

    /// The arrows go round the options and the field, and through the field's own lines.
    fn step(&mut self, key: KeyEvent) {
        if let Some(field) = self.field.as_mut().filter(|_| self.chosen.is_none()) {
            let before = field.cursor();
            field.input(key);
            if field.cursor() != before {
                return;
            }
        }
        let (options, places) =
            (self.options.len(), self.options.len() + usize::from(self.field.is_some()));
        let by = if key.code == KeyCode::Down { 1 } else { places - 1 };
        self.chosen =
            Some((self.chosen.unwrap_or(options) + by) % places).filter(|&at| at < options);
    }

    /// In an interview, text adds to the chosen option. Elsewhere it replaces it.
    fn edit(&mut self, keeps_option: bool, edit: impl FnOnce(&mut TextArea<'static>)) {
        if let Some(field) = &mut self.field {
            edit(field);
            self.chosen = self.chosen.filter(|_| keeps_option || field.is_empty());
        }
    }

    fn text(&self) -> String {
        self.field.as_ref().map(content).unwrap_or_default()
    }

    fn reply(&self) -> Reply {
        match self.chosen {
            Some(at) => Reply { answer: self.options[at].clone(), elaboration: self.text() },
            None => Reply { answer: self.text(), ..Reply::default() },
        }
    }
}

fn position(question: &Question, text: &str) -> Option<usize> {
    let found = question.find(text)?;
    question.choices.iter().position(|choice| choice == found)
}
