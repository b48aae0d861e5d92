//! Text made fit to print.

use std::borrow::Cow;

/// What a CI service takes for a command, wherever it stands in a line of its log.
pub const LOG_COMMANDS: [&str; 3] = ["##[", "##vso[", "##teamcity["];

/// Text from a file, a command or a model, with nothing left that a terminal or a CI log would act on.
pub fn plain(text: &str) -> Cow<'_, str> {
    defused(without_controls(text))
}

/// For text whose control codes are our own colours.
pub fn defused(text: Cow<'_, str>) -> Cow<'_, str> {
    let is_command =
        |line: &str| line.trim_start().strip_prefix("::").is_some_and(|rest| rest.contains("::"));
    if !text.lines().any(is_command) && !LOG_COMMANDS.iter().any(|it| text.contains(it)) {
        return text;
    }
    let broken = |line: &str| line.replacen("::", ": :", is_command(line).into());
    let text: String = text.split_inclusive('\n').map(broken).collect();
    LOG_COMMANDS.iter().fold(text, |text, it| text.replace(it, &format!("# {}", &it[1..]))).into()
}

/// For a line that is meant as a command to a CI log.
pub fn without_controls(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() && c != '\n' && c != '\t';
    if text.contains(acts) {
        anstream::adapter::strip_str(text).to_string().replace(acts, "").into()
    } else {
        text.into()
    }
}

/// The same data. JSON itself escapes only some of the characters that a terminal acts on.
pub fn plain_json(json: &str) -> String {
    // In UTF-8, each control code above the space begins with one of these bytes.
    if ![0x7f, 0xc2].iter().any(|byte| json.as_bytes().contains(byte)) && !json.contains("##") {
        return json.to_owned();
    }
    let acts = |c: char| c.is_control() && c > ' ';
    let piece = |piece: &str| match piece.char_indices().next_back() {
        Some((at, last)) if acts(last) => format!("{}\\u{:04x}", &piece[..at], u32::from(last)),
        _ => piece.to_owned(),
    };
    let json: String = json.split_inclusive(acts).map(piece).collect();
    LOG_COMMANDS.iter().fold(json, |json, it| json.replace(it, &format!("#\\u0023{}", &it[2..])))
}

/// Text from a file, a command or a model, fit for a cell of a table.
pub fn one_line(text: &str) -> String {
    plain(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The start of a text, on one line.
pub fn glimpse(text: &str, chars: usize) -> String {
    clipped(&one_line(text), chars)
}

/// An ellipsis stands for whatever follows the first `chars`.
pub fn clipped(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// In quotes for a shell, unless it holds only letters, digits and `bare` characters.
pub fn shell_quoted(word: &str, bare: &str) -> String {
    let is_bare = word.chars().all(|c| c.is_alphanumeric() || bare.contains(c));
    if is_bare { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// "1 error", "2 errors".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// One word of a command that can be pasted into a shell.
pub fn shell_word(word: &str) -> String {
    shell_quoted(&word.replace(char::is_control, "?"), "/._-@+:,")
}
