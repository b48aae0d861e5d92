//! The built-in workflows: found by name, and run with real git and tests but a scripted model.

mod ask;
mod build_from_spec;
mod compete;
mod fix_tests;
mod make_change;
mod names;
mod review_change;

use std::sync::Mutex;

use dip_sandbox::{Output, Sandbox, sandbox};
use dip_scripted_model::{ScriptedModel, Seen, Turn};
use serde_json::json;

const RIGHT: &str = "echo hello\n";

/// A repository whose one test fails until `greet.sh` is [`RIGHT`].
struct Project {
    files: Sandbox,
    model: ScriptedModel,
}

impl Project {
    /// Each node takes the turns that are listed for it, in order.
    fn new(script: Vec<(&'static str, Turn)>) -> Self {
        let script = Mutex::new(script);
        let model = ScriptedModel::answering(move |seen| {
            let mut script = script.lock().unwrap();
            match script.iter().position(|(node, _)| is_from(seen, node)) {
                Some(next) => script.remove(next).1,
                None => Turn::error(400, "invalid_request_error", "the script has no such turn"),
            }
        });
        let files = model.env().into_iter().fold(sandbox!(), |it, (k, v)| it.env(&k, v));
        files.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@localhost\n");
        files.write("greet.sh", "echo helo\n");
        files.write("test.sh", "sh greet.sh | grep -x hello || ! echo wrong greeting\n");
        let project = Self { files, model };
        project.sh("git init -qb main && git add . && git commit -qm Begin");
        project
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let output = self.files.program("sh").args(["-c", script]).output();
        Output::from(output.unwrap()).exits(0).stdout
    }

    /// `answers` are typed at the gates.
    fn run(&self, arguments: &[&str], answers: &str) -> Output {
        self.files.dip_with_input(&[&["run"], arguments].concat(), answers)
    }

    fn requests(&self, node: &str) -> Vec<Seen> {
        self.model.requests().into_iter().filter(|seen| is_from(seen, node)).collect()
    }
}

fn is_from(seen: &Seen, node: &str) -> bool {
    seen.user_texts()[0].contains(&format!("- Node: {node}\n"))
}

fn write(path: &str, content: &str) -> Turn {
    Turn::call("write", json!({"path": path, "content": content}))
}

fn status(account: &str, status: &str) -> Turn {
    Turn::text(format!("{account}\nSTATUS: {status}"))
}
