use std::fs;
use std::os::unix::fs::symlink;

use dip_sandbox::sandbox;

use crate::{calling, with_fixtures};

#[test]
fn packing_gives_the_same_bytes_wherever_it_is_done() {
    let sandbox = with_fixtures();
    sandbox.dip(&["pack", "release/release.dip"]).exits(0);
    let mut elsewhere = sandbox.command(&["pack", "release.dip", "-o", "-"]);
    let piped = elsewhere.current_dir(sandbox.path("release")).output().unwrap().stdout;
    assert_eq!(fs::read(sandbox.path("release/release.dipx")).unwrap(), piped);
}

#[test]
fn files_are_inlined_and_other_workflows_are_stored_as_they_are() {
    let sandbox = with_fixtures();
    sandbox.write(
        "a.dip",
        "workflow A\n  start: S\n  exit: S\n  defaults\n    system_prompt_file: system.md\n    \
         prompt_prefix_file: prefix.md\n  agent S\n    prompt_file: body.md\n    prompt_include: more.md\n",
    );
    sandbox.write("system.md", "\u{feff}Be exact.\r\n").write("prefix.md", "One.\r\n\r\nTwo.\r\n");
    sandbox.write("body.md", "# Task\n  \"indented\"\n").write("more.md", "More.\n");
    for (entry, bundle) in [("a.dip", "a.dipx"), ("release/release.dip", "r.dipx")] {
        sandbox.dip(&["pack", entry, "-o", bundle]).exits(0);
        sandbox.dip(&["unpack", bundle]).exits(0);
    }
    insta::assert_snapshot!(sandbox.read("a/workflows/a.dip"));
    assert_eq!(
        sandbox.read("r/workflows/steps/notes.dip"),
        sandbox.read("release/steps/notes.dip")
    );
    assert!(sandbox.read("r/manifest.json").ends_with(r#""format_version":1}"#));
}

#[test]
fn without_inlining_files_and_includes_are_shipped() {
    let sandbox = with_fixtures();
    sandbox.write("release/data/deep/logo.png", [0xff, 0, 0x80]);
    let pack = ["pack", "release/release.dip", "-o", "b.dipx", "--include", "data"];
    assert!(sandbox.dip(&pack).exits(1).stderr.contains("needs --no-inline"));
    sandbox.dip(&[&pack[..], &["--no-inline"]].concat()).exits(0);
    sandbox.dip(&["unpack", "b.dipx"]).exits(0);
    for file in ["release.dip", "build.sh", "data/deep/logo.png"] {
        let [source, unpacked] = ["release", "b/workflows"].map(|it| sandbox.path(it).join(file));
        assert_eq!(fs::read(source).unwrap(), fs::read(unpacked).unwrap());
    }
    sandbox.dip(&["validate", "b.dipx"]).exits(0);
}

/// The first was packed by the Go `dippin`.
#[test]
fn stored_bundles_of_both_versions_open_and_keep_their_identity() {
    let sandbox = with_fixtures();
    for (bundle, pack) in [
        ("notes-by-dippin.dipx", &["release/steps/notes.dip"][..]),
        ("release-v2.dipx", &["release/release.dip", "--no-inline"]),
    ] {
        let stored = sandbox.dip(&["inspect", bundle, "--format", "json"]).exits(0).json();
        let packed = sandbox
            .dip(&[&["pack", "--dry-run", "--format", "json"], pack].concat())
            .exits(0)
            .json();
        assert_eq!(stored["identity"], packed["identity"]);
        assert!(!sandbox.path(packed["path"].as_str().unwrap()).exists());
    }
    let inspect = |flags: &[&str]| {
        sandbox.dip(&[&["inspect", "release-v2.dipx"], flags].concat()).exits(0).stdout
    };
    insta::assert_snapshot!(
        [inspect(&[]), inspect(&["--no-verify"]), inspect(&["--format=json"])].join("\n")
    );
}

#[test]
fn commands_read_a_bundle_without_its_sources_and_never_rewrite_it() {
    let sandbox = with_fixtures();
    fs::remove_dir_all(sandbox.path("release")).unwrap();
    let before = fs::read(sandbox.path("release-v2.dipx")).unwrap();
    for command in [
        "validate",
        "lint",
        "check",
        "parse",
        "graph",
        "export-dot",
        "export-dip",
        "cost",
        "inputs",
    ] {
        sandbox.dip(&[command, "release-v2.dipx"]).exits(0);
    }
    sandbox.dip(&["lint", "--fix", "release-v2.dipx"]).exits(2);
    assert!(
        sandbox.dip(&["fmt", "--write", "release-v2.dipx"]).exits(1).stderr.contains("dip unpack")
    );
    assert_eq!(fs::read(sandbox.path("release-v2.dipx")).unwrap(), before);
}

#[test]
fn unpacking_replaces_a_directory_only_when_forced() {
    let sandbox = with_fixtures();
    sandbox.write("out/mine.txt", "keep").write("out.bak/older.txt", "keep");
    let unpack = |flags: &[&str]| {
        sandbox.dip(&[&["unpack", "release-v2.dipx", "-o", "out/"], flags].concat())
    };
    assert!(unpack(&[]).exits(1).stderr.contains("--force"));
    assert!(unpack(&["--force"]).exits(1).stderr.contains("out.bak is in the way"));
    assert_eq!(sandbox.read("out/mine.txt") + &sandbox.read("out.bak/older.txt"), "keepkeep");

    fs::remove_dir_all(sandbox.path("out.bak")).unwrap();
    assert!(unpack(&["--force"]).exits(1).stderr.contains("not an unpacked bundle"));
    fs::remove_file(sandbox.path("out/mine.txt")).unwrap();
    unpack(&["--force"]).exits(0);
    for (precious, why) in
        [("out/a/.git/HEAD", "is a repository"), ("out/a/b.dip", "added or edited")]
    {
        sandbox.write(precious, "keep");
        assert!(unpack(&["--force"]).exits(1).stderr.contains(why));
        fs::remove_dir_all(sandbox.path("out/a")).unwrap();
    }
    sandbox.write("out/mine.txt", "stale");
    unpack(&["--force"]).exits(0);
    let exists = |path| sandbox.path(path).exists();
    assert_eq!(
        ["out/manifest.json", "out/mine.txt", "out.bak", "out.tmp"].map(exists),
        [true, false, false, false]
    );
}

#[test]
fn pack_refuses_by_name_and_writes_nothing() {
    let sandbox = sandbox!();
    sandbox.write("outside.dip", calling(&[])).write("w/leaf.dip", calling(&[]));
    sandbox.write("w/broken.dip", "workflow B\n  start: Gone\n").write("w/CON.dip", calling(&[]));
    sandbox.write("w/LEAF.dip", calling(&[]));
    symlink("leaf.dip", sandbox.path("w/link.dip")).unwrap();
    symlink(".", sandbox.path("w/here")).unwrap();
    fs::File::create(sandbox.path("w/huge.dip")).unwrap().set_len((50 << 20) + 1).unwrap();
    for depth in 0..64 {
        sandbox.write(&format!("w/{depth}.dip"), calling(&[&format!("{}.dip", depth + 1)]));
    }
    sandbox.write("w/64.dip", calling(&[]));
    sandbox.dip(&["pack", "w/0.dip"]).exits(0);

    for (children, code, reason) in [
        (&["../outside.dip"][..], 2, "outside the bundle"),
        (&["a.dip"], 2, "in a circle: a.dip -> a.dip"),
        (&["0.dip"], 2, "more than 64 deep"),
        (&["link.dip"], 2, "symbolic link"),
        (&["here/leaf.dip"], 2, "symbolic link"),
        (&["leaf"], 2, "must end in `.dip`"),
        (&["CON.dip"], 2, "device"),
        (&["leaf.dip", "LEAF.dip"], 2, "case is ignored"),
        (&["huge.dip"], 2, "larger than 50 MiB"),
        (&["gone.dip"], 1, "does not exist"),
        (&["broken.dip"], 1, "does not compile"),
    ] {
        let refusal =
            sandbox.write("w/a.dip", calling(children)).dip(&["pack", "w/a.dip"]).exits(code);
        assert!(refusal.stderr.contains(reason), "{}", refusal.stderr);
        assert!(!sandbox.path("w/a.dipx").exists());
    }
    assert!(sandbox.dip(&["pack", "w/broken.dip"]).exits(1).stderr.contains("error[DIP001]"));
    sandbox.dip(&["pack", "w/0.dipx"]).exits(1);
    sandbox.dip(&["pack", "w/leaf.dip", "-o", "w/leaf.dip"]).exits(1);
    sandbox.dip(&["pack", "absent.dip"]).exits(3);
    sandbox.dip(&["pack", "w/leaf.dip", "-o", "absent/leaf.dipx"]).exits(3);
    sandbox.dip(&["inspect", "absent.dipx"]).exits(3);
}

#[test]
fn an_interrupted_unpack_exits_with_4_and_leaves_nothing() {
    let sandbox = with_fixtures();
    let succeeds = |program: &str, args: &[&str]| {
        sandbox.program(program).args(args).status().unwrap().success()
    };
    assert!(succeeds("mkfifo", &["slow.dipx"]));
    let child = sandbox.command(&["unpack", "slow.dipx"]).spawn().unwrap();
    // Opening the pipe waits until dip has opened it too.
    let mut pipe = fs::File::create(sandbox.path("slow.dipx")).unwrap();
    assert!(succeeds("sh", &["-c", &format!("kill -INT {}", child.id())]));
    std::io::copy(&mut fs::File::open(sandbox.path("release-v2.dipx")).unwrap(), &mut pipe)
        .unwrap();
    drop(pipe);
    dip_sandbox::Output::from(child.wait_with_output().unwrap()).exits(4);
    assert!(!sandbox.path("slow").exists() && !sandbox.path("slow.tmp").exists());
}

#[test]
fn a_bundle_simulates_and_runs_as_its_source_does() {
    let sandbox = with_fixtures();
    sandbox.dip(&["pack", "release/release.dip", "-o", "r.dipx"]).exits(0);
    let route = |path| sandbox.dip(&["simulate", "--deep", path]).exits(0).stderr;
    let expected = route("release/release.dip");
    assert!(expected.contains("Notes/Write"), "{expected}");
    fs::remove_dir_all(sandbox.path("release")).unwrap();
    for bundle in ["r.dipx", "release-v2.dipx"] {
        assert_eq!(route(bundle), expected);
        sandbox.dip(&["run", bundle]).exits(0);
        for made in ["built.txt", "notes.txt"] {
            fs::remove_file(sandbox.path(made)).unwrap();
        }
    }
}
