//! The editor's side of the protocol.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

/// Only keeps a broken test from hanging.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Client {
    pub process: Child,
    input: ChildStdin,
    messages: mpsc::Receiver<Value>,
    last_id: u64,
    /// The latest `publishDiagnostics` for each file.
    published: HashMap<String, Value>,
}

impl Client {
    pub fn spawn(mut command: Command) -> Self {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::inherit())
            .spawn()
            .unwrap();
        let input = process.stdin.take().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output))
                .try_for_each(|message| sender.send(message))
        });
        Self { process, input, messages, last_id: 0, published: HashMap::new() }
    }

    pub fn initialize(&mut self, params: Value) -> Value {
        let result = self.request("initialize", params);
        self.notify("initialized", json!({}));
        result
    }

    pub fn write(&mut self, body: &str) {
        self.input
            .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(&message(method, params).to_string());
    }

    /// Sends a request without waiting, and gives its id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let mut request = message(method, params);
        request["id"] = self.last_id.into();
        self.write(&request.to_string());
        self.last_id
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params).unwrap_or_else(|error| panic!("{method}: {error}"))
    }

    pub fn try_request(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        let id = self.send(method, params);
        let mut response = self.next(|message| message["id"] == id && message["method"].is_null());
        response.get("error").cloned().map_or_else(|| Ok(response["result"].take()), Err)
    }

    #[track_caller]
    pub fn next(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.messages.recv_timeout(PATIENCE);
            let message = message
                .unwrap_or_else(|error| panic!("{error}; last reports: {:#?}", self.published));
            if message["method"] == "textDocument/publishDiagnostics" {
                let params = &message["params"];
                self.published.insert(params["uri"].as_str().unwrap().into(), params.clone());
            }
            if is_wanted(&message) {
                return message;
            }
        }
    }

    /// Waits until the file's latest report is one that `holds`.
    #[track_caller]
    pub fn report(&mut self, uri: &str, holds: impl Fn(&Value) -> bool) -> Vec<Value> {
        while !self.published.get(uri).is_some_and(&holds) {
            self.next(|_| true);
        }
        self.published[uri]["diagnostics"].as_array().unwrap().clone()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn message(method: &str, params: Value) -> Value {
    match params {
        Value::Null => json!({ "jsonrpc": "2.0", "method": method }),
        _ => json!({ "jsonrpc": "2.0", "method": method, "params": params }),
    }
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let headers: Vec<_> =
        output.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let length = headers.iter().find_map(|it| it.strip_prefix("Content-Length: ")?.parse().ok())?;
    serde_json::from_reader(Read::take(output, length)).ok()
}
