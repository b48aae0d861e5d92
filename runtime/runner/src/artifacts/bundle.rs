//! A run's files as a git bundle, with one commit for each node that left any.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use dip_engine::Event;
use dip_exec::Environment;
use dip_history::StoredRun;
use dip_history::view::{View, Visit};
use dip_ir::NodeKind;
use dip_workspace::{Bundle, ref_part};

use super::files_of;
use crate::{Error, files};

/// The history is made from the journal, so that a run pays nothing for it meanwhile. `file` is absolute.
pub async fn export_bundle(run: &StoredRun, view: &View, file: &Path) -> Result<(), Error> {
    let scratch = tempfile::tempdir_in(&run.path).map_err(Error::at("write in", &run.path))?;
    let stream = scratch.path().join("history");
    write_history(run, view, &stream)?;
    let stream = File::open(&stream).map_err(Error::at("read", &stream))?;
    let (id, directory) = (&run.manifest.id, &run.manifest.artifacts());
    let status = view.end.as_ref().map(|end| end.status.to_string()).unwrap_or_default();
    let bundle = Bundle { history: stream, directory, message: format!("run({id}): {status}") };
    let written =
        bundle.write(&files::git(directory, &Environment::inherited()), scratch.path(), file);
    written.map_err(|error| Error::at("write", file)(io::Error::other(error)))
}

/// The input of `git fast-import`.
fn write_history(run: &StoredRun, ended: &View, path: &Path) -> Result<(), Error> {
    let mut out = BufWriter::new(File::create(path).map_err(Error::at("write", path))?);
    let (id, mut view) = (&run.manifest.id, View::recent());
    let mut written = commit(&mut out, ended.started_at, &format!("run({id}): started"));
    run.stream(|record| {
        view.apply(&record);
        if let (Ok(()), Event::NodeFinished(finish)) = (&written, &record.event)
            && let Some(visit) = view.visit(finish.task)
        {
            written = commit_visit(&mut out, id, visit);
        }
    })?;
    written.and_then(|()| out.flush()).map_err(Error::at("write", path))
}

fn commit_visit(out: &mut impl Write, id: &str, visit: &Visit) -> io::Result<()> {
    let files = files_of(visit);
    if files.is_empty() {
        return Ok(());
    }
    let handler = if visit.kind == NodeKind::Agent { "codergen" } else { "tool" };
    let message = format!("node({}): {handler} outcome={}", visit.node, visit.status());
    commit(out, visit.ended_at.unwrap_or_default(), &message)?;
    for (path, content) in files {
        writeln!(
            out,
            "M 100644 inline {}\ndata {}\n{content}",
            serde_json::json!(path),
            content.len()
        )?;
    }
    writeln!(out, "reset refs/tags/checkpoint/{id}/{}\nfrom :1", ref_part(&visit.node))
}

fn commit(out: &mut impl Write, at: u64, message: &str) -> io::Result<()> {
    let (branch, seconds) = (Bundle::BRANCH, at / 1000);
    writeln!(out, "commit {branch}\nmark :1\ncommitter dip <dip@localhost> {seconds} +0000")?;
    writeln!(out, "data {}\n{message}", message.len())
}
