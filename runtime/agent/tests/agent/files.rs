use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use dip_exec::Secrets;
use serde_json::json;

use crate::bench::{Bench, done, read};
use crate::patch::patch;

fn edit(bench: &Bench, path: &str, old: &str, new: &str) -> Result<String, String> {
    bench.call("edit", json!({"path": path, "old_string": old, "new_string": new}))
}

fn write(bench: &Bench, path: &str, content: &str) -> Result<String, String> {
    bench.call("write", json!({"path": path, "content": content}))
}

#[test]
fn read_gives_ranges_and_whole_lines() {
    let bench = Bench::new().file("a", "1\n2\n3\n").file("long", "123456789\n".repeat(6_000));
    let range =
        |offset, limit| bench.call("read", json!({"path": "a", "offset": offset, "limit": limit}));
    assert_eq!(range(2, 1).unwrap(), "[lines 2-2 of 3]\n2\n");
    assert_eq!(range(3, 9).unwrap(), "[lines 3-3 of 3]\n3\n");
    assert!(range(4, 1).unwrap_err().contains("past the end"));
    let long = bench.call("read", json!({"path": "long"})).unwrap();
    assert!(long.starts_with("[lines 1-5000 of 6000]\n") && long.ends_with("89\n"));

    let bench = bench.file("wide", format!("x{}", "é".repeat(30_000)));
    let wide = bench.call("read", json!({"path": "wide"})).unwrap();
    assert!(wide.starts_with("xé") && wide.ends_with("é\n[8802 more bytes were dropped]"));
    bench.call("bash", json!({"command": "mkfifo pipe"})).unwrap();
    let pipe = bench.call("read", json!({"path": "pipe"}));
    assert!(pipe.unwrap_err().contains("not a regular file"));
}

#[test]
fn a_path_that_names_a_directory_makes_no_file() {
    let bench = Bench::new();
    let write = |path| bench.call("write", json!({"path": path, "content": ""}));
    assert!(write("new/").unwrap_err().contains("names a directory"));
    write("new/file").unwrap();
}

#[test]
fn read_shows_an_image_unless_a_provider_would_refuse_it() {
    let png = |height: u32| {
        [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01"[..], &height.to_be_bytes()].concat()
    };
    let bench = Bench::new().file("shot", png(1)).file("page.png", png(9_000));
    let run = bench.run([read("shot"), done()]);
    let image = &run.tool_ends()[0].result.images[0];
    assert_eq!(image.media_type, "image/png");
    assert!(run.last().body.to_string().contains(&image.data) && image.data.starts_with("iVBOR"));
    assert!(bench.call("read", json!({"path": "page.png"})).unwrap_err().contains("too large"));
}

#[test]
fn paths_may_be_absolute_but_cannot_leave_the_working_directory() {
    let bench = Bench::new().file("../outside/secret", "s").file("real/a", "inside");
    symlink(bench.path("../outside"), bench.path("out")).unwrap();
    symlink(bench.path("../outside/new"), bench.path("dangling")).unwrap();
    symlink("real", bench.path("in")).unwrap();
    let absolute = |path| bench.path(path).display().to_string();
    let outside = absolute("../outside/secret");
    for path in
        ["../outside/secret", "real/../../outside/secret", "out/secret", "dangling", &outside]
    {
        assert!(bench.call("read", json!({"path": path})).is_err(), "{path}");
        assert!(write(&bench, path, "x").is_err(), "{path}");
        assert!(
            bench.call("grep_search", json!({"pattern": "s", "path": path})).is_err(),
            "{path}"
        );
    }
    assert!(patch(&bench, "*** Delete File: out/secret").is_err());
    assert!(bench.call("glob", json!({"pattern": "out/*"})).is_err());
    assert_eq!(bench.call("glob", json!({"pattern": "**/secret"})).unwrap(), "No path matches.");
    assert_eq!(bench.call("grep_search", json!({"pattern": "^s$"})).unwrap(), "No line matches.");
    assert_eq!(bench.read("../outside/secret"), "s");

    assert_eq!(bench.call("read", json!({"path": absolute("./in/a")})).unwrap(), "inside");
    assert_eq!(bench.call("glob", json!({"pattern": absolute("real/*")})).unwrap(), "real/a");
    write(&bench, &absolute("b"), "new").unwrap();
    assert_eq!(bench.read("b"), "new");
}

#[test]
fn edit_needs_one_match_unless_it_replaces_all() {
    let bench = Bench::new().file("a", "one\ntwo\ntwo\n");
    assert!(edit(&bench, "a", "two", "2").unwrap_err().contains("2 times"));
    assert!(edit(&bench, "a", "", "x").is_err() && edit(&bench, "b", "x", "y").is_err());
    edit(&bench, "a", "one", "1").unwrap();
    edit(&bench, "new/b", "", "made").unwrap();
    let all = json!({"path": "a", "old_string": "two", "new_string": "2", "replace_all": "true"});
    assert_eq!(bench.call("edit", all).unwrap(), "Edited a in 2 places.");
    assert_eq!((bench.read("a"), bench.read("new/b")), ("1\n2\n2\n".into(), "made".into()));
}

#[test]
fn a_miss_shows_the_nearest_passage() {
    let function = |name| format!("def {name}(path):\n    check(path)\n    return {name}ed\n\n");
    let bench = Bench::new().file("a", ["load", "open", "sort", "walk"].map(function).concat());
    let miss = edit(&bench, "a", "def sort(file):\n\tcheck(file)\n\treturn sorted", "");
    insta::assert_snapshot!(miss.unwrap_err(), @r"
    `old_string` is not in a. The nearest passage is:
    6:     check(path)
    7:     return opened
    8: 
    9: def sort(path):
    10:     check(path)
    11:     return sorted
    12: 
    13: def walk(path):
    14:     check(path)
    ");
    assert!(edit(&bench, "a", "zzz", "").unwrap_err().contains("begins:\n1: def load"));
}

#[test]
fn a_file_is_saved_again_the_way_it_was() {
    let forms: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replacen('\n', "\r\n", 2).into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for saved in forms {
        let bench = Bench::new().file("a", saved("café\nb\nc\nd"));
        fs::set_permissions(bench.path("a"), fs::Permissions::from_mode(0o750)).unwrap();
        assert_eq!(bench.call("read", json!({"path": "a"})).unwrap(), "café\nb\nc\nd");
        assert_eq!(bench.call("grep_search", json!({"pattern": "^café$"})).unwrap(), "a:1:café");
        edit(&bench, "a", "é\nb", "e\nB").unwrap();
        patch(&bench, "*** Update File: a\n*** Move to: z\n@@\n B\n-c\n+C").unwrap();
        assert_eq!(fs::read(bench.path("z")).unwrap(), saved("cafe\nB\nC\nd"));
        write(&bench, "z", "tea\nB\nC\nd\ne\n").unwrap();
        assert_eq!(fs::read(bench.path("z")).unwrap(), saved("tea\nB\nC\nd\ne\n"));
        assert_eq!(fs::metadata(bench.path("z")).unwrap().mode() & 0o777, 0o750);
    }
}

#[test]
fn each_line_keeps_its_own_ending() {
    let bench = Bench::new().file("a", "1\r\n2\n3\r\r\n4\r\n5\n");
    edit(&bench, "a", "1\n2\n", "0\n1\n2\n2.5\n").unwrap();
    edit(&bench, "a", "4\r\n", "four\r\n").unwrap();
    assert_eq!(bench.read("a"), "0\r\n1\r\n2\n2.5\n3\r\r\nfour\r\n5\n");
}

#[test]
fn a_stand_in_is_never_saved_in_place_of_what_it_hides() {
    let bench = Bench::new().file("latin", b"caf\xe9 x").file("conf", "key=hunter2-hunter2\nx\n");
    let bench = bench.with(|it| it.secrets = Secrets::default().with(["hunter2-hunter2"]));
    assert!(edit(&bench, "latin", "x", "y").unwrap_err().contains("would damage it"));
    assert!(write(&bench, "latin", "caf\u{fffd} y").unwrap_err().contains("would damage it"));
    let shown = bench.call("read", json!({"path": "conf"})).unwrap();
    assert!(write(&bench, "conf", &shown).is_err() && edit(&bench, "conf", "x\n", &shown).is_err());
    assert!(patch(&bench, &format!("*** Add File: new\n+{}", &shown[..shown.len() - 3])).is_err());
    edit(&bench, "conf", "x\n", "y\n").unwrap();
    assert_eq!(bench.read("conf"), "key=hunter2-hunter2\ny\n");
}

#[test]
fn a_file_keeps_its_other_names_and_its_owner() {
    let bench = Bench::new().file("a", "one, at length\n").file("owned", "one\n");
    fs::hard_link(bench.path("a"), bench.path("hard")).unwrap();
    symlink("a", bench.path("soft")).unwrap();
    // Only root can give a file away. For anyone else this checks that the owner stays the same.
    _ = chown(bench.path("owned"), Some(4321), Some(4321));
    let owner = || fs::metadata(bench.path("owned")).map(|it| (it.uid(), it.gid())).unwrap();
    let before = owner();
    for path in ["soft", "owned"] {
        write(&bench, path, "two\n").unwrap();
        edit(&bench, path, "two", "three").unwrap();
        patch(&bench, &format!("*** Update File: {path}\n-three\n+four")).unwrap();
    }
    assert_eq!((bench.read("hard"), owner()), ("four\n".into(), before));
    assert!(bench.path("soft").is_symlink());
}

#[test]
fn the_note_for_a_shrunken_argument_is_never_written() {
    let bench = Bench::new().file("a", "kept");
    let note = "[18000 bytes, left out to save room. They began: x = 1]";
    assert!(write(&bench, "a", note).unwrap_err().contains("Send the text itself"));
    assert_eq!(bench.read("a"), "kept");
}
