//! Joining and shortening text.

/// The parts that are not blank, with an empty line between them.
pub fn paragraphs(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    join(parts, "\n\n")
}

/// The parts that are not blank, each starting a line.
pub fn lines(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    join(parts, "\n")
}

fn join(parts: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.as_ref().trim().is_empty()).collect();
    parts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(separator)
}

/// One line of at most `characters`.
pub fn brief(text: &str, characters: usize) -> String {
    let line = text.split_whitespace().take(characters).collect::<Vec<_>>().join(" ");
    if line.chars().nth(characters).is_none() {
        return line;
    }
    line.chars().take(characters - 1).chain(['…']).collect()
}

const LEFT_OUT: &str = " bytes, left out to save room. They began: ";

/// What stands for a long argument in an old call.
pub fn left_out(text: &str) -> String {
    format!("[{}{LEFT_OUT}{}]", text.len(), brief(text, 60))
}

pub fn is_left_out(text: &str) -> bool {
    let size = text.strip_prefix('[').and_then(|rest| rest.split_once(LEFT_OUT));
    size.is_some_and(|(size, _)| size.parse::<usize>().is_ok())
}

/// The first `bytes`, and a note of what was dropped.
pub fn head(text: &str, bytes: usize) -> String {
    let (kept, dropped) = text.split_at(text.floor_char_boundary(bytes));
    match dropped.len() {
        0 => kept.into(),
        dropped => format!("{kept}\n[{dropped} more bytes were dropped]"),
    }
}

/// The first and the last of `bytes`, and a note of what was dropped between them.
pub fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let (from, to) =
        (text.floor_char_boundary(bytes / 2), text.ceil_char_boundary(text.len() - bytes / 2));
    format!("{}\n[{} bytes were dropped here]\n{}", &text[..from], to - from, &text[to..])
}
