use dip_policy::jail::{JailGlob, WritablePaths};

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
fn commands_get_the_directory_of_the_literal_prefix() {
    for (text, directory, wider) in
        [("a/b/*.md", "a/b", true), ("x.md", "", true), ("a/**", "a", false), ("**", "", false)]
    {
        let glob = JailGlob::new(text).unwrap();
        assert_eq!((glob.directory(), glob.is_wider_for_commands()), (directory, wider), "{text}");
    }
}
