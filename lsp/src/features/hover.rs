//! Hover on names, keywords, fields and rule codes.

mod node;

use dip_check::rules;
use dip_ir::params::{self, Param};
use dip_models::{DEFAULT_PROVIDER, Model};
use dip_syntax::ast::{self, AstNode};
use dip_syntax::fields::{self, Key};
use dip_syntax::value::offsets;
use dip_syntax::{NodeKind, SyntaxKind, SyntaxToken, TextRange, TextSize, one_of, text_range};
use tower_lsp_server::ls_types::{Hover, HoverContents, MarkupContent, MarkupKind};

use crate::document::Document;
use crate::model::keys;
use crate::model::mentions::Kind;
use crate::model::search::{self, Symbol};
use crate::rule_pages;
use crate::workspace::Workspace;

pub fn hover(workspace: &Workspace, document: &Document, at: TextSize) -> Option<Hover> {
    let (range, paragraphs) = match search::symbol_at(workspace, document, at) {
        Some((mention, symbol)) => (mention.range, of_symbol(workspace, &symbol)?),
        None => {
            let token = document.syntax().token_at_offset(at).right_biased()?;
            match token.kind() {
                SyntaxKind::Comment => of_code(&token, at)?,
                SyntaxKind::Block => param_at(document, at)?,
                _ => (token.text_range(), of_token(workspace, document, &token)?),
            }
        }
    };
    let markdown = MarkupContent { kind: MarkupKind::Markdown, value: paragraphs.join("\n\n") };
    Some(Hover { contents: HoverContents::Markup(markdown), range: Some(document.range(range)) })
}

fn of_symbol(workspace: &Workspace, Symbol { owner, kind, name }: &Symbol) -> Option<Vec<String>> {
    let summary = owner.summary();
    match kind {
        Kind::Node => Some(node::describe(workspace, owner, owner.checked.find(name)?)),
        Kind::Input => {
            let index = summary.inputs.iter().position(|input| input.name == *name)?;
            let whole = owner.spans().inputs[index].whole;
            let indent = owner.line_before(whole.start());
            let lines = owner.text[whole].lines().map(|it| it.strip_prefix(indent).unwrap_or(it));
            Some(vec![format!("input {}", code(name)), block(lines)])
        }
        Kind::Var | Kind::Argument(_) => {
            let var = summary.vars.iter().find(|var| var.key == *name)?;
            Some(vec![format!("var {}", code(name)), block(var.value.lines())])
        }
        Kind::Key => {
            let mut paragraphs = vec![format!("key {}", code(name))];
            paragraphs.extend(keys::doc(name).map(String::from));
            let writes =
                |node: &_| keys::written_by(workspace, owner, node).contains(&name.as_str());
            let writers: Vec<_> =
                summary.nodes.iter().filter(|node| writes(node)).map(|it| &*it.id).collect();
            match name.as_str() {
                _ if !writers.is_empty() => {
                    paragraphs.push(format!("Written by {}.", some_of(&writers)))
                }
                name if name.starts_with("graph.") => {}
                _ => paragraphs.push("No node of this workflow is known to write it.".into()),
            }
            Some(paragraphs)
        }
    }
}

/// A rule's code in a comment, such as one that allows it.
fn of_code(comment: &SyntaxToken, at: TextSize) -> Option<(TextRange, Vec<String>)> {
    comment.text().split([' ', '\t', ',', ':', '#']).find_map(|word| {
        let range = text_range(offsets(comment.text(), word)) + comment.text_range().start();
        let rule = rules::find(word).filter(|_| range.contains_inclusive(at))?;
        Some((range, vec![rule_pages::markdown(rule)]))
    })
}

/// The name of a param, in a node or in the stylesheet.
fn param_at(document: &Document, at: TextSize) -> Option<(TextRange, Vec<String>)> {
    let in_nodes = document.checked.nodes().flat_map(|node| {
        let items = node.spans.body.field(Key::Params).into_iter().flat_map(|it| &it.items);
        items.map(move |item| (item.key, params::of(node.kind)))
    });
    let properties = document.spans().stylesheet.iter().flat_map(|rule| &rule.properties);
    let in_styles = properties.flat_map(|it| NodeKind::ALL.map(|kind| (it.key, params::of(kind))));
    in_nodes.chain(in_styles).filter(|(range, _)| range.contains_inclusive(at)).find_map(
        |(range, table)| Some((range, of_param(params::find(table, &document.text[range])?))),
    )
}

pub fn of_param(param: &Param) -> Vec<String> {
    let mut paragraphs = vec![format!("`{}`: {}", param.name, (param.takes)()), param.doc.into()];
    if !param.default.is_empty() {
        paragraphs.push(format!("The default is `{}`.", param.default));
    }
    if !param.backends.is_empty() {
        paragraphs.push(format!("Only on {}.", one_of(param.backends.iter().map(|it| it.word()))));
    }
    paragraphs
}

fn of_token(
    workspace: &Workspace,
    document: &Document,
    token: &SyntaxToken,
) -> Option<Vec<String>> {
    if token.kind() == SyntaxKind::Keyword {
        let doc = NodeKind::from_word(token.text()).map(NodeKind::doc);
        return Some(vec![code(token.text()), doc.or(keyword_doc(token.text()))?.into()]);
    }
    let written = ast::Field::cast(token.parent()?)?;
    let field = fields::find(written.scope()?, written.key()?.text())?;
    match (token.kind(), field.key) {
        (SyntaxKind::Key, _) => {
            let takes = match field.words {
                [] => field.ty.takes().into(),
                words => one_of(words.iter().copied()),
            };
            Some(vec![format!("`{}`: {takes}", field.name), field.doc.into()])
        }
        (SyntaxKind::Value, Key::Model) => {
            let siblings = written.syntax().parent()?.children().filter_map(ast::Field::cast);
            let mut providers =
                siblings.filter(|it| it.key().is_some_and(|key| key.text() == "provider"));
            let own = providers.next().map(|provider| provider.text().text);
            let provider = own.as_deref().or(document.summary().defaults.some(Key::Provider));
            let model = workspace
                .catalog(document)
                .find(provider.unwrap_or(DEFAULT_PROVIDER), &written.text().text)?;
            Some(vec![format!("{} from {}", code(&model.id), code(&model.provider)), prices(model)])
        }
        _ => None,
    }
}

fn keyword_doc(keyword: &str) -> Option<&'static str> {
    Some(match keyword {
        "dip" => "The version of the language that this file is written in.",
        "workflow" => "A graph of nodes, which a run follows from `start` to `exit`.",
        "inputs" => "Values that a run is given. Prompts read them as `${inputs.name}`.",
        "defaults" => "Settings for the whole run, and for nodes that have none of their own.",
        "vars" => "Named values, read as `${params.name}`. A caller may replace them.",
        "edges" => "Where a run goes after each node. The first guard that holds wins.",
        "when" => "Take this edge if the condition holds.",
        "on" => "Take this edge if the agent's outcome, or the tool's marker, is this word.",
        "loop" => "This edge goes back. A run may go round `max_restarts` times.",
        "else" => "Where a run goes when a node has not failed and none of its guards holds.",
        _ => return None,
    })
}

pub fn prices(model: &Model) -> String {
    match model.prices {
        Some(prices) => format!("${} in, ${} out per million tokens", prices.input, prices.output),
        None => "no known price".into(),
    }
}

/// The first few names of a list that may be long.
pub fn some_of(names: &[&str]) -> String {
    const SHOWN: usize = 8;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| code(name)).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The author's text as a code span, so that it is never read as a link or an image.
pub fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", text.replace(['\r', '\n'], " "))
}

/// The author's lines as an indented code block, which nothing in them can close.
pub fn block<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(|line| format!("    {}", line.replace('\r', " "))).collect::<Vec<_>>().join("\n")
}
