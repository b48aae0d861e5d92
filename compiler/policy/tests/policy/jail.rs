use dip_policy::jail::{JailGlob, Reach, WritablePaths};

#[test]
fn unsafe_globs_are_refused() {
    for glob in
        ["", ".", "/a", "~/a", "C:a", "a/../b", "*.{a,b}", "a/[b", "**/a/**", "a**", "*/a/**"]
    {
        assert!(JailGlob::new(glob).is_err(), "{glob}");
    }
    assert!(WritablePaths::new(&[""; 0]).is_err());
}

#[test]
fn a_star_stays_in_its_segment() {
    let paths = WritablePaths::new(&["./docs/*.md", "src/**", "t/**/x"]).unwrap();
    for path in ["docs/a.md", "src", "src/a/b", "t/x", "t/a/b/x"] {
        assert!(paths.allows(path), "{path}");
    }
    for path in ["docs/a/b.md", "docs/a.rs", "srcs/a", "x"] {
        assert!(!paths.allows(path), "{path}");
    }
}

#[test]
fn only_a_double_star_names_a_whole_directory() {
    for (text, directory, reach) in [
        ("a/b/*.md", "a/b", Reach::Matches { depth: 1 }),
        ("a/**/x", "a", Reach::Matches { depth: usize::MAX }),
        ("x.md", "", Reach::File),
        ("a/**", "a", Reach::Directory),
        ("**", "", Reach::Directory),
    ] {
        let glob = JailGlob::new(text).unwrap();
        assert_eq!((glob.directory(), glob.reach()), (directory, reach), "{text}");
    }
}
