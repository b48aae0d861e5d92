//! Archives that break one rule each.

use std::fs;

use dip_sandbox::sandbox;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{FIXTURES, calling};

#[derive(Clone)]
struct Entry {
    name: String,
    content: Vec<u8>,
    flags: u16,
    method: u16,
    mode: u32,
    size: u32,
}

fn entry(name: &str, content: impl Into<Vec<u8>>) -> Entry {
    let content = content.into();
    let size = content.len() as u32;
    Entry { name: name.to_owned(), content, flags: 1 << 11, method: 0, mode: 0o100_644, size }
}

/// The files, after a manifest that lists them. The first is the entry.
fn listed(files: &[Entry]) -> Vec<Entry> {
    let row = |it: &Entry| json!({ "path": it.name, "sha256": format!("{:x}", Sha256::digest(&it.content)) });
    let rows: Vec<_> = files.iter().map(row).collect();
    let manifest = json!({ "entry": files[0].name, "files": rows, "format_version": 2 });
    [&[entry("manifest.json", manifest.to_string())], files].concat()
}

fn zip(entries: &[Entry]) -> Vec<u8> {
    let (mut out, mut directory) = (Vec::new(), Vec::new());
    for Entry { name, content, flags, method, mode, size } in entries {
        let shorts = [20, *flags, *method, 0, 33].map(u16::to_le_bytes).concat();
        let longs = [rawzip::crc32(content), content.len() as u32, *size, name.len() as u32];
        let header = [shorts, longs.map(u32::to_le_bytes).concat()].concat();
        let place = [mode << 16, out.len() as u32].map(u32::to_le_bytes).concat();
        directory
            .extend([b"PK\x01\x02\x14\x03", &*header, &[0; 6], &place, name.as_bytes()].concat());
        out.extend([b"PK\x03\x04", &*header, name.as_bytes(), content].concat());
    }
    let end = [0, entries.len() as u32 * 0x1_0001, directory.len() as u32, out.len() as u32];
    [&*out, &directory, b"PK\x05\x06", &end.map(u32::to_le_bytes).concat(), &[0; 2]].concat()
}

#[test]
fn a_bad_bundle_is_refused_by_name_before_anything_is_written() {
    let main = || entry("workflows/a.dip", calling(&[]));
    let with = |other: Entry| zip(&listed(&[main(), other]));
    let beside = |other: Entry| zip(&[listed(&[main()]), vec![other]].concat());
    let asset = |name: &str| entry(&format!("workflows/{name}"), "x");
    let big = |name| Entry { size: 40 << 20, ..asset(name) };
    let manifest = || listed(&[main()]).remove(0);
    let calls = |child| zip(&listed(&[entry("workflows/a.dip", calling(&[child]))]));
    let many: Vec<_> = (0..10_002).map(|n| asset(&n.to_string())).collect();
    let whole = fs::read(format!("{FIXTURES}/release-v2.dipx")).unwrap();

    let sandbox = sandbox!();
    let directory = Entry { mode: 0o40_755, ..entry("workflows/", "") };
    sandbox.write("b.dipx", beside(directory)).dip(&["inspect", "b.dipx"]).exits(0);

    let mut messages = String::new();
    for (bytes, code) in [
        (b"workflow A\n".to_vec(), 2),
        (whole[..whole.len() - 30].to_vec(), 2),
        (zip(&[main()]), 1),
        (zip(&[manifest()]), 2),
        (zip(&[manifest(), entry("workflows/a.dip", "changed")]), 2),
        (zip(&listed(&[entry("workflows/a.dip", "workflow A\n  nonsense here\n")])), 1),
        (zip(&many), 2),
        (beside(asset("extra")), 2),
        (beside(entry("manifest.sig", "x")), 2),
        (beside(asset("A.dip")), 2),
        (with(asset("../../escaped")), 2),
        (with(entry("/escaped", "x")), 2),
        (with(Entry { flags: 0, ..asset("b") }), 2),
        (with(Entry { flags: 1 << 11 | 1, ..asset("b") }), 2),
        (with(Entry { mode: 0o120_777, ..asset("b") }), 2),
        (with(Entry { mode: 0o20_644, ..asset("b") }), 2),
        (with(Entry { method: 12, ..asset("b") }), 2),
        (with(Entry { method: 8, ..asset("b") }), 2),
        (with(Entry { size: 0, ..asset("b") }), 2),
        (with(Entry { size: (50 << 20) + 1, ..asset("b") }), 2),
        (zip(&listed(&[main(), big("b"), big("c"), big("d")])), 2),
        (calls("../a.dip"), 2),
        (calls("b.dip"), 2),
        (calls("a.dip"), 2),
    ] {
        let refusal = sandbox.write("b.dipx", bytes).dip(&["unpack", "b.dipx"]).exits(code).stderr;
        assert_eq!(sandbox.dip(&["inspect", "b.dipx"]).exits(code).stderr, refusal);
        assert_eq!(sandbox.dip(&["validate", "b.dipx"]).exits(1).stderr, refusal);
        assert_eq!(fs::read_dir(sandbox.dir()).unwrap().count(), 1, "{refusal}");
        messages += &refusal;
    }
    insta::assert_snapshot!(messages);
}

#[test]
fn without_verifying_only_the_manifest_is_read() {
    let sandbox = sandbox!();
    sandbox.write("b.dipx", zip(&listed(&[entry("workflows/a.dip", "x")])[..1]));
    let json =
        sandbox.dip(&["inspect", "--no-verify", "--format", "json", "b.dipx"]).exits(0).json();
    assert_eq!(json.get("inputs"), None);
    assert_eq!(
        (&json["status"]["verify_skipped"], &json["status"]["byte_total"]),
        (&json!(true), &json!(0))
    );
}
