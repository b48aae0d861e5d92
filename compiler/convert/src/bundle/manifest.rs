//! `manifest.json`: which files a bundle holds, and their hashes.

use std::fmt;

use dip_syntax::quoted;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

use super::{Error, MAX_FILES, ensure, path, sha256};

pub const NAME: &str = "manifest.json";
pub const MAX_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 32;

/// The order of the fields is part of the format, since the identity is a hash of this text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub entry: String,
    pub files: Vec<ListedFile>,
    pub format_version: u32,
    #[serde(skip)]
    pub(super) stored: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedFile {
    pub path: String,
    pub sha256: String,
}

impl Manifest {
    /// The same for the same content, however it was compressed.
    pub fn identity(&self) -> String {
        format!("sha256:{}", sha256(&self.stored))
    }

    pub(super) fn new(
        entry: String,
        files: Vec<ListedFile>,
        format_version: u32,
    ) -> Result<Self, Error> {
        let manifest = Self { entry, files, format_version, stored: Vec::new() };
        // The Go tools write these five as escapes, and the same files should get the same identity.
        let escape = |c: char| match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => format!("\\u{:04x}", c as u32),
            _ => c.to_string(),
        };
        let json = serde_json::to_string(&manifest).map_err(invalid)?;
        Self::read(json.chars().map(escape).collect::<String>().into_bytes())
    }

    pub(super) fn read(stored: Vec<u8>) -> Result<Self, Error> {
        ensure!(stored.len() as u64 <= MAX_BYTES, "the manifest is larger than 1 MiB");
        ensure!(
            !stored.starts_with("\u{feff}".as_bytes()),
            "the manifest starts with a byte order mark"
        );
        let mut json = serde_json::Deserializer::from_slice(&stored);
        StrictJson { depth: 0 }.deserialize(&mut json).map_err(invalid)?;
        let value: serde_json::Value = serde_json::from_slice(&stored).map_err(invalid)?;
        // A later version may have another shape, so the version is judged first.
        let version = &value["format_version"];
        ensure!(
            matches!(version.as_u64(), Some(1 | 2)),
            "the manifest's `format_version` is {}, and only 1 and 2 are known",
            quoted(&version.to_string())
        );
        let manifest = Self { stored, ..serde_json::from_value(value).map_err(invalid)? };
        manifest.check()?;
        Ok(manifest)
    }

    fn check(&self) -> Result<(), Error> {
        ensure!(!self.files.is_empty(), "the manifest lists no files");
        ensure!(self.files.len() <= MAX_FILES, "the manifest lists more than 10,000 files");
        let mut seen = FxHashMap::default();
        for ListedFile { path, sha256 } in &self.files {
            path::check(path)?;
            let name = quoted(path);
            let is_digit = |c: u8| matches!(c, b'0'..=b'9' | b'a'..=b'f');
            ensure!(
                sha256.len() == 64 && sha256.bytes().all(is_digit),
                "the hash of {name} is not 64 lower-case hex digits"
            );
            ensure!(
                self.format_version > 1 || path::is_workflow(path),
                "a version 1 bundle holds only .dip files, and {name} is not one"
            );
            let earlier = seen.insert(path.to_lowercase(), path).map(|it| quoted(it));
            ensure!(
                earlier.is_none(),
                "{name} and {} are one path if case is ignored",
                earlier.unwrap_or_default()
            );
        }
        for (folded, path) in &seen {
            let mut directories = folded.match_indices('/').map(|(at, _)| &folded[..at]);
            ensure!(
                !directories.any(|it| seen.contains_key(it)),
                "{} is below a file",
                quoted(path)
            );
        }
        ensure!(
            path::is_workflow(&self.entry) && self.files.iter().any(|file| file.path == self.entry),
            "the entry {} is not a .dip file that the manifest lists",
            quoted(&self.entry)
        );
        Ok(())
    }
}

fn invalid(error: serde_json::Error) -> Error {
    Error::Integrity(format!("the manifest is invalid: {error}"))
}

/// Walks any JSON, and refuses what two readers might take differently.
#[derive(Clone, Copy)]
struct StrictJson {
    depth: usize,
}

impl StrictJson {
    fn inner<E: de::Error>(self) -> Result<Self, E> {
        match self.depth {
            MAX_DEPTH => Err(E::custom(format!("it nests deeper than {MAX_DEPTH} levels"))),
            depth => Ok(Self { depth: depth + 1 }),
        }
    }
}

impl<'de> DeserializeSeed<'de> for StrictJson {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($method:ident($($ty:ty)?))*) => {
        $(fn $method<E>(self $(, _: $ty)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for StrictJson {
    type Value = ();

    accept! { visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) }

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self.inner()?)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (inner, mut keys) = (self.inner()?, FxHashSet::default());
        while let Some(key) = map.next_key::<String>()? {
            if self.depth == 0 && key == "signatures" {
                return Err(de::Error::custom("it has `signatures`, which cannot be checked"));
            } else if let Some(key) = keys.replace(key) {
                return Err(de::Error::custom(format!("it has the key {} twice", quoted(&key))));
            }
            map.next_value_seed(inner)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> String {
        let file = format!(r#"{{"path":"workflows/a.dip","sha256":"{}"}}"#, "a".repeat(64));
        format!(r#"{{"entry":"workflows/a.dip","files":[{file}],"format_version":1}}"#)
    }

    #[test]
    fn it_is_written_in_one_form_and_unknown_keys_are_ignored() {
        let extended = sample().replacen('{', r#"{"note": [null, 1.5, {"signatures": 1}], "#, 1);
        let Manifest { entry, files, .. } = Manifest::read(extended.into()).unwrap();
        assert_eq!(Manifest::new(entry, files, 1).unwrap().stored, sample().as_bytes());
    }

    #[test]
    fn each_rule_names_itself() {
        let other =
            |path| format!(r#"[{{"path":"workflows/{path}","sha256":"{}"}},"#, "b".repeat(64));
        for (from, to, fault) in [
            ("{", "\u{feff}{", "byte order mark"),
            ("{", r#"{"x":1,"x":1,"#, "`x` twice"),
            ("{", r#"{"signatures":null,"#, "signatures"),
            ("{", &format!(r#"{{"x":{}{},"#, "[".repeat(32), "]".repeat(32)), "deeper than 32"),
            ("{", &format!("{}{{", " ".repeat(1 << 20)), "1 MiB"),
            (":1}", ":1} {}", "trailing"),
            (":1}", ":1.0}", "only 1 and 2"),
            (":1}", r#":"1"}"#, "only 1 and 2"),
            (":1}", ":3}", "only 1 and 2"),
            (r#""files""#, r#""files":[],"x""#, "no files"),
            ("aaa", "AAA", "lower-case hex"),
            ("a.dip", "b.dip", "the entry"),
            ("[", &other("A.dip"), "case is ignored"),
            ("[", &other("a.dip/b.dip"), "below a file"),
            ("[", &other("a.md"), "only .dip files"),
            ("[", &other("../b.dip"), "`..` part"),
        ] {
            let message =
                Manifest::read(sample().replacen(from, to, 1).into()).unwrap_err().to_string();
            assert!(message.contains(fault), "{message}");
        }
    }
}
