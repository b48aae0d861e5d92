//! Reads a tree into a summary, checking each field against its table.

use rowan::TextRange;
use rustc_hash::FxHashMap;

use super::edges::Shorthand;
use super::{
    BodySpans, Entry, EntrySpans, FieldSpans, Fields, Input, Node, NodeSpans, Spans, Summary, Value,
};
use crate::ast::{self, AstNode, code_range};
use crate::fields::{self, Key, Scope};
use crate::value::{self, Stop, Text};
use crate::{Issue, NodeKind, Parse, SyntaxKind, SyntaxToken, nearest, one_of, quoted};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    pub summary: Summary,
    pub spans: Spans,
    /// Everything wrong with the file's syntax, in source order.
    pub issues: Vec<Issue>,
}

impl Reading {
    pub fn has_errors(&self) -> bool {
        self.issues.iter().any(Issue::is_error)
    }
}

/// Reads `parse`, which is the tree of `text`.
pub fn read(parse: &Parse, text: &str) -> Reading {
    read_part(parse, 1).finish(text)
}

/// Some or all of a workflow's items, each read without regard to the others.
#[derive(Debug, Clone)]
pub struct Part {
    pub(super) reading: Reading,
    pub(super) shorthands: Vec<Shorthand>,
}

pub(super) fn read_part(parse: &Parse, version: u32) -> Part {
    let mut reading = Reading { issues: parse.issues.clone(), ..Reading::default() };
    reading.summary.version = version;
    let file = parse.file();
    for (index, version) in file.syntax().children().filter_map(ast::Version::cast).enumerate() {
        reading.version(&version, index);
    }
    let shorthands = file.workflow().map(|it| reading.workflow(&it)).unwrap_or_default();
    Part { reading, shorthands }
}

impl Part {
    /// Does what needs every item, once they are all here.
    pub(super) fn finish(self, text: &str) -> Reading {
        let Self { mut reading, shorthands } = self;
        reading.spell_out(&shorthands);
        reading.refuse_implied_edges();
        reading.explicit_zeros();
        reading.issues = one_error_per_line(reading.issues, text);
        if let Some(cause) = super::damage::cause(text, &reading.issues) {
            reading.issues = vec![cause];
        }
        reading
    }
}

/// A body's fields and their spans, while they are being gathered.
#[derive(Default)]
pub(super) struct Body {
    pub fields: Fields,
    pub spans: BodySpans,
}

impl Reading {
    fn version(&mut self, version: &ast::Version, index: usize) {
        let Some(number) = version.number() else { return };
        let range = number.range();
        match number.text().parse::<u32>() {
            _ if index > 0 => self.report(Issue::error(range, "the version is already given")),
            Ok(version @ (1 | 2)) => self.summary.version = version,
            Ok(version @ 3..) => {
                self.summary.version = version;
                let message = format!("there is no version {version}; this is read as `dip 2`");
                self.report(Issue::ineffective(range, message).replace(range, "2"));
            }
            _ => self.report(Issue::error(range, "the version must be `1` or `2`")),
        }
    }

    fn workflow(&mut self, workflow: &ast::Workflow) -> Vec<Shorthand> {
        let (mut header, mut defaults) = (Body::default(), Body::default());
        header.spans.whole = workflow.syntax().text_range();
        header.spans.kind = first_word(workflow.syntax());
        header.spans.name = header.spans.kind;
        if let Some(name) = workflow.name() {
            (self.summary.name, header.spans.name) = (self.name(&name), name.range());
        }
        let (mut inputs, mut vars) = (FxHashMap::default(), FxHashMap::default());
        let mut edges = Vec::new();
        for item in workflow.syntax().children() {
            let fields = item.children().filter_map(ast::Field::cast);
            match item.kind() {
                SyntaxKind::Field => self.field(&mut header, Scope::Workflow, &ast::Field(item)),
                SyntaxKind::Inputs => fields.for_each(|input| self.input(&input, &mut inputs)),
                SyntaxKind::Vars => fields.for_each(|var| self.var(&var, &mut vars)),
                SyntaxKind::Edges => edges.push(ast::Section(item)),
                SyntaxKind::Defaults => {
                    if defaults.spans.whole.is_empty() {
                        let keyword = first_word(&item);
                        (defaults.spans.whole, defaults.spans.name) = (code_range(&item), keyword);
                        defaults.spans.kind = keyword;
                    }
                    fields.for_each(|field| self.field(&mut defaults, Scope::Defaults, &field));
                }
                SyntaxKind::Node => self.node(&ast::Node(item)),
                _ => {}
            }
        }
        self.refuse_both(&defaults);
        header.fields.0.retain(|(key, _)| *key != Key::Stylesheet);
        (self.summary.header, self.spans.workflow) = (header.fields, header.spans);
        (self.summary.defaults, self.spans.defaults) = (defaults.fields, defaults.spans);
        self.edges(&edges)
    }

    fn input(&mut self, input: &ast::Field, seen: &mut FxHashMap<String, TextRange>) {
        let Some((entry, spans)) = self.named_value(input, "input", seen) else { return };
        let mut body = self.body(Scope::Input, input);
        (body.spans.name, body.spans.kind) = (spans.key, spans.value);
        self.summary.inputs.push(Input { name: entry.key, ty: entry.value, fields: body.fields });
        self.spans.inputs.push(body.spans);
    }

    fn var(&mut self, var: &ast::Field, seen: &mut FxHashMap<String, TextRange>) {
        let Some((entry, spans)) = self.named_value(var, "var", seen) else { return };
        self.summary.vars.push(entry);
        self.spans.vars.push(spans);
    }

    fn named_value(
        &mut self,
        field: &ast::Field,
        what: &str,
        seen: &mut FxHashMap<String, TextRange>,
    ) -> Option<(Entry, EntrySpans)> {
        let key = field.key()?;
        let (name, range) = (key.text(), key.text_range());
        if let Some(first) = seen.insert(name.to_owned(), range) {
            let message = format!("there is already one {what} named {}", quoted(name));
            self.report(Issue::error(range, message).related(first, "first declared here"));
            return None;
        }
        if !value::is_identifier(name) {
            let message = format!("the Go tools drop characters from the name {}", quoted(name));
            self.report(Issue::divergent(range, message).help(
                "They keep only ASCII letters and digits, and after the first of those `_ . / -`.",
            ));
        }
        let (text, value) = self.text(field);
        Some((Entry { key: name.to_owned(), value: text.text }, EntrySpans { key: range, value }))
    }

    fn node(&mut self, node: &ast::Node) {
        let Some(name) = node.name() else { return };
        let (id, kind) = (self.name(&name), node.kind());
        let mut body = Body::default();
        body.spans.whole = code_range(node.syntax());
        (body.spans.name, body.spans.kind) = (name.range(), first_word(node.syntax()));

        let (mut members, mut member_spans) = (Vec::new(), Vec::new());
        let (mut branches, mut branch_spans) = (Vec::new(), Vec::new());
        if matches!(kind, Some(NodeKind::Parallel | NodeKind::FanIn)) {
            self.arrow_after(&name);
            for member in node.members() {
                members.push(self.name(&member));
                member_spans.push(member.range());
            }
        }
        let is_block_fork = kind == Some(NodeKind::Parallel) && members.is_empty();
        for field in node.fields() {
            let (Some(kind), Some(key)) = (kind, field.key()) else { continue };
            if is_block_fork && field.is_branch() {
                let (target, range) = self.text(&field);
                if target.text.is_empty() {
                    self.report(Issue::error(key.text_range(), "expected a node after `branch:`"));
                    continue;
                }
                let mut branch = self.body(Scope::Branch, &field);
                (branch.spans.name, branch.spans.kind) = (range, key.text_range());
                members.push(target.text);
                member_spans.push(range);
                branches.push(branch.fields);
                branch_spans.push(branch.spans);
            } else if is_block_fork && key.text() != "params" {
                let message = format!("a parallel node ignores {}", quoted(key.text()));
                let issue = Issue::ineffective(key.text_range(), message);
                self.report(issue.help("It takes only `branch:` lines and `params:`."));
            } else {
                self.field(&mut body, Scope::Node(kind), &field);
            }
        }
        self.refuse_both(&body);
        let kind = kind.unwrap_or(NodeKind::Conditional);
        self.summary.nodes.push(Node { id, kind, fields: body.fields, members, branches });
        let (members, branches) = (member_spans, branch_spans);
        self.spans.nodes.push(NodeSpans { body: body.spans, members, branches });
    }

    fn body(&mut self, scope: Scope, owner: &ast::Field) -> Body {
        let mut body = Body::default();
        body.spans.whole = code_range(owner.syntax());
        owner.fields().for_each(|field| self.field(&mut body, scope, &field));
        body
    }

    pub(super) fn field(&mut self, body: &mut Body, scope: Scope, written: &ast::Field) {
        let Some(key) = written.key() else { return };
        let (name, version) = (key.text_range(), self.summary.version);
        let Some(field) = fields::find(scope, key.text()) else {
            return self.report(unknown_field(scope, &key, version));
        };
        if let Some(now) = fields::spelling(scope, field.key, version)
            && !field.is_in(version)
        {
            let message = format!("`dip 2` spells `{}` as `{}`", field.name, now.name);
            self.report(Issue::error(name, message).replace(name, now.name));
        }
        let (text, range) = self.text(written);
        let text_map = text.map.clone();
        match self.value(scope, field, text, if range.is_empty() { name } else { range }) {
            Ok((value, items)) => {
                let spans =
                    FieldSpans { key: field.key, name, value: range, text: text_map, items };
                self.set(body, value, spans);
            }
            Err(issue) => self.report(*issue),
        }
    }

    /// The last of a repeated field wins.
    pub(super) fn set(&mut self, body: &mut Body, value: Value, spans: FieldSpans) {
        if let Some(index) = body.spans.fields.iter().position(|field| field.key == spans.key) {
            let earlier = body.spans.fields.remove(index);
            body.fields.0.retain(|(key, _)| *key != spans.key);
            self.report(overwritten(earlier.name, spans.name));
        }
        body.fields.0.push((spans.key, value));
        body.spans.fields.push(spans);
    }

    /// A field's text, and the range of its value.
    fn text(&mut self, field: &ast::Field) -> (Text, TextRange) {
        let Some(token) = field.value() else {
            let comment = field.syntax().last_token().filter(|it| it.kind() == SyntaxKind::Comment);
            if let Some(comment) = comment.filter(|it| !it.text().starts_with("# ")) {
                let issue =
                    Issue::ineffective(comment.text_range(), "this is a comment, not a value");
                self.report(issue.help("A value that starts with `#` needs quotes."));
            }
            return (field.text(), TextRange::empty(code_range(field.syntax()).end()));
        };
        match token.kind() {
            SyntaxKind::Value => self.issues.extend(odd_value(&token)),
            SyntaxKind::Block => {}
            _ => self.issues.extend(odd_word(&token)),
        }
        (ast::text_of(&token), token.text_range())
    }

    pub(super) fn name(&mut self, name: &ast::Name) -> String {
        let Some(token) = name.token() else { return String::new() };
        self.issues.extend(odd_word(&token));
        ast::text_of(&token).text
    }

    pub(super) fn arrow_after(&mut self, name: &ast::Name) {
        let Some(arrow) = name.syntax().next_sibling_or_token() else { return };
        if arrow.kind() == SyntaxKind::Arrow
            && name.token().is_some_and(|it| it.kind() == SyntaxKind::Word)
        {
            let issue =
                Issue::divergent(arrow.text_range(), "the Go tools need a space before `->`");
            self.report(issue.replace(TextRange::empty(name.range().end()), " "));
        }
    }

    fn refuse_both(&mut self, body: &Body) {
        for (inline, file) in fields::INLINE_OR_FILE {
            if body.fields.is_set(inline) && body.fields.is_set(file) {
                let issue = Issue::error(body.spans.key(file), "give the text or a file, not both");
                self.report(issue.related(body.spans.key(inline), "the text is given here"));
            }
        }
    }

    /// Here `0` and `false` mean what they say. To the Go tools they mean "unset".
    fn explicit_zeros(&mut self) {
        let defaults = (&self.summary.defaults, &self.spans.defaults);
        let agents = self
            .summary
            .nodes
            .iter()
            .zip(&self.spans.nodes)
            .filter(|(node, _)| node.kind == NodeKind::Agent);
        for (fields, spans) in
            agents.map(|(node, spans)| (&node.fields, &spans.body)).chain([defaults])
        {
            for key in [Key::MaxRetries, Key::MaxRestarts, Key::CacheTools] {
                let is_zero = fields.get(key).is_some() && !fields.is_set(key);
                if is_zero && (key != Key::CacheTools || defaults.0.is_set(key)) {
                    let message = "the Go tools ignore this, and use the default";
                    let issue = Issue::divergent(spans.value(key), message);
                    let written = defaults.0.is_set(key).then(|| defaults.1.value(key));
                    self.issues.push(
                        written
                            .into_iter()
                            .fold(issue, |issue, range| issue.related(range, "the default")),
                    );
                }
            }
        }
    }

    pub(super) fn report(&mut self, issue: Issue) {
        self.issues.push(issue);
    }
}

pub(super) fn overwritten(earlier: TextRange, later: TextRange) -> Issue {
    Issue::ineffective(earlier, "this is set again further on, so it has no effect")
        .related(later, "this one is used")
}

fn unknown_field(scope: Scope, key: &SyntaxToken, version: u32) -> Issue {
    let owner = match scope {
        Scope::Workflow => "a workflow".to_owned(),
        Scope::Input => "an input".to_owned(),
        Scope::Defaults => "`defaults`".to_owned(),
        Scope::Node(NodeKind::Agent) => "an agent".to_owned(),
        Scope::Node(kind) => format!("a {kind} node"),
        Scope::Branch => "a branch".to_owned(),
        Scope::Edge => "an edge".to_owned(),
    };
    let issue =
        Issue::error(key.text_range(), format!("{owner} has no field {}", quoted(key.text())));
    let names = fields::of(scope).filter(|field| field.is_in(version)).map(|field| field.name);
    let from_dot = key.text().strip_prefix("llm_").or(key.text().strip_prefix("tool_"));
    let meant = nearest(key.text(), names.clone()).or_else(|| nearest(from_dot?, names.clone()));
    match meant {
        Some(meant) => issue.suggest(meant),
        None if scope == Scope::Node(NodeKind::Agent) => issue.help(format!(
            "A setting for the runner goes under `params:`. An agent takes {}.",
            one_of(names)
        )),
        None => issue.help(format!("It takes {}.", one_of(names))),
    }
}

/// A word or string outside a field's value that the Go tools read differently.
pub(super) fn odd_word(token: &SyntaxToken) -> Option<Issue> {
    let (text, range) = (token.text(), token.text_range());
    let requoted = || value::quote(&ast::text_of(token).text);
    let message = match token.kind() {
        SyntaxKind::Word if !value::is_identifier(text) => {
            format!("the Go tools drop characters from {} unless it is quoted", quoted(text))
        }
        SyntaxKind::String
            if text.starts_with('"') && text.contains('\\') && requoted() != text =>
        {
            "the Go tools drop this backslash unless it is doubled".to_owned()
        }
        _ => return None,
    };
    Some(Issue::divergent(range, message).replace(range, requoted()))
}

/// A one-line value without quotes that the Go tools, or its author, read differently.
fn odd_value(token: &SyntaxToken) -> Option<Issue> {
    let (text, range) = (token.text(), token.text_range());
    if text.starts_with(['"', '\'']) {
        return None;
    }
    let needs_quotes =
        |message| Issue::divergent(range, message).replace(range, value::quote(text));
    if !text.contains(|c: char| c.is_ascii_alphanumeric() || ":,()[=!<>\"'".contains(c)) {
        return Some(needs_quotes("the Go tools read this value as empty unless it is quoted"));
    }
    match value::scan(text) {
        Stop::OpenQuote(at) if text[at..].starts_with('"') => {
            Some(needs_quotes("the Go tools reject a lone `\"` unless the value is quoted"))
        }
        Stop::Hash(at) if text[at..].contains(" #") => Some(
            Issue::ineffective(range, "what looks like a comment is part of this value")
                .help("After a `#` inside a word, a line has no comment. Quote the value."),
        ),
        _ => None,
    }
}

fn first_word(node: &crate::SyntaxNode) -> TextRange {
    node.first_token().map_or(node.text_range(), |token| token.text_range())
}

/// Sorts the issues. Of a line's errors the first found is the cause, and it silences the line.
fn one_error_per_line(issues: Vec<Issue>, text: &str) -> Vec<Issue> {
    if issues.is_empty() {
        return issues;
    }
    let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line = |issue: &Issue| line_ends.partition_point(|&end| end < issue.range.start().into());
    let (mut kept, mut warnings): (Vec<_>, Vec<_>) = issues.into_iter().partition(Issue::is_error);
    let mut broken = rustc_hash::FxHashSet::default();
    kept.retain(|error| broken.insert(line(error)));
    warnings.retain(|warning| !broken.contains(&line(warning)));
    kept.append(&mut warnings);
    kept.sort_by_key(|issue| issue.range.start());
    kept
}
