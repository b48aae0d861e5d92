//! The `model_stylesheet` attribute, which is written like CSS.

use dip_syntax::summary::{Entry, Selector, StyleRule};
use dip_syntax::{TextRange, quoted};

use super::{Remark, field_name, kind_of_shape};

pub fn read(css: &str, range: TextRange) -> Result<Vec<StyleRule>, Remark> {
    let rules = css.split('}').map(str::trim).filter(|rule| !rule.is_empty());
    let malformed = |text: &str| {
        Remark::at(range, format!("{} is not `selector {{ name: value; }}`", quoted(text)))
    };
    let read_rule = |rule: &str| {
        let (selector, body) = rule.split_once('{').ok_or_else(|| malformed(rule))?;
        let property = |text: &str| {
            let (name, value) = text.split_once(':').ok_or_else(|| malformed(rule))?;
            Ok(Entry { key: field_name(name.trim()).to_owned(), value: value.trim().to_owned() })
        };
        let lines = body.split([';', '\n']).filter(|text| !text.trim().is_empty());
        let properties = lines.map(property).collect::<Result<_, Remark>>()?;
        Ok(StyleRule { selector: read_selector(selector.trim()), properties })
    };
    rules.map(read_rule).collect()
}

fn read_selector(text: &str) -> Selector {
    match text.split_at_checked(1) {
        Some(("*", "")) => Selector::Universal,
        Some((".", class)) => Selector::Class(class.to_owned()),
        Some(("#", id)) => Selector::Id(id.to_owned()),
        _ => Selector::Kind(kind_of_shape(text).map_or(text.to_owned(), |kind| kind.to_string())),
    }
}

pub fn write(rules: &[StyleRule]) -> String {
    let rule = |rule: &StyleRule| {
        let property = |Entry { key, value }: &Entry| format!("{key}: {value}; ");
        let body: String = rule.properties.iter().map(property).collect();
        format!("{} {{ {body}}}", rule.selector)
    };
    rules.iter().map(rule).collect::<Vec<_>>().join(" ")
}
