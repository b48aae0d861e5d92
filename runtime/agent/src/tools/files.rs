//! `read`, `write` and `edit`.

use base64::prelude::{BASE64_STANDARD, Engine};
use dip_llm::Image;
use schemars::JsonSchema;
use serde::Deserialize;

use super::ToolError;
use super::document::{Document, nearest};
use super::tool::{Answer, Builtin, Context, Effect, Output};
use super::workspace::Workspace;
use crate::Config;

const PAGE_BYTES: usize = 50_000;
/// What every provider takes: 5 MB once it is in base64.
const LARGEST_IMAGE: usize = 7 << 19;
const LONGEST_SIDE: u32 = 8_000;

/// Read a text file, or look at an image.
#[derive(Deserialize, JsonSchema)]
pub struct Read {
    path: String,
    /// The first line to read, counting from 1.
    offset: Option<usize>,
    /// How many lines to read.
    limit: Option<usize>,
}

impl Builtin for Read {
    const NAME: &'static str = "read";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, context: &Context<'_>) -> Answer {
        context.with_files(move |workspace| self.read(workspace)).await
    }
}

impl Read {
    fn read(self, workspace: &Workspace) -> Answer {
        let Self { path, offset, limit } = self;
        let bytes = existing(workspace, &path)?;
        if let Some(media_type) = image_type(&bytes) {
            return image(path, media_type, &bytes);
        }
        let document = Document::decode(&bytes);
        if document.is_binary() {
            return Err(ToolError::Binary { path, bytes: bytes.len() });
        }
        // Models fill optional numbers with zero.
        let (first, limit) = (offset.unwrap_or(1).max(1), limit.filter(|&lines| lines > 0));
        let lines = || document.text.split_inclusive('\n');
        let total = lines().count();
        if first > total.max(1) {
            return Err(ToolError::PastEnd { path, line: first, total });
        }
        let (mut page, mut last) = (String::new(), first - 1);
        for line in lines().skip(last).take(limit.unwrap_or(total)) {
            if !page.is_empty() && page.len() + line.len() > PAGE_BYTES {
                break;
            }
            page += line;
            last += 1;
        }
        Ok(Output::from(match total {
            0 => "[empty file]".into(),
            _ if (first, last) == (1, total) => page,
            _ => format!("[lines {first}-{last} of {total}]\n{page}"),
        }))
    }
}

fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// A provider that refuses an image refuses every later request too, so none is risked.
fn image(name: String, media_type: &str, bytes: &[u8]) -> Answer {
    // The screenshot of a long page is a small PNG with a long side.
    let sides = bytes.get(16..24).filter(|_| media_type == "image/png").unwrap_or_default();
    let is_long = sides.as_chunks().0.iter().any(|&side| u32::from_be_bytes(side) > LONGEST_SIDE);
    if is_long || bytes.len() > LARGEST_IMAGE {
        return Err(ToolError::LargeImage(name));
    }
    Ok(Output {
        text: format!("[{name}: {media_type}, {} bytes]", bytes.len()),
        images: vec![Image { media_type: media_type.into(), data: BASE64_STANDARD.encode(bytes) }],
        exit_code: None,
    })
}

/// An image that came in base64.
pub fn encoded_image(data: &str) -> Answer {
    let (name, bytes) = ("The image".to_owned(), BASE64_STANDARD.decode(data).unwrap_or_default());
    match image_type(&bytes) {
        Some(media_type) => image(name, media_type, &bytes),
        None => Err(ToolError::Binary { path: name, bytes: bytes.len() }),
    }
}

pub fn existing(workspace: &Workspace, path: &str) -> Result<Vec<u8>, ToolError> {
    workspace.read(&workspace.for_reading(path)?)?.ok_or_else(|| ToolError::Missing(path.into()))
}

/// Create a file, with its directories, or replace all of one.
#[derive(Deserialize, JsonSchema)]
pub struct Write {
    pub path: String,
    pub content: String,
}

impl Builtin for Write {
    const NAME: &'static str = "write";
    const EFFECT: Effect = Effect::Edits;

    async fn run(self, context: &Context<'_>) -> Answer {
        context.with_files(move |workspace| self.write(workspace)).await
    }
}

impl Write {
    fn write(self, workspace: &Workspace) -> Answer {
        let Self { path, content } = self;
        let place = workspace.for_writing(&path)?;
        let old = workspace.read(&place).ok().flatten().map(|bytes| Document::decode(&bytes));
        let old = old.filter(|old| !old.is_binary()).unwrap_or_default();
        let bytes = old.revised(&path, &content, &workspace.secrets)?;
        workspace.write(&place, &bytes)?;
        Ok(format!("Wrote {} bytes to {path}.", bytes.len()).into())
    }
}

/// Replace a passage of a file.
#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    path: String,
    /// The exact text, which must occur once.
    old_string: String,
    new_string: String,
    /// Replace it however often it occurs.
    #[serde(default)]
    replace_all: bool,
}

impl Builtin for Edit {
    const NAME: &'static str = "edit";
    const EFFECT: Effect = Effect::Edits;

    /// OpenAI's models are trained on patches.
    fn is_offered(config: &Config) -> bool {
        config.target.provider != "openai"
    }

    async fn run(self, context: &Context<'_>) -> Answer {
        context.with_files(move |workspace| self.edit(workspace)).await
    }
}

impl Edit {
    fn edit(self, workspace: &Workspace) -> Answer {
        let Self { path, old_string, new_string, replace_all } = self;
        let place = workspace.for_writing(&path)?;
        let document = match workspace.read(&place)? {
            Some(bytes) => Document::decode(&bytes),
            None if old_string.is_empty() => Document::default(),
            None => return Err(ToolError::Missing(path)),
        };
        let (text, old) = (&document.text, old_string.replace("\r\n", "\n"));
        let count = text.matches(&old).count();
        if old.is_empty() && !text.is_empty() {
            return Err(ToolError::Exists(path));
        } else if count == 0 {
            let nearest = nearest(text, &old, &workspace.secrets);
            return Err(ToolError::NoMatch { path, nearest });
        } else if !replace_all && text.find(&old) != text.rfind(&old) {
            // Two that overlap are counted as one.
            return Err(ToolError::ManyMatches { path, count: count.max(2) });
        }
        let bytes =
            document.revised(&path, &text.replace(&old, &new_string), &workspace.secrets)?;
        workspace.write(&place, &bytes)?;
        Ok(Output::from(match count {
            1 => format!("Edited {path}."),
            _ => format!("Edited {path} in {count} places."),
        }))
    }
}
