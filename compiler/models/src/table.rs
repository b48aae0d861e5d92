//! Reads the compiled-in `catalog.tsv`. Any test of this crate fails on a malformed row.

use std::str::FromStr;

use crate::{LongPrompt, Model, Prices};

pub(crate) fn models() -> Vec<Model> {
    let lines = include_str!("../catalog.tsv").lines().filter(|line| !line.starts_with('#'));
    lines.skip(1).map(model).collect()
}

fn model(row: &str) -> Model {
    let mut cells = row.split('\t');
    let [provider, id, aliases, input, output, cache_read, cache_write] =
        std::array::from_fn(|_| cells.next().unwrap_or_default());
    let [window, deprecated, as_of, family, rank, maturity] =
        std::array::from_fn(|_| cells.next().unwrap_or_default());
    let [input_limit, output_limit, images, long_prompt, long_input, long_output] =
        std::array::from_fn(|_| cells.next().unwrap_or_default());
    let long_prompt = cell(long_prompt).zip(cell(long_input).zip(cell(long_output)));
    Model {
        provider: provider.into(),
        id: id.into(),
        aliases: aliases.split_terminator(',').map(Into::into).collect(),
        prices: cell(input).zip(cell(output)).map(|(input, output)| Prices {
            input,
            output,
            cache_read: cell(cache_read),
            cache_write: cell(cache_write),
            long_prompt: long_prompt.map(|(above, (input, output))| LongPrompt {
                above,
                input,
                output,
            }),
        }),
        context_window: cell(window),
        input_limit: cell(input_limit),
        output_limit: cell(output_limit),
        takes_images: cell(images).unwrap_or(false),
        deprecated: cell(deprecated).unwrap_or(false),
        as_of: cell(as_of),
        family: cell(family),
        rank: cell(rank).unwrap_or(0),
        preview: maturity == "preview",
    }
}

fn cell<T: FromStr>(text: &str) -> Option<T> {
    let parse = || text.parse().unwrap_or_else(|_| panic!("catalog.tsv has a bad cell: {text}"));
    (!text.is_empty()).then(parse)
}
