//! A project written as one string. It starts with `flow.dip`, `--- name` starts another file, and
//! `‸` marks the cursor, since shell scripts have their own use for `$0`.

use std::collections::HashMap;
use std::ops::Range;

use dip_sandbox::{Sandbox, sandbox};
use serde_json::{Value, json};

use crate::client::Client;

pub const FLOW: &str = "flow.dip";
const CURSOR: char = '‸';

pub struct Editor {
    pub client: Client,
    pub sandbox: Sandbox,
    /// The server's.
    pub capabilities: Value,
    /// The text and version of each open file.
    buffers: HashMap<String, (String, u64)>,
    cursor: (String, usize),
}

impl Editor {
    /// Writes the files, and opens the one with the cursor.
    pub fn new(fixture: &str) -> Self {
        let snippets = json!({ "completion": { "completionItem": { "snippetSupport": true } } });
        Self::with_capabilities(fixture, json!({ "textDocument": snippets }))
    }

    /// Without the explorer, whose findings would come at a moment of their own.
    pub fn with_capabilities(fixture: &str, capabilities: Value) -> Self {
        Self::with_options(fixture, capabilities, json!({ "explore": false }))
    }

    pub fn with_options(fixture: &str, capabilities: Value, options: Value) -> Self {
        let (sandbox, mut cursor) = (sandbox!(), (FLOW.to_owned(), 0));
        for file in format!("{FLOW}\n{}", fixture.trim_start_matches('\n')).split("\n--- ") {
            let (name, text) = file.split_once('\n').unwrap_or((file, ""));
            cursor = text.find(CURSOR).map_or(cursor, |at| (name.to_owned(), at));
            sandbox.write(name, text.replace(CURSOR, ""));
        }
        let mut client = Client::spawn(sandbox.command(&["lsp"]));
        let root = format!("file://{}", sandbox.dir().display());
        let mut server =
            client.initialize(json!({ "rootUri": root, "capabilities": capabilities, "initializationOptions": options }));
        let capabilities = server["capabilities"].take();
        let mut editor = Self { client, sandbox, capabilities, buffers: HashMap::new(), cursor };
        editor.open(&editor.cursor.0.clone());
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        format!("file://{}", self.sandbox.path(name).display()).replace(' ', "%20")
    }

    pub fn name(&self, uri: &str) -> String {
        uri.strip_prefix(&self.uri("")).expect("a file of the project").replace("%20", " ")
    }

    pub fn text(&self, name: &str) -> String {
        self.buffers.get(name).map_or_else(|| self.sandbox.read(name), |(text, _)| text.clone())
    }

    pub fn open(&mut self, name: &str) {
        let text = self.text(name);
        let language = if name.ends_with(".dip") { "dippin" } else { "text" };
        let item =
            json!({ "uri": self.uri(name), "languageId": language, "version": 1, "text": text });
        self.client.notify("textDocument/didOpen", json!({ "textDocument": item }));
        self.buffers.insert(name.into(), (text, 1));
    }

    pub fn close(&mut self, name: &str) {
        self.buffers.remove(name);
        self.client
            .notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    /// Changes an open file without saving it.
    pub fn edit(&mut self, name: &str, span: Range<usize>, new: &str) {
        let uri = self.uri(name);
        let (text, version) = self.buffers.get_mut(name).expect("an open file");
        let change = json!({ "range": range(text, span.clone()), "text": new });
        text.replace_range(span, new);
        *version += 1;
        let params = json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": [change] });
        self.client.notify("textDocument/didChange", params);
    }

    pub fn replace(&mut self, name: &str, old: &str, new: &str) {
        let at = self.text(name).find(old).expect("the text to replace");
        self.edit(name, at..at + old.len(), new);
    }

    /// What every kind of request needs to know of the cursor and its file.
    pub fn params(&self) -> Value {
        let (name, at) = &self.cursor;
        let here = range(&self.text(name), *at..*at);
        json!({
            "textDocument": { "uri": self.uri(name) },
            "position": here["start"],
            "range": here,
            "options": { "tabSize": 2, "insertSpaces": true },
        })
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str) -> Value {
        self.ask_with(method, json!({})).unwrap()
    }

    pub fn ask_with(&mut self, method: &str, more: Value) -> Result<Value, Value> {
        let mut params = self.params();
        params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.client.try_request(&format!("textDocument/{method}"), params)
    }

    /// Those of the open file's current version.
    #[track_caller]
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        let version = self.buffers[name].1;
        self.client.report(&self.uri(name), |report| report["version"] == version)
    }

    /// Waits until the file has, or no longer has, a diagnostic with this code.
    #[track_caller]
    pub fn expect_code(&mut self, name: &str, code: &str, is_reported: bool) -> Vec<Value> {
        let has_code =
            |report: &Value| list(&report["diagnostics"]).iter().any(|it| it["code"] == code);
        self.client.report(&self.uri(name), |report| has_code(report) == is_reported)
    }

    /// The line of a range, with the range in guillemets.
    pub fn show(&self, name: &str, range: &Value) -> String {
        let mut text = self.text(name);
        let Range { start, end } = span(&text, range);
        text.insert(end, '»');
        text.insert(start, '«');
        let line = text[..start].matches('\n').count();
        text.lines().nth(line).unwrap().trim().to_owned()
    }

    pub fn show_locations(&self, locations: &Value) -> Vec<String> {
        let show = |location: &Value| {
            let name = self.name(location["uri"].as_str().unwrap());
            format!("{name}: {}", self.show(&name, &location["range"]))
        };
        list(locations).iter().map(show).collect()
    }

    /// The file's text with the edits made.
    pub fn applied(&self, name: &str, edits: &Value) -> String {
        let mut text = self.text(name);
        let mut edits: Vec<_> =
            list(edits).iter().map(|it| (span(&text, &it["range"]), &it["newText"])).collect();
        edits.sort_by_key(|(span, _)| span.start);
        assert!(edits.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start), "edits overlap");
        for (span, new) in edits.into_iter().rev() {
            text.replace_range(span, new.as_str().unwrap());
        }
        text
    }
}

/// A null answer is an empty list.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn strings<'a>(values: &'a [Value], key: &str) -> Vec<&'a str> {
    values.iter().map(|value| value[key].as_str().unwrap()).collect()
}

pub fn range(text: &str, span: Range<usize>) -> Value {
    let position = |offset: usize| {
        let column = text[..offset].rsplit('\n').next().unwrap().encode_utf16().count();
        json!({ "line": text[..offset].matches('\n').count(), "character": column })
    };
    json!({ "start": position(span.start), "end": position(span.end) })
}

pub fn span(text: &str, range: &Value) -> Range<usize> {
    let offset = |position: &Value| {
        let [line, column] =
            ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
        let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
        let before: Vec<_> = text[start..].encode_utf16().take(column).collect();
        start + String::from_utf16(&before).unwrap().len()
    };
    offset(&range["start"])..offset(&range["end"])
}
