//! Which names stand for credentials.

/// Whether commands are kept from inheriting this variable.
pub fn is_withheld(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["_API_KEY", "_SECRET", "_TOKEN", "_PASSWORD"].iter().any(|mark| name.contains(mark))
}

/// A word that ends so names a credential, as `PGPASSWORD` and `AUTHTOKEN` do.
const ENDINGS: &str =
    "PASSWORD PASSWD PASSPHRASE SECRET TOKEN APIKEY ACCESSKEY SECRETKEY PRIVATEKEY";

/// These do when they end a longer name, as in `GITHUB_PAT`.
const LAST_WORDS: &str = "KEY PAT PWD PASS AUTH AUTHORIZATION CREDENTIAL CREDENTIALS SECRETS";

/// Before `KEY`, wherever it stands.
const SECRET_KEYS: &str = "API ACCESS PRIVATE";
const OPEN_KEYS: &str = "PUBLIC PUB PUBLISHABLE CACHE SORT PARTITION PRIMARY FOREIGN PROJECT ISSUE";

/// A name that ends so says something about a credential, as `TOKEN_FILE` does.
const ABOUT: &str = "FILE PATH DIR NAME USER USERNAME TYPE MODE METHOD ENDPOINT HEADER TTL EXPIRY LENGTH LIMIT \
    BUDGET COUNT";

/// Whether a variable or param of this name holds a credential. Whole words decide, so `MAX_TOKENS` does not.
pub fn names_credential(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<&str> =
        name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect();
    let among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let is_credential = |word: &&str| ENDINGS.split(' ').any(|ending| word.ends_with(ending));
    match words[..] {
        [.., last] if among(ABOUT, last) => false,
        [.., "TOKEN", "URL" | "URI"] => false,
        _ if words.iter().any(is_credential) => true,
        [.., kind, "KEY"] if among(OPEN_KEYS, kind) => false,
        [_, .., last] if among(LAST_WORDS, last) => true,
        _ => words
            .windows(2)
            .any(|pair| among(SECRET_KEYS, pair[0]) && matches!(pair[1], "KEY" | "KEYS")),
    }
}
