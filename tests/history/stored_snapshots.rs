//! A run that an earlier release stored, with its snapshots, still rewinds.

use super::*;

/// Puts the fixture's run in the store, and its repository in the working directory. Gives the run's id.
fn unpack(sandbox: &Sandbox, format: &str) -> String {
    let fixture = format!("{}/tests/history/{format}", env!("CARGO_MANIFEST_DIR"));
    let mut manifest: Value =
        serde_json::from_slice(&fs::read(format!("{fixture}/run/manifest.json")).unwrap()).unwrap();
    manifest["directory"] = serde_json::json!(sandbox.dir().canonicalize().unwrap());
    let id = text(&manifest["id"]);
    sh(
        sandbox,
        &format!(
            "git init -q -b main; git fast-import --quiet < '{fixture}/repository.fast-export'; git reset -q --hard
             mkdir -p ~/.local/state/dip/runs; cp -R '{fixture}/run' ~/.local/state/dip/runs/{id}"
        ),
    );
    fs::write(stored(sandbox, &id).join("manifest.json"), manifest.to_string()).unwrap();
    id
}

#[test]
fn commits_uncommitted_files_worktrees_and_notes_come_back() {
    for format in ["format-1", "format-2"] {
        let sandbox = sandbox!();
        let mut id = unpack(&sandbox, format);
        // Each rewind is of the one before, which has the old snapshots and new ones in one log.
        for node in ["Look", "Join", "More"] {
            let rewound = json(&sandbox, &["rewind", &id, node], 0);
            let seen = sh(&sandbox, "xargs < ~/seen; rm ~/seen");
            assert_eq!(seen, "second kept more one two new right plan\n", "{format}, from {node}");
            id = text(&rewound["run_id"]);
        }
    }
}
