//! Reads the DOT language into nodes, edges and attributes, each with its place in the text.

use std::iter::Peekable;

use dip_syntax::{MAX_NODES, TextRange, quoted, text_range};
use logos::{Lexer, Logos};
use rustc_hash::FxHashMap;

use super::{Remark, labels};

const MAX_NESTING: usize = 64;
/// `{a b c} -> {d e f}` multiplies, so a short text can ask for very many.
const MAX_EDGES: usize = 10 * MAX_NODES;

#[derive(Default)]
pub struct Graph {
    pub name: String,
    pub range: TextRange,
    pub attributes: Attributes,
    /// In order of first mention.
    pub nodes: Vec<Node>,
    /// Each node's position.
    pub ids: FxHashMap<String, usize>,
    pub edges: Vec<Edge>,
    /// What a `subgraph { }` says of itself.
    pub group_attributes: Vec<Attribute>,
}

pub struct Node {
    pub id: String,
    pub range: TextRange,
    pub attributes: Attributes,
    /// The labels of the groups that it is in.
    pub groups: Vec<String>,
}

#[derive(Clone)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub range: TextRange,
    pub attributes: Attributes,
}

/// Of two with one name, the later wins.
#[derive(Clone, Default)]
pub struct Attributes(pub Vec<Attribute>);

#[derive(Clone)]
pub struct Attribute {
    pub name: String,
    pub value: String,
    pub range: TextRange,
}

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.0.iter().rfind(|attribute| attribute.name == name)
    }

    /// Empty if it is not written.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).map_or("", |attribute| &attribute.value)
    }

    pub fn has(&self, name: &str) -> bool {
        !self.text(name).is_empty()
    }

    /// Removes it. An empty one counts as not written.
    pub fn take(&mut self, name: &str) -> Option<Attribute> {
        self.0.extract_if(.., |it| it.name == name).last().filter(|it| !it.value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>, range: TextRange) {
        self.take(name);
        self.0.push(Attribute { name: name.to_owned(), value: value.into(), range });
        self.0.pop_if(|it| it.value.is_empty());
    }

    /// Sets it, unless it is written.
    pub fn fill(&mut self, name: &str, value: &str, range: TextRange) {
        if !self.has(name) {
            self.set(name, value, range);
        }
    }

    /// Unless `new` is written too.
    pub fn rename(&mut self, old: &str, new: &str) {
        if !self.has(new)
            && let Some(Attribute { value, range, .. }) = self.take(old)
        {
            self.set(new, value, range);
        }
    }

    /// Each name once.
    pub fn iter(&self) -> impl Iterator<Item = &Attribute> {
        let last: FxHashMap<_, _> = self.0.iter().map(|each| (&each.name, each)).collect();
        self.0.iter().filter(move |each| std::ptr::eq(last[&each.name], *each))
    }

    fn with(mut self, more: &Self) -> Self {
        self.0.extend_from_slice(&more.0);
        self
    }
}

pub fn parse(text: &str) -> Result<Graph, Remark> {
    let tokens = Token::lexer(text).spanned().peekable();
    let mut parser = Parser { text, tokens, end: 0, graph: Graph::default() };
    parser.file()?;
    labels::fill_names(&mut parser.graph, text);
    Ok(parser.graph)
}

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"[ \t\r\n\u{feff}]+")]
#[logos(skip(r"(//|#)[^\r\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
enum Token {
    /// Wider than DOT's own, for the `900s` and `gpt-5.2` that workflows leave unquoted.
    #[regex(r"(-?[A-Za-z0-9_.\u{80}-\u{fefe}\u{ff00}-\u{10ffff}])+")]
    Word,
    #[token("\"", string)]
    String,
    #[token("<", html)]
    Html,
    #[regex(r"->|--|[{}\[\]=;,:+]")]
    Punctuation,
}

fn string(lexer: &mut Lexer<Token>) -> bool {
    let mut is_escaped = false;
    close(lexer, |c| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        is_escaped = c == '\\' && !was_escaped;
        c == '"' && !was_escaped
    })
}

fn html(lexer: &mut Lexer<Token>) -> bool {
    let mut depth = 1;
    close(lexer, |c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0
    })
}

fn close(lexer: &mut Lexer<Token>, closes: impl FnMut(char) -> bool) -> bool {
    lexer.remainder().find(closes).map(|at| lexer.bump(at + 1)).is_some()
}

struct Parser<'t> {
    text: &'t str,
    tokens: Peekable<logos::SpannedIter<'t, Token>>,
    /// Where the last token taken ends.
    end: usize,
    graph: Graph,
}

/// What `node [...]` and `edge [...]` have set so far.
#[derive(Clone, Default)]
struct Scope {
    node: Attributes,
    edge: Attributes,
    depth: usize,
}

impl Parser<'_> {
    fn file(&mut self) -> Result<(), Remark> {
        let start = self.position();
        self.eat("strict");
        self.expect("digraph")?;
        if !self.is_at("{") {
            self.graph.name = self.id("the graph's name or `{`")?;
        }
        self.graph.range = text_range(start..self.end);
        self.body(Scope::default())?;
        self.eat(";");
        match self.tokens.peek() {
            Some(_) => Err(self.expected("the end of the file")),
            None => Ok(()),
        }
    }

    /// The nodes that it mentions.
    fn body(&mut self, mut scope: Scope) -> Result<Vec<usize>, Remark> {
        self.expect("{")?;
        let mut mentioned = Vec::new();
        while !self.eat("}") {
            if self.eat("node") {
                scope.node.0.extend(self.attributes()?.0);
            } else if self.eat("edge") {
                scope.edge.0.extend(self.attributes()?.0);
            } else if self.eat("graph") {
                let attributes = self.attributes()?;
                self.own_attributes(&scope).extend(attributes.0);
            } else if !self.eat(";") && !self.eat(",") {
                self.statement(&scope, &mut mentioned)?;
            }
        }
        mentioned.sort_unstable();
        mentioned.dedup();
        Ok(mentioned)
    }

    fn own_attributes(&mut self, scope: &Scope) -> &mut Vec<Attribute> {
        match scope.depth {
            0 => &mut self.graph.attributes.0,
            _ => &mut self.graph.group_attributes,
        }
    }

    fn statement(&mut self, scope: &Scope, mentioned: &mut Vec<usize>) -> Result<(), Remark> {
        let start = self.position();
        let mut ends = if self.is_at_group() {
            vec![self.group(scope)?]
        } else {
            let id = self.id("a node, an attribute or `}`")?;
            if self.is_at("=") {
                let attribute = self.attribute(id, start)?;
                self.own_attributes(scope).push(attribute);
                return Ok(());
            }
            vec![vec![self.node(id, start, scope)?]]
        };
        while self.eat("->") {
            let start = self.position();
            ends.push(match self.is_at_group() {
                true => self.group(scope)?,
                false => vec![self.id("a node").and_then(|id| self.node(id, start, scope))?],
            });
        }
        mentioned.extend(ends.iter().flatten());

        let range = text_range(start..self.end);
        let attributes = self.attributes()?;
        if let [nodes] = &ends[..] {
            for &node in nodes.iter().filter(|_| !attributes.0.is_empty()) {
                self.graph.nodes[node].range = range;
                self.graph.nodes[node].attributes.0.extend_from_slice(&attributes.0);
            }
        }
        let attributes = scope.edge.clone().with(&attributes);
        for pair in ends.windows(2) {
            if self.graph.edges.len() + pair[0].len() * pair[1].len() > MAX_EDGES {
                return Err(Remark::at(
                    range,
                    format!("a graph may have at most {MAX_EDGES} edges"),
                ));
            }
            for &from in &pair[0] {
                let edge = |&to| Edge { from, to, range, attributes: attributes.clone() };
                self.graph.edges.extend(pair[1].iter().map(edge));
            }
        }
        Ok(())
    }

    fn is_at_group(&mut self) -> bool {
        self.is_at("subgraph") || self.is_at("{")
    }

    fn group(&mut self, scope: &Scope) -> Result<Vec<usize>, Remark> {
        if scope.depth == MAX_NESTING {
            return Err(self.expected(&format!("at most {MAX_NESTING} levels of braces")));
        }
        if self.eat("subgraph") && !self.is_at("{") {
            self.id("the subgraph's name or `{`")?;
        }
        let before = self.graph.group_attributes.len();
        let nodes = self.body(Scope { depth: scope.depth + 1, ..scope.clone() })?;
        // Those of the groups inside it have been taken by now.
        for label in self.graph.group_attributes.extract_if(before.., |it| it.name == "label") {
            nodes.iter().for_each(|&node| self.graph.nodes[node].groups.push(label.value.clone()));
        }
        Ok(nodes)
    }

    fn node(&mut self, id: String, start: usize, scope: &Scope) -> Result<usize, Remark> {
        let range = text_range(start..self.end);
        // A port says only where on the node a line is drawn.
        while self.eat(":") {
            self.id("a port")?;
        }
        let nodes = &mut self.graph.nodes;
        let index = *self.graph.ids.entry(id.clone()).or_insert(nodes.len());
        if index == MAX_NODES {
            return Err(Remark::at(
                range,
                format!("a workflow may have at most {MAX_NODES} nodes"),
            ));
        } else if index == nodes.len() {
            nodes.push(Node { id, range, attributes: scope.node.clone(), groups: Vec::new() });
        }
        Ok(index)
    }

    fn attributes(&mut self) -> Result<Attributes, Remark> {
        let mut attributes = Vec::new();
        while self.eat("[") {
            while !self.eat("]") {
                let start = self.position();
                let name = self.id("an attribute or `]`")?;
                attributes.push(self.attribute(name, start)?);
                let _ = self.eat(",") || self.eat(";");
            }
        }
        Ok(Attributes(attributes))
    }

    fn attribute(&mut self, name: String, start: usize) -> Result<Attribute, Remark> {
        self.expect("=")?;
        let is_html = matches!(self.tokens.peek(), Some((Ok(Token::Html), _)));
        let mut value = self.id("a value")?;
        if is_html && name == "label" {
            value = labels::html_text(&value);
        }
        // Pipelines leave `summary:high` unquoted.
        while self.eat(":") {
            value = value + ":" + &self.id("a value")?;
        }
        Ok(Attribute { name, value, range: text_range(start..self.end) })
    }

    fn id(&mut self, what: &str) -> Result<String, Remark> {
        let mut id = String::new();
        loop {
            let is_id = |(token, _): &(_, _)| matches!(token, Ok(it) if *it != Token::Punctuation);
            let Some((token, range)) = self.tokens.next_if(is_id) else {
                return Err(self.expected(what));
            };
            self.end = range.end;
            let written = &self.text[range];
            match token {
                Ok(Token::String) => unescape(&written[1..written.len() - 1], &mut id),
                Ok(Token::Html) => id += &written[1..written.len() - 1],
                _ => id += written,
            }
            if !self.eat("+") {
                return Ok(id);
            }
        }
    }

    fn position(&mut self) -> usize {
        self.tokens.peek().map_or(self.end, |(_, range)| range.start)
    }

    /// DOT's keywords take any case.
    fn is_at(&mut self, word: &str) -> bool {
        let text = self.text;
        self.tokens.peek().is_some_and(|(_, range)| text[range.clone()].eq_ignore_ascii_case(word))
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.is_at(word);
        if let Some((_, range)) = self.tokens.next_if(|_| found) {
            self.end = range.end;
        }
        found
    }

    fn expect(&mut self, word: &str) -> Result<(), Remark> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&quoted(word))) }
    }

    fn expected(&mut self, what: &str) -> Remark {
        let range = self.tokens.peek().map_or(self.end..self.end, |(_, range)| range.clone());
        let message = match &self.text[range.clone()] {
            "" => format!("expected {what}, but the file ends here"),
            "\"" | "<" => "this string is never closed".to_owned(),
            "--" => "a workflow's edges have a direction: write `->`".to_owned(),
            found => format!("expected {what}, found {}", quoted(found)),
        };
        Remark::at(text_range(range), message)
    }
}

/// Any other escape is kept, so that a regular expression or a shell script survives.
fn unescape(written: &str, out: &mut String) {
    let written = written.replace("\r\n", "\n");
    let mut chars = written.chars();
    while let Some(c) = chars.next() {
        match if c == '\\' { chars.next() } else { None } {
            None => out.push(c),
            Some('n' | 'l') => out.push('\n'),
            Some('t') => out.push('\t'),
            Some('r' | '\n') => {}
            Some(same @ ('"' | '\\')) => out.push(same),
            Some(other) => out.extend(['\\', other]),
        }
    }
}
