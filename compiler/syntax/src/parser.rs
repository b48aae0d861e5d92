//! Lines to a tree. A line's first words say what it is, and that says where it belongs. Indentation
//! is then checked against that place, so a misplaced or misspelt line is still understood.

mod builder;
mod grammar;
mod mistakes;

use rowan::{GreenNode, TextRange};

use self::builder::Builder;
use self::grammar::Grammars;
use crate::fields::{self, Scope};
use crate::lexer::{self, Line, Token};
use crate::{
    Issue, MAX_NODES, NodeKind, SyntaxKind as Kind, SyntaxNode, ast, nearest, one_of, quoted,
};

/// A tree, with the issues of its layout. [`crate::summary::read`] adds those of its fields.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parse {
    green: GreenNode,
    pub(crate) issues: Vec<Issue>,
}

impl Parse {
    pub fn syntax(&self) -> SyntaxNode {
        SyntaxNode::new_root(self.green.clone())
    }

    pub fn file(&self) -> ast::File {
        ast::File(self.syntax())
    }
}

pub fn parse(text: &str) -> Parse {
    let lexed = lexer::lex(text);
    let mut parser = Parser {
        grammars: Grammars::new(),
        builder: Builder::new(&lexed.tokens),
        open: Vec::new(),
        unread_below: None,
        last_word: None,
        is_adrift: false,
        is_in_prose: false,
        issues: Vec::new(),
    };
    for (index, line) in lexed.lines.iter().enumerate() {
        let has_body = lexed.lines.get(index + 1).is_some_and(|next| next.depth > line.depth);
        parser.line(line, &lexed.words[line.words.clone()], has_body);
    }
    parser.close_to(0);

    let too_many = |at| Issue::error(at, format!("a workflow may have at most {MAX_NODES} nodes"));
    parser.issues.extend(lexed.excess.map(too_many));
    let dividers = lexed.tokens.iter().filter(|token| token.kind == Kind::Divider);
    parser.issues.extend(dividers.map(|divider| ignored_line(divider.range())));
    Parse { green: parser.builder.finish(), issues: parser.issues }
}

/// The keyword that `word` is, or misspells.
pub(crate) fn keyword_like(word: &str) -> Option<&'static str> {
    let others = ["workflow", "inputs", "defaults", "vars", "edges"];
    nearest(word, NodeKind::ALL.map(NodeKind::word).into_iter().chain(others))
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Version,
    Workflow,
    Section(Kind),
    Node(Option<NodeKind>),
    Edge,
    Else,
    Field,
    Unknown,
}

impl Shape {
    fn of_keyword(word: &str) -> Option<Self> {
        match word {
            "dip" => Some(Self::Version),
            "workflow" => Some(Self::Workflow),
            _ => NodeKind::from_word(word)
                .map(|kind| Self::Node(Some(kind)))
                .or_else(|| Kind::section(word).map(Self::Section)),
        }
    }
}

/// A tree node that the next line may belong to. The first is the workflow.
struct Open {
    kind: Kind,
    fields: Option<Scope>,
    depth: usize,
    /// What to report if no line ever does.
    if_empty: Option<(TextRange, &'static str)>,
}

struct Parser<'a> {
    grammars: Grammars<'a>,
    builder: Builder<'a>,
    open: Vec<Open>,
    /// Lines deeper than this hang from a line that has already been reported.
    unread_below: Option<usize>,
    /// Of the last line that was read.
    last_word: Option<&'a Token<'a>>,
    /// One wrong indent shifts the levels of the lines after it, until an item stands in its place.
    is_adrift: bool,
    /// The last line was reported as not Dippin at all, so more like it are the same mistake.
    is_in_prose: bool,
    issues: Vec<Issue>,
}

impl<'a> Parser<'a> {
    fn line(&mut self, line: &Line, words: &'a [Token<'a>], has_body: bool) {
        if self.unread_below.is_some_and(|depth| line.depth > depth) {
            return self.unread(line, words);
        }
        self.unread_below = None;
        let reported = self.issues.len();
        let shape = self.shape(line, words, has_body);
        if self.skips_prose(shape, line, words, reported) || !self.place(shape, line, words) {
            return self.unread(line, words);
        }

        let (kind, fields) = self.tree_kind(shape, words);
        let grammar = match shape {
            Shape::Version => &self.grammars.version,
            Shape::Section(_) => &self.grammars.section,
            Shape::Node(Some(NodeKind::Parallel)) => &self.grammars.parallel,
            Shape::Node(Some(NodeKind::FanIn)) => &self.grammars.fan_in,
            Shape::Workflow | Shape::Node(_) => &self.grammars.declaration,
            Shape::Edge => &self.grammars.edge,
            Shape::Else => &self.grammars.otherwise,
            Shape::Field | Shape::Unknown => &self.grammars.field,
        };
        let marks = grammar.marks(words);
        let mistake = mistakes::first(words, &marks);
        let broken = mistake.as_ref().is_some_and(Issue::is_error);
        self.issues.extend(mistake);
        self.builder.open(kind, &words[0]);
        self.builder.line(words, marks, line.end);
        self.last_word = words.last();

        if matches!(kind, Kind::Version | Kind::Field | Kind::Edge | Kind::Else) {
            self.builder.close();
            self.unread_below = broken.then_some(line.depth);
            return;
        }
        let needs = match shape {
            Shape::Workflow => Some("a workflow needs indented lines below it"),
            Shape::Section(_) => Some("a section needs at least one indented line below it"),
            Shape::Node(_) if words.len() == 2 => {
                Some("a node needs at least one indented field below it")
            }
            _ => None,
        };
        let if_empty = needs.filter(|_| self.issues.len() == reported).map(|it| (cover(words), it));
        self.open.push(Open { kind, fields, depth: line.depth, if_empty });
    }

    fn shape(&mut self, line: &Line, words: &[Token], has_body: bool) -> Shape {
        let first = &words[0];
        let second = words.get(1).map(|word| word.kind);
        let body = self.open.get(1).filter(|item| line.depth > item.depth).map(|item| item.kind);
        let in_edges = body == Some(Kind::Edges);
        if first.text == "else" && (in_edges || second == Some(Kind::Arrow)) {
            return Shape::Else;
        }
        if second == Some(Kind::Arrow) {
            return Shape::Edge;
        }
        let keyword = Shape::of_keyword(first.text).filter(|_| first.kind == Kind::Word);
        if body.is_some() {
            return match keyword {
                Some(node @ Shape::Node(_)) if second == Some(Kind::Word) => node,
                Some(edges @ Shape::Section(Kind::Edges)) if second.is_none() => edges,
                _ if in_edges => Shape::Edge,
                _ => Shape::Field,
            };
        }
        if let Some(shape) = keyword {
            return shape;
        }

        let inside = self.open.first().is_some_and(|workflow| line.depth > workflow.depth);
        let scopes = self.open.iter().filter_map(|open| open.fields).chain([Scope::Workflow]);
        if (inside && first.kind == Kind::Key)
            || scopes.into_iter().any(|scope| fields::find(scope, first.text).is_some())
        {
            return Shape::Field;
        }
        let unknown = Issue::error(first.range(), format!("unknown word {}", quoted(first.text)));
        if let Some(meant) = keyword_like(first.text).filter(|_| first.kind == Kind::Word) {
            self.issues.push(unknown.suggest(meant));
            return Shape::of_keyword(meant).unwrap_or(Shape::Unknown);
        }
        if inside {
            let kinds = one_of(NodeKind::ALL.map(NodeKind::word));
            self.issues.push(unknown.help(format!(
                "A node starts with {kinds}; a section with `inputs`, `defaults`, `vars` or `edges`."
            )));
            let is_node = has_body && second == Some(Kind::Word);
            return if is_node { Shape::Node(None) } else { Shape::Unknown };
        }
        self.issues.push(match has_body {
            true => unknown.help("Only `dip 2` and `workflow Name` start at the margin."),
            false => ignored_line(cover(words)),
        });
        Shape::Unknown
    }

    /// Text that has slipped out of its block is one mistake, however many lines it has. The
    /// line's own issues start at `reported`.
    fn skips_prose(&mut self, shape: Shape, line: &Line, words: &[Token], reported: usize) -> bool {
        let is_prose = self.is_prose(shape, words, &self.issues[reported..]);
        let is_more = std::mem::replace(&mut self.is_in_prose, is_prose);
        if !is_prose {
            return false;
        }
        self.is_adrift |= line.depth == 0;
        // Level with the items it is more likely a node, and deeper than a field, `place` knows why.
        let has_slipped =
            self.last_word.is_some_and(|it| matches!(it.kind, Kind::Block | Kind::Colon))
                && line.depth != 1
                && self.open.last().is_some_and(|body| line.depth <= body.depth + 1);
        if !is_more && !has_slipped {
            return false;
        }
        self.issues.truncate(reported);
        self.issues.extend((!is_more).then(|| slipped(cover(words))));
        (self.unread_below, self.is_adrift) = (Some(line.depth), true);
        true
    }

    /// Whether the line is neither an item, nor a field that only lacks its colon.
    fn is_prose(&self, shape: Shape, words: &[Token], issues: &[Issue]) -> bool {
        let is_field =
            |scope| nearest(words[0].text, fields::of(scope).map(|it| it.name)).is_some();
        match shape {
            Shape::Unknown => issues.iter().any(Issue::is_error),
            Shape::Field if words[0].kind != Kind::Key => {
                self.open.get(1).is_some_and(|item| item.fields.is_some())
                    && !self.open.iter().filter_map(|open| open.fields).any(is_field)
            }
            _ => false,
        }
    }

    /// Leaves the line's parent on top of the stack. False if the line cannot be read anywhere.
    fn place(&mut self, shape: Shape, line: &Line, words: &[Token]) -> bool {
        let first = &words[0];
        let refusal = match shape {
            Shape::Version if !self.open.is_empty() => {
                Some("the version must come first in the file")
            }
            Shape::Workflow if !self.open.is_empty() => Some("a file holds only one workflow"),
            Shape::Version | Shape::Workflow => return true,
            _ => None,
        };
        if refusal.is_some() || shape == Shape::Unknown {
            self.issues.extend(refusal.map(|message| Issue::error(cover(words), message)));
            self.unread_below = Some(line.depth);
            return false;
        }

        if self.open.is_empty() {
            self.assume(Kind::Workflow, line, first, "expected `workflow Name` above this line");
        }
        match shape {
            Shape::Edge | Shape::Else
                if self.open.get(1).is_none_or(|it| it.kind != Kind::Edges) =>
            {
                self.close_to(1);
                self.assume(Kind::Edges, line, first, "expected `edges` above this edge");
            }
            Shape::Edge | Shape::Else => {}
            Shape::Field => self.close_to(self.owner_of_field(line, first.text) + 1),
            _ => self.close_to(1),
        }

        let Some(parent) = self.open.last_mut() else { return true };
        parent.if_empty = None;
        if line.depth == parent.depth + 1 {
            self.is_adrift &= !matches!(shape, Shape::Node(_) | Shape::Section(_));
            return true;
        }
        let too_deep = line.depth > parent.depth;
        if !std::mem::replace(&mut self.is_adrift, true) {
            self.issues.push(misplaced(first.range(), too_deep, self.last_word));
        }
        // Below a field, deeper lines are more likely prose than more fields.
        if too_deep && shape == Shape::Field {
            self.unread_below = Some(line.depth - 1);
        }
        self.unread_below.is_none()
    }

    /// The open node that is indented less, unless only a deeper one has such a field.
    fn owner_of_field(&self, line: &Line, key: &str) -> usize {
        let by_depth = self.open.iter().rposition(|open| open.depth < line.depth).unwrap_or(0);
        let has_field = |open: &Open| open.fields.is_some_and(|it| fields::find(it, key).is_some());
        let deeper = self.open.get(by_depth + 1);
        by_depth
            + usize::from(
                deeper.is_some_and(has_field) && by_depth == 0 && !has_field(&self.open[0]),
            )
    }

    fn tree_kind(&self, shape: Shape, words: &[Token]) -> (Kind, Option<Scope>) {
        let parent = self.open.last().map(|open| (open.kind, open.fields));
        match (shape, parent) {
            (Shape::Version, _) => (Kind::Version, None),
            (Shape::Workflow, _) => (Kind::Workflow, Some(Scope::Workflow)),
            (Shape::Section(kind), _) => {
                (kind, (kind == Kind::Defaults).then_some(Scope::Defaults))
            }
            (Shape::Node(kind), _) => (Kind::Node, kind.map(Scope::Node)),
            (Shape::Edge, _) => (Kind::Edge, None),
            (Shape::Else, _) => (Kind::Else, None),
            (_, Some((Kind::Inputs, _))) => (Kind::Input, Some(Scope::Input)),
            (_, Some((_, Some(Scope::Node(NodeKind::Parallel))))) if words[0].text == "branch" => {
                (Kind::Branch, Some(Scope::Branch))
            }
            _ => (Kind::Field, None),
        }
    }

    /// Carries on as if a missing header had been written.
    fn assume(&mut self, kind: Kind, line: &Line, first: &Token, message: &str) {
        self.issues.push(Issue::error(first.range(), message));
        self.builder.open(kind, first);
        let fields = (kind == Kind::Workflow).then_some(Scope::Workflow);
        let depth = line.depth.saturating_sub(1);
        if let Some(parent) = self.open.last_mut() {
            parent.if_empty = None;
        }
        self.open.push(Open { kind, fields, depth, if_empty: None });
        self.is_adrift = true;
    }

    fn unread(&mut self, line: &Line, words: &[Token]) {
        self.builder.open(Kind::Error, &words[0]);
        self.builder.line(words, Vec::new(), line.end);
        self.builder.close();
    }

    fn close_to(&mut self, length: usize) {
        for open in self.open.drain(length.min(self.open.len())..) {
            self.builder.close();
            self.issues.extend(open.if_empty.map(|(range, message)| Issue::error(range, message)));
        }
    }
}

fn misplaced(range: TextRange, too_deep: bool, last_word: Option<&Token>) -> Issue {
    if !too_deep {
        return Issue::error(range, "this line is not indented enough")
            .help("Indent it more than the line that it belongs to, level with its neighbours.");
    }
    if let Some(mark) = last_word.filter(|it| ["|", "|-", ">", ">-"].contains(&it.text)) {
        return Issue::error(mark.range(), format!("a block takes no {}", quoted(mark.text)))
            .help("End the line at the colon, and indent the text below it.")
            .replace(mark.range(), "");
    }
    let after_block = last_word.is_some_and(|it| it.kind == Kind::Block);
    Issue::error(range, "this line is indented too far").help(if after_block {
        "A comment that is no deeper than its field ends a block. Indent the comment, or move it."
    } else {
        "Line it up with its neighbours. Text of several lines starts on the line below its field."
    })
}

fn slipped(range: TextRange) -> Issue {
    Issue::error(range, "this line is not a field, and is not part of the text above it").help(
        "Indent each line of a text more than the name of its field. A comment starts with `#`.",
    )
}

fn ignored_line(range: TextRange) -> Issue {
    Issue::ineffective(range, "this line is not part of the workflow, and is ignored")
        .help("Delete it, or make it a comment.")
        .replace(TextRange::empty(range.start()), "# ")
}

fn cover(words: &[Token]) -> TextRange {
    words[0].range().cover(words[words.len() - 1].range())
}
