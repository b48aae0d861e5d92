//! Paths as they are stored and shown, whatever bytes they have.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::{Bound, Deref};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const MOST_LISTED: usize = 8;

/// A path that JSON can hold: a byte that is not UTF-8 is written as a NUL and two hex digits.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub struct Name(pub PathBuf);

impl From<Name> for String {
    fn from(name: Name) -> Self {
        let mut text = Self::new();
        for chunk in name.as_os_str().as_bytes().utf8_chunks() {
            text += chunk.valid();
            text.extend(chunk.invalid().iter().map(|byte| format!("\0{byte:02x}")));
        }
        text
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        let mut parts = text.split('\0');
        let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
        for (digits, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
            bytes.extend(u8::from_str_radix(digits, 16));
            bytes.extend(rest.as_bytes());
        }
        path_of(&bytes).into()
    }
}

impl From<&Path> for Name {
    fn from(path: &Path) -> Self {
        Self(path.to_owned())
    }
}

impl Deref for Name {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Borrow<Path> for Name {
    fn borrow(&self) -> &Path {
        self
    }
}

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The keys that are `path` or lie under it.
pub fn within<K, V>(map: &BTreeMap<K, V>, path: &Path) -> Vec<K>
where
    K: Borrow<Path> + Ord + Clone,
{
    let from = map.range::<Path, _>((Bound::Included(path), Bound::Unbounded)).map(|it| it.0);
    from.take_while(|key| (*key).borrow().starts_with(path)).cloned().collect()
}

/// The first few, for a message.
pub fn listed(paths: &[PathBuf]) -> String {
    let mut names: Vec<_> =
        paths.iter().take(MOST_LISTED).map(|path| format!("`{}`", path.display())).collect();
    if paths.len() > MOST_LISTED {
        names.push(format!("and {} more", paths.len() - MOST_LISTED));
    }
    names.join(", ")
}
