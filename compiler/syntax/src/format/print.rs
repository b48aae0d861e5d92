//! Indentation, blank lines and the places of comments.

use super::arrange::{Part, part};
use super::outline::{Line, Note};
use super::spelling::{self, Spelling};
use super::{Context, edge};
use crate::ast::{self, AstNode};
use crate::{NodeKind, SyntaxKind as Kind, value};

const INDENT: &str = "  ";

pub(super) fn file(file: &Line, context: &Context, length: usize) -> String {
    let mut printer = Printer { context, out: String::with_capacity(length), wants_blank: false };
    printer.body(file, 0);
    printer.out
}

struct Printer<'a> {
    context: &'a Context,
    out: String,
    wants_blank: bool,
}

impl Printer<'_> {
    fn body(&mut self, parent: &Line, level: usize) {
        for (index, line) in parent.body.iter().enumerate() {
            let stands_apart = match parent.kind {
                Kind::File => true,
                Kind::Workflow => part(line) != Part::Header,
                _ => false,
            };
            let has_banner = line.above.iter().any(|note| note.blank_after);
            self.wants_blank = index > 0 && (stands_apart || has_banner);
            for note in &line.above {
                self.write(level, &note.text);
                self.wants_blank = note.blank_after;
            }
            // The comments that open a file are about the file.
            self.wants_blank |= parent.kind == Kind::File && !self.out.is_empty() && index == 0;
            self.line(line, level);
        }
        self.closing_notes(parent, &parent.below, level);
    }

    fn closing_notes(&mut self, parent: &Line, notes: &[Note], level: usize) {
        let is_outer = matches!(parent.kind, Kind::File | Kind::Workflow);
        for (index, note) in notes.iter().enumerate() {
            self.wants_blank =
                !self.out.is_empty() && (note.blank_before || is_outer && index == 0);
            self.write(level, &note.text);
        }
    }

    fn line(&mut self, line: &Line, level: usize) {
        let Spelling { mut code, block } = self.spell(line);
        if let Some(comment) = &line.beside {
            code = format!("{code}  {comment}");
        }
        self.write(level, &code);
        if let Some(block) = block {
            let indent = INDENT.repeat(level + 1);
            for text in value::lines(&block) {
                self.out.extend([if text == "\n" { "" } else { &indent }, text]);
            }
            self.out.push('\n');
        }
        self.body(line, level + 1);
    }

    fn spell(&self, line: &Line) -> Spelling {
        let Some(syntax) = line.syntax.clone().filter(|_| line.kind != Kind::Version) else {
            return format!("dip {}", self.context.version).into();
        };
        match line.kind {
            Kind::Edge => edge::edge(&ast::Edge(syntax), self.context).into(),
            Kind::Else => edge::otherwise(&ast::Else(syntax)).into(),
            Kind::Node => declaration(&ast::Node(syntax)).into(),
            Kind::Workflow => {
                format!("workflow {}", spelling::name(ast::Workflow(syntax).name())).into()
            }
            kind if ast::Section::can_cast(kind) => {
                syntax.first_token().map(|it| it.to_string()).unwrap_or_default().into()
            }
            // A block would swallow whatever is indented under its field.
            _ => {
                let may_open_block = line.body.is_empty() && line.below.is_empty();
                spelling::field(&ast::Field(syntax), self.context.version, may_open_block)
            }
        }
    }

    fn write(&mut self, level: usize, text: &str) {
        if std::mem::take(&mut self.wants_blank) {
            self.out.push('\n');
        }
        self.out.extend(std::iter::repeat_n(INDENT, level));
        self.out.push_str(text);
        self.out.push('\n');
    }
}

fn declaration(node: &ast::Node) -> String {
    let kind = node.kind().unwrap_or(NodeKind::Conditional);
    let head = format!("{kind} {}", spelling::name(node.name()));
    let members: Vec<_> = node.members().map(|member| spelling::name(Some(member))).collect();
    match kind {
        _ if members.is_empty() => head,
        NodeKind::FanIn => format!("{head} <- {}", members.join(", ")),
        _ => format!("{head} -> {}", members.join(", ")),
    }
}
