//! A bundle that opens holds what its manifest says, under names that stay inside it, and is written back unchanged.

use std::fs;
use std::path::{Component, Path};

use dip_convert::bundle::{Bundle, write_zip};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::seeds;

pub fn seeds() -> seeds::Seeds {
    let mut seeds = seeds::files("*.dipx");
    seeds.extend(seeds::of(&[concat!(
        r#"{"entry":"workflows/a.dip","files":[FILES],"format_version":2}"#,
        "\0workflows/a.dip\nworkflow A\n  subgraph B\n    ref: é/b.dip\n",
        "\0workflows/é/b.dip\nworkflow B\n  tool T\n    command_file: t.sh\n",
        "\0workflows/é/t.sh\ntrue\n",
    )]));
    seeds
}

pub fn check(bytes: &[u8]) {
    let file = NamedTempFile::new().unwrap();
    let open = |archive: &[u8]| {
        fs::write(&file, archive).unwrap();
        Bundle::open(file.path())
    };
    let archive = if bytes.starts_with(b"PK") { bytes.to_vec() } else { archive_of(bytes) };
    let Ok(bundle) = open(&archive) else { return };

    let listed = &bundle.manifest().files;
    assert_eq!(listed.len(), bundle.files().count());
    for (path, content) in bundle.files() {
        assert!(Path::new(path).components().all(|it| matches!(it, Component::Normal(_))));
        assert!(listed.iter().any(|it| it.path == path && it.sha256 == sha256(content)));
    }
    let again = open(&bundle.to_zip().unwrap()).expect("what was written opens");
    assert!(again.files().eq(bundle.files()));
    assert_eq!(again.manifest().identity(), bundle.manifest().identity());
    let sources = bundle.sources(Path::new("b.dipx"));
    assert!(sources.texts.contains_key(&sources.entry));
}

/// Mutation cannot keep checksums right, so this reads a manifest and files, with a NUL between them and each file's
/// name as its first line. `FILES` in the manifest stands for their rows.
fn archive_of(bytes: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(bytes);
    let mut parts = text.split('\0');
    let manifest = parts.next().unwrap_or_default();
    let files: Vec<_> = parts.filter_map(|part| part.split_once('\n')).collect();
    let row = |&(path, content): &(&str, &str)| {
        serde_json::json!({"path": path, "sha256": sha256(content.as_bytes())}).to_string()
    };
    let manifest = manifest.replace("FILES", &files.iter().map(row).collect::<Vec<_>>().join(","));
    let entries = [("manifest.json", manifest.as_str())].into_iter().chain(files);
    write_zip(entries.map(|(path, content)| (path, content.as_bytes()))).unwrap()
}

fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
