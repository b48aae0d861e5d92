//! A workflow as the JSON that `dippin parse` prints: every key present, included files inlined,
//! and an unset list `null`.

use std::collections::BTreeMap;

use dip_check::{Document, EdgeView, NodeView};
use dip_syntax::fields::{self, Key, Scope, Type};
use dip_syntax::summary::{self, Entry, Fields, Selector};
use dip_syntax::{NodeKind, SyntaxKind, TextRange};
use serde_json::{Map, Value, json};

pub fn to_text(document: &Document) -> String {
    // Go escapes these, and they occur only inside strings.
    let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
    ['<', '>', '&', '\u{2028}', '\u{2029}']
        .into_iter()
        .fold(format!("{:#}", to_value(document)), escape)
}

pub fn to_value(document: &Document) -> Value {
    let (summary, spans) = (document.summary, document.spans);
    let comments = Comments::of(document);
    let inputs = summary.inputs.iter().zip(&spans.inputs).map(|(input, spans)| {
        let head = json!({"Name": input.name, "Type": input.ty});
        let mut object = extend(head, pick(Scope::Input, &input.fields, "Required Default"));
        object["HasDefault"] = input.fields.get(Key::Default).is_some().into();
        object = extend(object, pick(Scope::Input, &input.fields, INPUT));
        extend(object, json!({"Source": location(document, Some(spans.name))}))
    });
    let rules = summary.stylesheet.iter().map(|rule| {
        let (kind, value) = match &rule.selector {
            Selector::Universal => ("universal", "*"),
            Selector::Kind(name) => ("kind", name.as_str()),
            Selector::Class(name) => ("class", name.as_str()),
            Selector::Id(name) => ("id", name.as_str()),
        };
        json!({"Selector": {"Kind": kind, "Value": value}, "Properties": map(&rule.properties)})
    });
    let first_code = document.tree().syntax().first_child().map(|first| first.text_range());
    json!({
        "Name": summary.name,
        "Version": summary.version.to_string(),
        "Goal": summary.header.text(Key::Goal),
        "Start": summary.header.text(Key::Start),
        "Exit": summary.header.text(Key::Exit),
        "Defaults": pick(Scope::Defaults, &summary.defaults, DEFAULTS),
        "Vars": (!summary.vars.is_empty()).then(|| map(&summary.vars)),
        "Requires": list(summary.header.list(Key::Requires).iter().cloned()),
        "Inputs": list(inputs),
        "Nodes": list(document.nodes().map(|each| node(document, &comments, each))),
        "Edges": list(document.edges().map(|each| edge(document, &comments, each))),
        "ElseTarget": summary.otherwise.as_deref().unwrap_or_default(),
        "ElseTargetSource": location(document, spans.otherwise.map(|spans| spans.key)),
        "Stylesheet": list(rules),
        "SourceMap": {"Entries": null},
        "HeaderComment": comments.on(0..first_code.map_or(0, |code| comments.lines(code).start)),
    })
}

const DEFAULTS: &str = "Model Provider RetryPolicy MaxRetries Fidelity MaxRestarts RestartTarget \
    OnFailure CacheTools Compaction OnResume MaxTotalTokens MaxCostCents MaxWallTime StallTimeout \
    ToolCommandsAllow ToolDenylistAdd PromptPrefix PromptSuffix PromptPrefixFile PromptSuffixFile \
    SystemPromptFile";
const INPUT: &str = "Prompt Description Options Pattern Min Max MaxLength Multiline";
const RETRY: &str = "Policy=RetryPolicy MaxRetries BaseDelay RetryTarget FallbackTarget=Fallback";
const BRANCH: &str =
    "Model Provider Fidelity ToolAccess WritablePaths WritablePathsMode LastResponseTruncate";

fn config_keys(kind: NodeKind) -> &'static str {
    match kind {
        NodeKind::Agent => {
            "Prompt PromptFile SystemPrompt SystemPromptFile PromptInclude PromptPrefix \
            PromptSuffix Model Provider MaxTurns CmdTimeout CacheTools Compaction \
            CompactionThreshold ReasoningEffort Fidelity AutoStatus GoalGate ResponseFormat \
            ResponseSchema Backend WorkingDir ToolAccess WritablePaths WritablePathsMode \
            LastResponseTruncate Params"
        }
        NodeKind::Human => "Mode Default Prompt QuestionsKey AnswersKey Timeout TimeoutAction",
        NodeKind::Tool => {
            "Command CommandFile Timeout Outputs MarkerGrep RouteRequired OutputLimit"
        }
        NodeKind::Subgraph => "Ref Params",
        NodeKind::Conditional => "",
        NodeKind::ManagerLoop => {
            "SubgraphRef PollInterval MaxCycles StopCondition SteerCondition SteerContext"
        }
        NodeKind::Parallel | NodeKind::FanIn => "Params",
    }
}

fn node(document: &Document, comments: &Comments, node: NodeView) -> Value {
    let mut config = pick(Scope::Node(node.kind), &node.fields, config_keys(node.kind));
    let members = || list(node.members.iter().cloned());
    match node.kind {
        NodeKind::Agent => {
            config["Prompt"] = document.prompt(node).into();
            config["SystemPrompt"] = document.system_prompt(node).map_or("", |it| it.text).into();
        }
        NodeKind::Tool => {
            config["Command"] = document.command(node).map_or("", |it| it.text).into()
        }
        NodeKind::Parallel => {
            let branches = node.members.iter().zip(&node.branches).map(|(target, fields)| {
                extend(json!({"Target": target}), pick(Scope::Branch, fields, BRANCH))
            });
            config = extend(json!({"Targets": members(), "Branches": list(branches)}), config);
        }
        NodeKind::FanIn => config = extend(json!({"Sources": members()}), config),
        _ => {}
    }
    // Every kind has these keys, even one that cannot set them.
    let common = |keys| pick(Scope::Node(NodeKind::Conditional), &node.fields, keys);
    let lines = comments.lines(node.spans.body.whole);
    let head =
        extend(json!({"ID": node.id, "Kind": node.kind.word()}), common("Label Classes=Class"));
    extend(
        head,
        json!({
            "Config": config,
            "Retry": common(RETRY),
            "IO": common("Reads Writes"),
            "Source": location(document, Some(node.spans.body.kind)),
            "HeaderComment": comments.above(lines.start),
            "BodyComments": comments.on(lines),
        }),
    )
}

fn edge(document: &Document, comments: &Comments, edge: EdgeView) -> Value {
    let line = comments.lines(edge.spans.body.whole).start;
    json!({
        "From": edge.from,
        "To": edge.to,
        "Label": edge.label,
        "Choice": edge.choice,
        "Condition": condition(edge.guard.as_deref()),
        "Weight": edge.weight,
        "Restart": edge.is_loop,
        "Override": edge.is_override,
        "Comment": "",
        "HeaderComment": comments.above(line),
        "TrailingComment": comments.by_line.get(&line).map_or("", |comment| comment.text),
        "Source": location(document, Some(edge.ends())),
    })
}

/// An object of the fields in `keys`. Each is a [`Key`]'s name, or `JsonName=Key`.
fn pick(scope: Scope, fields: &Fields, keys: &str) -> Value {
    let entries = keys.split_whitespace().filter_map(|entry| {
        let (name, key) = entry.split_once('=').unwrap_or((entry, entry));
        let field = fields::of(scope).find(|field| format!("{:?}", field.key) == key)?;
        let value = match (fields.get(field.key), field.ty) {
            (Some(summary::Value::Float(number)), _) if number.fract() != 0.0 => json!(number),
            (Some(summary::Value::Float(number)), _) => json!(*number as i64),
            (_, Type::Int | Type::Duration | Type::Float) => {
                fields.int(field.key).unwrap_or(0).into()
            }
            (_, Type::Condition) => condition(fields.some(field.key)),
            (_, Type::Bool) => fields.is_set(field.key).into(),
            (_, Type::List | Type::Set) => list(fields.list(field.key).iter().cloned()),
            (_, Type::Map | Type::Pairs) => map(fields.map(field.key)),
            _ => fields.text(field.key).into(),
        };
        Some((name.to_owned(), value))
    });
    Map::from_iter(entries).into()
}

fn condition(text: Option<&str>) -> Value {
    text.map_or(Value::Null, |text| json!({"Raw": text, "Parsed": null}))
}

fn extend(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}

fn list(items: impl Iterator<Item = impl Into<Value>>) -> Value {
    let items: Vec<Value> = items.map(Into::into).collect();
    if items.is_empty() { Value::Null } else { items.into() }
}

fn map(entries: &[Entry]) -> Value {
    json!(entries.iter().map(|entry| (&entry.key, &entry.value)).collect::<BTreeMap<_, _>>())
}

fn location(document: &Document, range: Option<TextRange>) -> Value {
    let start = range.map(|range| document.source.position(range.start()));
    json!({
        "File": start.map(|_| document.source.path.to_string_lossy()).unwrap_or_default(),
        "Line": start.map_or(0, |start| start.line),
        "Column": start.map_or(0, |start| start.column),
        "EndLine": 0,
        "EndColumn": 0,
    })
}

struct Comments<'a> {
    document: Document<'a>,
    by_line: BTreeMap<u32, Comment<'a>>,
}

struct Comment<'a> {
    text: &'a str,
    fills_line: bool,
}

impl<'a> Comments<'a> {
    fn of(document: &Document<'a>) -> Self {
        let (source, tree) = (document.source, document.tree().syntax());
        let found = tree.descendants_with_tokens().filter(|it| it.kind() == SyntaxKind::Comment);
        let by_line = found.map(|comment| {
            let range = comment.text_range();
            let before = source.text[..range.start().into()].trim_end_matches([' ', '\t']);
            let fills_line = before.is_empty() || before.ends_with('\n');
            (
                source.position(range.start()).line,
                Comment { text: source.text[range].trim_end(), fills_line },
            )
        });
        Self { document: *document, by_line: by_line.collect() }
    }

    fn lines(&self, range: TextRange) -> std::ops::Range<u32> {
        let line = |offset| self.document.source.position(offset).line;
        line(range.start())..line(range.end()) + 1
    }

    fn on(&self, lines: std::ops::Range<u32>) -> Value {
        list(self.by_line.range(lines).map(|(_, comment)| comment.text))
    }

    /// The unbroken run of comment lines that ends just before `line`.
    fn above(&self, line: u32) -> Value {
        let is_comment = |line: &u32| self.by_line.get(line).is_some_and(|it| it.fills_line);
        self.on((1..line).rev().take_while(is_comment).last().unwrap_or(line)..line)
    }
}
