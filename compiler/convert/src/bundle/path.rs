//! The paths that a bundle may hold: those that mean the same on every file system.

use dip_syntax::quoted;

use super::Error;

pub const ROOT: &str = "workflows/";
const MAX_BYTES: usize = 1024;
const MAX_COMPONENTS: usize = 16;

pub fn check(path: &str) -> Result<(), Error> {
    let fault = if path.len() > MAX_BYTES {
        "is longer than 1,024 bytes"
    } else if !path.starts_with(ROOT) {
        "is not under `workflows/`"
    } else if path.contains('\\') {
        "has a backslash"
    } else if path.contains(char::is_control) {
        "has a control character"
    } else if !unicode_normalization::is_nfc(path) {
        "is not in Unicode's composed form (NFC)"
    } else if path.split('/').count() > MAX_COMPONENTS {
        "has more than 16 parts"
    } else if let Some(fault) = path.split('/').find_map(component_fault) {
        fault
    } else {
        return Ok(());
    };
    Err(Error::Integrity(format!("the path {} {fault}", quoted(path))))
}

fn component_fault(component: &str) -> Option<&'static str> {
    let stem = component.split('.').next().unwrap_or_default();
    let is_device = matches!(
        stem.to_ascii_uppercase().as_bytes(),
        b"CON"
            | b"PRN"
            | b"AUX"
            | b"NUL"
            | [b'C', b'O', b'M', b'0'..=b'9']
            | [b'L', b'P', b'T', b'0'..=b'9']
    );
    match component {
        "" | "." | ".." => Some("has an empty, `.` or `..` part"),
        _ if component.trim_matches(' ') != component => Some("has a part with a space at one end"),
        _ if stem.ends_with(' ') => Some("has a space before a dot"),
        _ if component.ends_with('.') => Some("has a part that ends with a dot"),
        _ if is_device => Some("uses a name that Windows keeps for a device"),
        _ => None,
    }
}

/// The path that `reference` means when the file `from` says it.
pub fn resolve(from: &str, reference: &str) -> Result<String, Error> {
    let escapes = || {
        let (from, reference) = (quoted(shown(from)), quoted(reference));
        Error::Integrity(format!("{from} names {reference}, which is outside the bundle"))
    };
    if reference.starts_with('/') {
        return Err(escapes());
    }
    let mut parts: Vec<_> = from.split('/').collect();
    parts.pop();
    for part in reference.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.len() == 1 => return Err(escapes()),
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    Ok(parts.join("/"))
}

pub fn is_workflow(path: &str) -> bool {
    path.ends_with(".dip")
}

/// As its author knows it.
pub fn shown(path: &str) -> &str {
    path.strip_prefix(ROOT).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn portable_paths_pass() {
        let (deepest, longest) = ("a/".repeat(14) + "a", "a".repeat(1024 - ROOT.len()));
        for name in ["a.dip", "café/a b.md", ".env", "console.dip", "COM10", &deepest, &longest] {
            assert!(check(&format!("{ROOT}{name}")).is_ok(), "{name}");
        }
    }

    #[test]
    fn each_rule_names_itself() {
        for (name, fault) in [
            ("../a", "`..` part"),
            ("./a", "`..` part"),
            ("a//b", "empty"),
            ("a\\b", "backslash"),
            ("a\u{7f}", "control"),
            ("cafe\u{301}", "NFC"),
            (" a", "space at one end"),
            ("a /b", "space at one end"),
            ("a .b.dip", "space before a dot"),
            ("a./b", "ends with a dot"),
            ("nul.tar.gz", "device"),
            ("Lpt0/a", "device"),
            (&("a/".repeat(15) + "a"), "16 parts"),
            (&"a".repeat(1025 - ROOT.len()), "1,024"),
        ] {
            let message = check(&format!("{ROOT}{name}")).unwrap_err().to_string();
            assert!(message.contains(fault), "{message}");
        }
        assert!(check("/workflows/a").is_err());
    }

    #[test]
    fn a_reference_stays_below_the_root() {
        assert_eq!(resolve("workflows/a/b.dip", "./../c.dip").unwrap(), "workflows/c.dip");
        for reference in ["../../c.dip", "../../workflows/c.dip", "/c.dip"] {
            assert!(resolve("workflows/a/b.dip", reference).is_err(), "{reference}");
        }
    }
}
