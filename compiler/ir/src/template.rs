//! Text with `${namespace.key}` references in it.

use std::borrow::Cow;
use std::ops::Range;

use crate::Text;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(from = "Text", into = "Text")]
pub struct Template {
    text: Text,
    references: Box<[Reference]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    /// The whole reference, in the template's text.
    pub range: Range<usize>,
    pub namespace: Namespace,
    /// The context key: `k` for `ctx.k`, `graph.params.k` for `params.k`, else the name as written.
    pub key: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Ctx,
    Graph,
    Params,
    Inputs,
    Stack,
    /// `$goal` or `$workflow_dir`, which a command leaves to the shell.
    Bare,
}

pub enum Part<'a> {
    Text(&'a str),
    Reference(&'a Reference),
}

impl Template {
    /// Never fails: whatever is not a reference, such as the shell's `${f%.c}`, is text.
    pub fn parse(text: impl Into<Text>) -> Self {
        let text = text.into();
        let closable = text.rfind('}').unwrap_or(0);
        let mut references = Vec::new();
        let mut from = 0;
        while let Some(start) = text[from..].find('$').map(|offset| from + offset) {
            let found = braced(&text, start, closable).or_else(|| bare(&text, start));
            from = found.as_ref().map_or(start + 1, |reference| reference.range.end);
            references.extend(found);
        }
        Self { text, references: references.into() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn references(&self) -> &[Reference] {
        &self.references
    }

    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let tail = self.references.last().map_or(0, |last| last.range.end);
        let mut done = 0;
        let pairs = self.references.iter().flat_map(move |reference| {
            let before = &self.text[done..reference.range.start];
            done = reference.range.end;
            [Part::Text(before), Part::Reference(reference)]
        });
        pairs.chain([Part::Text(&self.text[tail..])])
    }

    /// Replaces each reference by its value, in one pass. `None` leaves it as written.
    pub fn expand<'v>(
        &self,
        mut value: impl FnMut(&Reference) -> Option<Cow<'v, str>>,
    ) -> Cow<'_, str> {
        if self.references.is_empty() {
            return Cow::Borrowed(&self.text);
        }
        let mut expanded = String::with_capacity(self.text.len());
        for part in self.parts() {
            match part {
                Part::Text(text) => expanded.push_str(text),
                Part::Reference(reference) => match value(reference) {
                    Some(value) => expanded.push_str(&value),
                    None => expanded.push_str(&self.text[reference.range.clone()]),
                },
            }
        }
        Cow::Owned(expanded)
    }
}

impl From<Text> for Template {
    fn from(text: Text) -> Self {
        Self::parse(text)
    }
}

impl From<Template> for Text {
    fn from(template: Template) -> Self {
        template.text
    }
}

const NAMESPACES: [(&str, Namespace, &str); 5] = [
    ("${ctx.", Namespace::Ctx, ""),
    ("${graph.", Namespace::Graph, "graph."),
    ("${params.", Namespace::Params, "graph.params."),
    ("${inputs.", Namespace::Inputs, "inputs."),
    ("${stack.", Namespace::Stack, "stack."),
];

/// `closable` is the last `}`: searching no further keeps a text of unclosed references linear.
fn braced(text: &str, start: usize, closable: usize) -> Option<Reference> {
    let rest = text.get(start..=closable)?;
    let (opening, namespace, prefix) = NAMESPACES.iter().find(|(o, ..)| rest.starts_with(o))?;
    let close = rest.find('}')?;
    let key = format!("{prefix}{}", &rest[opening.len()..close]);
    Some(Reference { range: start..start + close + 1, namespace: *namespace, key })
}

fn bare(text: &str, start: usize) -> Option<Reference> {
    let word = text[start + 1..].split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    matches!(word, "goal" | "workflow_dir").then(|| Reference {
        range: start..start + 1 + word.len(),
        namespace: Namespace::Bare,
        key: format!("graph.{word}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys_of(text: &str) -> String {
        Template::parse(text).expand(|found| Some(format!("<{}>", found.key).into())).into_owned()
    }

    #[test]
    fn references_name_context_keys() {
        assert_eq!(
            keys_of("é ${ctx.node.A.k}${params.p} ${inputs.i} ${graph.goal} $goal."),
            "é <node.A.k><graph.params.p> <inputs.i> <graph.goal> <graph.goal>."
        );
    }

    #[test]
    fn other_dollars_are_text() {
        for text in ["${HOME}", "${f%.c}", "${ctx.open", "} ${ctx.open", "$goalpost", "$", ""] {
            assert_eq!(keys_of(text), text);
        }
    }

    #[test]
    fn a_value_is_not_expanded_again() {
        let template = Template::parse("${ctx.a}");
        assert_eq!(template.expand(|_| Some("${ctx.b}".into())), "${ctx.b}");
    }
}
