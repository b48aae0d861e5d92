//! A run's files as a git bundle, with one commit for each node that left any.

use std::fmt::Write;
use std::path::Path;

use dip_exec::Environment;
use dip_history::StoredRun;
use dip_history::view::View;
use dip_ir::NodeKind;

use super::files_of;
use crate::Error;
use crate::git::{Git, ref_part};

const BRANCH: &str = "refs/heads/main";

/// The history is made from the journal, so that a run pays nothing for it meanwhile. `file` is absolute.
pub async fn export_bundle(run: &StoredRun, view: &View, file: &Path) -> Result<(), Error> {
    let scratch = tempfile::tempdir_in(&run.path).map_err(Error::at("write in", &run.path))?;
    let stream = scratch.path().join("history");
    std::fs::write(&stream, history(view)).map_err(Error::at("write", &stream))?;
    let stream = std::fs::File::open(&stream).map_err(Error::at("read", &stream))?;
    let git = Git::new(run.manifest.artifacts(), &Environment::inherited())
        .with("GIT_DIR", scratch.path().join("git"))
        .with("GIT_WORK_TREE", run.manifest.artifacts());
    let export = async {
        git.run(["init", "--quiet", "--template="]).await?;
        git.run(["symbolic-ref", "HEAD", BRANCH]).await?;
        git.feed(["fast-import", "--quiet"], stream.into()).await?;
        git.run(["add", "--all", "--force"]).await?;
        let tree = git.run(["write-tree"]).await?;
        let status = view.end.as_ref().map(|end| end.status.to_string()).unwrap_or_default();
        let message = format!("run({}): {status}", run.manifest.id);
        let commit = git.run(["commit-tree", &tree, "-p", BRANCH, "-m", &message]).await?;
        git.run(["update-ref", BRANCH, &commit]).await?;
        git.run(["bundle", "create", &file.to_string_lossy(), "--all"]).await
    };
    let refused = |why| Error::Refused(format!("cannot write `{}`: {why}", file.display()));
    export.await.map(drop).map_err(refused)
}

/// The input of `git fast-import`.
fn history(view: &View) -> String {
    let data = |text: &str| format!("data {}\n{text}\n", text.len());
    let commit = |at: u64, message: String| {
        let seconds = at / 1000;
        format!(
            "commit {BRANCH}\nmark :1\ncommitter dip <dip@localhost> {seconds} +0000\n{}",
            data(&message)
        )
    };
    let id = &view.setup.run_id;
    let mut stream = commit(view.started_at, format!("run({id}): started"));
    let mut visits: Vec<_> = view.visits.iter().collect();
    visits.sort_by_key(|visit| visit.ended_at);
    for visit in visits {
        let files = files_of(visit);
        if files.is_empty() {
            continue;
        }
        let handler = if visit.kind == NodeKind::Agent { "codergen" } else { "tool" };
        let message = format!("node({}): {handler} outcome={}", visit.node, visit.status());
        stream += &commit(visit.ended_at.unwrap_or_default(), message);
        for (path, content) in files {
            let _ =
                write!(stream, "M 100644 inline {}\n{}", serde_json::json!(path), data(&content));
        }
        let _ =
            writeln!(stream, "reset refs/tags/checkpoint/{id}/{}\nfrom :1", ref_part(&visit.node));
    }
    stream
}
