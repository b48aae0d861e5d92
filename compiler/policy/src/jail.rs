//! The globs of `writable_paths`.

use globset::{GlobBuilder, GlobMatcher};

/// The paths that an agent may write, relative to its working directory.
#[derive(Debug, Clone)]
pub struct WritablePaths(Vec<JailGlob>);

/// One entry. `*` stays within a segment, and `dir/**` includes `dir`.
#[derive(Debug, Clone)]
pub struct JailGlob {
    text: String,
    matcher: GlobMatcher,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the writable path `{glob}` {reason}")]
pub struct GlobError {
    pub glob: String,
    /// Completes a sentence whose subject is the glob.
    pub reason: &'static str,
}

const WILDCARDS: [char; 3] = ['*', '?', '['];

impl WritablePaths {
    pub fn new(globs: &[impl AsRef<str>]) -> Result<Self, GlobError> {
        if globs.is_empty() {
            return Err(GlobError { glob: String::new(), reason: "is empty" });
        }
        globs.iter().map(|glob| JailGlob::new(glob.as_ref())).collect::<Result<_, _>>().map(Self)
    }

    /// `path` is relative, with `/` between its segments and no `.` or `..` among them.
    pub fn allows(&self, path: &str) -> bool {
        self.0.iter().any(|glob| glob.matches(path))
    }

    pub fn globs(&self) -> &[JailGlob] {
        &self.0
    }
}

impl JailGlob {
    pub fn new(glob: &str) -> Result<Self, GlobError> {
        let refuse = |reason| GlobError { glob: glob.into(), reason };
        let written = glob.trim();
        let segments: Vec<&str> =
            written.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
        let text = segments.join("/");
        let is_drive =
            matches!(written.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
        if written.starts_with(['/', '\\', '~']) || is_drive {
            return Err(refuse("is not relative to the working directory"));
        } else if written.is_empty() {
            return Err(refuse("is empty"));
        } else if text.is_empty() {
            return Err(refuse("names no file; `**` allows the whole working directory"));
        } else if text.split(['/', '\\']).any(|segment| segment == "..") {
            return Err(refuse("has a `..` segment"));
        } else if text.contains(['{', '}']) {
            return Err(refuse("has braces; list each alternative as a path of its own"));
        } else if text.matches("**").count() > 1 {
            return Err(refuse("has more than one `**`"));
        } else if segments.iter().any(|segment| segment.contains("**") && *segment != "**") {
            return Err(refuse("has a `**` that is not a whole segment"));
        } else if text.split_once("**").is_some_and(|(before, _)| before.contains(WILDCARDS)) {
            return Err(refuse("has a wildcard before its `**`"));
        }
        let built = GlobBuilder::new(&text).literal_separator(true).build();
        let matcher =
            built.map_err(|_| refuse("has a malformed `[...]` class or escape"))?.compile_matcher();
        Ok(Self { text, matcher })
    }

    /// The glob, without `./` and repeated slashes.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// `path` is as for [`WritablePaths::allows`].
    pub fn matches(&self, path: &str) -> bool {
        self.matcher.is_match(path) || self.text.strip_suffix("/**") == Some(path)
    }

    /// The directory that all matches lie under. Empty for the working directory.
    pub fn directory(&self) -> &str {
        let literal = self.text.split(WILDCARDS).next().unwrap_or_default();
        literal.rsplit_once('/').map_or("", |(directory, _)| directory)
    }

    pub fn reach(&self) -> Reach {
        let rest = self.text[self.directory().len()..].trim_start_matches('/');
        match rest {
            "**" => Reach::Directory,
            _ if !rest.contains(WILDCARDS) => Reach::File,
            _ if rest.contains("**") => Reach::Matches { depth: usize::MAX },
            _ => Reach::Matches { depth: rest.split('/').count() },
        }
    }
}

/// What a glob names under its directory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// All of it, as `docs/**` does.
    Directory,
    /// One file, as `README.md` does.
    File,
    /// Some files, at most this many levels down.
    Matches { depth: usize },
}
