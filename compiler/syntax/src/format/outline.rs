//! The lines of a file as a tree, each with the comments that are about it.

use rowan::{Language, NodeOrToken};

use crate::{Dippin, SyntaxKind as Kind, SyntaxNode, value};

/// A line of code and the lines indented under it. The outermost stands for the file.
pub(super) struct Line {
    pub kind: Kind,
    /// `None` for the `dip 2` of a migration.
    pub syntax: Option<SyntaxNode>,
    pub above: Vec<Note>,
    pub beside: Option<String>,
    pub body: Vec<Line>,
    /// The comments that end its body.
    pub below: Vec<Note>,
}

/// A line that means nothing: a comment, or a divider such as `---`.
pub(super) struct Note {
    pub text: String,
    pub blank_before: bool,
    pub blank_after: bool,
    column: usize,
}

impl Line {
    pub fn new(kind: Kind, syntax: Option<SyntaxNode>) -> Self {
        Self { kind, syntax, above: Vec::new(), beside: None, body: Vec::new(), below: Vec::new() }
    }

    /// Takes the comments above and beside it, for when the line itself goes.
    pub fn take_heading(&mut self) -> Vec<Note> {
        let mut notes = std::mem::take(&mut self.above);
        notes.extend(self.beside.take().map(|text| Note::new(&text, 0, false)));
        notes
    }
}

impl Note {
    fn new(text: &str, column: usize, blank_before: bool) -> Self {
        Self { text: text.trim_end().to_owned(), blank_before, blank_after: false, column }
    }
}

pub(super) fn of(root: &SyntaxNode) -> Line {
    let file = Line::new(Kind::File, Some(root.clone()));
    let mut walk = Walk { file, open: Vec::new(), notes: Vec::new(), line_ends: 1, column: 0 };
    walk.children(root, 0);
    walk.close_to(0, walk.notes.len());
    Line { below: walk.notes, ..walk.file }
}

fn is_line(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        Version
            | Workflow
            | Inputs
            | Defaults
            | Vars
            | Edges
            | Node
            | Input
            | Branch
            | Field
            | Edge
            | Else
    )
}

struct Walk {
    file: Line,
    /// The last line and those that enclose it, each with its column.
    open: Vec<(Line, usize)>,
    /// The comments since the last line of code.
    notes: Vec<Note>,
    /// How many have passed since the last word or comment.
    line_ends: usize,
    column: usize,
}

impl Walk {
    /// Tokens are read from the green tree, since each cursor is an allocation.
    fn children(&mut self, parent: &SyntaxNode, depth: usize) {
        let mut nodes = parent.children();
        for child in parent.green().children() {
            if let NodeOrToken::Token(token) = child {
                self.token(Dippin::kind_from_raw(token.kind()), token.text());
                continue;
            }
            let Some(node) = nodes.next() else { return };
            if is_line(node.kind()) {
                self.line(node.clone(), depth);
                self.children(&node, depth + 1);
            } else if node.kind() == Kind::Error && self.line_ends > 0 {
                // Text at the margin is ignored, but below another line it might not be.
                node.to_string().lines().for_each(|text| self.note(&format!("# {text}"), 0));
            } else {
                self.children(&node, depth);
            }
        }
    }

    fn token(&mut self, kind: Kind, text: &str) {
        match kind {
            Kind::Newline => {
                (self.line_ends, self.column) = (self.line_ends + 1, 0);
                if let Some(note) = self.notes.last_mut() {
                    note.blank_after = self.line_ends > 1;
                }
            }
            Kind::Whitespace => self.column = value::indent(text),
            Kind::Comment | Kind::Divider if self.line_ends > 0 => self.note(text, self.column),
            Kind::Comment => {
                if let Some((line, _)) = self.open.last_mut() {
                    line.beside = Some(text.trim_end().to_owned());
                }
            }
            _ => self.line_ends = 0,
        }
    }

    fn note(&mut self, text: &str, column: usize) {
        self.notes.push(Note::new(text, column, self.line_ends > 1));
        self.line_ends = 0;
    }

    fn line(&mut self, node: SyntaxNode, depth: usize) {
        // A paragraph that touches only the item below it is about that item, however it is indented.
        let is_heading = depth == 1 && node.kind() != Kind::Field && self.line_ends == 1;
        let heading = self.notes.iter().rposition(|note| note.blank_before).filter(|_| is_heading);
        self.close_to(depth, heading.unwrap_or(self.notes.len()));
        let above = std::mem::take(&mut self.notes);
        self.open.push((Line { above, ..Line::new(node.kind(), Some(node)) }, self.column));
    }

    /// Each line that closes takes, of the first `offered` comments, those indented under it.
    fn close_to(&mut self, depth: usize, mut offered: usize) {
        while self.open.len() > depth
            && let Some((mut line, column)) = self.open.pop()
        {
            let under = self.notes[..offered].iter().take_while(|it| it.column > column).count();
            line.below = self.notes.drain(..under).collect();
            offered -= under;
            self.open.last_mut().map_or(&mut self.file, |(parent, _)| parent).body.push(line);
        }
    }
}
