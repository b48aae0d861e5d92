#!/usr/bin/env python3
"""Compares catalog.tsv with LiteLLM's table of models, and brings it up to date.

    pip install --no-deps --target /tmp/litellm litellm
    compare.py /tmp/litellm/litellm/model_prices_and_context_window_backup.json

It prints what differs and which models are missing. `--write` takes over limits, image support,
long-prompt prices and retirements. A price that differs is left for you to check with the vendor,
because LiteLLM also lists passing discounts. `--add PROVIDER/MODEL` writes a new row.
"""

import argparse
import datetime
import json
import re
from pathlib import Path
from typing import Any

Row = dict[str, str]
Entry = dict[str, Any]

CATALOG = Path(__file__).with_name("catalog.tsv")
TODAY = datetime.datetime.now(datetime.UTC).date().isoformat()
THEIR_PROVIDERS = {"grok": "xai", "cohere": "cohere_chat", "qwen": "dashscope"}
PRICES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}
# LiteLLM gives these models a limit of 8,192, which would cut their thinking short.
DOUBTFUL_OUTPUT_LIMITS = ("MiniMax-M2",)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--add", nargs="+", default=[], metavar="PROVIDER/MODEL")
    args = parser.parse_args()
    table = json.loads(args.table.read_text(encoding="utf-8"))

    lines = CATALOG.read_text(encoding="utf-8").splitlines()
    comments = [line for line in lines if line.startswith("#")]
    columns, *cells = (line.split("\t") for line in lines if not line.startswith("#"))
    rows = [dict(zip(columns, row, strict=True)) for row in cells]
    for name in args.add:
        provider, _, model = name.partition("/")
        entry = models_of(table, provider).get(model)
        if entry is None:
            parser.error(f"LiteLLM does not list {name}")
        rows.append(dict.fromkeys(columns, "") | {"provider": provider, "model": model, "deprecated": "false"})
        rows[-1] |= prices(entry) | {"as_of": TODAY}

    for provider in sorted({row["provider"] for row in rows}):
        compare([row for row in rows if row["provider"] == provider], models_of(table, provider))
    if args.write or args.add:
        rows.sort(key=lambda row: (row["provider"], row["model"]))
        body = ["\t".join(columns)] + ["\t".join(row[column] for column in columns) for row in rows]
        CATALOG.write_text("\n".join(comments + body) + "\n", encoding="utf-8")


def models_of(table: dict[str, Entry], provider: str) -> dict[str, Entry]:
    return {
        name.rpartition("/")[2]: entry
        for name, entry in table.items()
        if entry.get("litellm_provider") == THEIR_PROVIDERS.get(provider, provider)
        and entry.get("mode") in ("chat", "responses")
    }


def compare(rows: list[Row], theirs: dict[str, Entry]) -> None:
    """Reports on one provider's rows, and changes them to what `--write` stores."""
    listed = set()
    for row in rows:
        names = [row["model"], *row["aliases"].split(",")]
        listed.update(names)
        label = f"{row['provider']}/{row['model']}"
        entry = next((theirs[name] for name in names if name in theirs), None)
        if entry is None:
            if row["deprecated"] == "false":
                print(f"unlisted  {label}")
            continue
        for column, price in prices(entry).items():
            if price and price != row[column]:
                print(f"price     {label}: {column} is {row[column] or 'blank'} here and {price} there")
        for column, value in facts(row, entry).items():
            if value != row[column]:
                print(f"change    {label}: {column} from {row[column] or 'blank'} to {value or 'blank'}")
                row[column] = value
    for name, entry in theirs.items():
        is_dated_copy = re.sub(r"-\d{4}-?\d\d-?\d\d$", "", name) in listed
        if not is_dated_copy and entry.get("supports_function_calling") and "deprecation_date" not in entry:
            print(f"missing   {rows[0]['provider']}/{name}")


def facts(row: Row, entry: Entry) -> Row:
    most_input, most_output = entry.get("max_input_tokens"), entry.get("max_output_tokens")
    window = row["context_window"] or str(most_input or "")
    is_doubtful = row["model"].startswith(DOUBTFUL_OUTPUT_LIMITS)
    found = {
        "context_window": window,
        "input_limit": str(most_input) if most_input and most_input < int(window) else "",
        "output_limit": "" if is_doubtful else str(most_output or ""),
        "images": "true" if entry.get("supports_vision") else "",
    }
    if entry.get("deprecation_date", TODAY) < TODAY:
        found["deprecated"] = "true"
    return found | long_prompt(row, entry)


def long_prompt(row: Row, entry: Entry) -> Row:
    """Of several tiers, the dearest prices from the first threshold on, so that no bill is too low."""
    tiers = [(tier["range"][0], prices(tier)) for tier in entry.get("tiered_pricing", [])[1:]]
    for key in entry:
        if above := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key):
            tiers.append((int(above[2]) * 1000, prices(entry, above[1])))
    if not tiers or not row["input"]:
        return {}
    tiers.sort(key=lambda tier: tier[0])
    # As factors, which still hold where the base prices differ or dip.toml changes them.
    base, dearest = prices(entry), tiers[-1][1]
    factors = {f"long_{side}": f"{float(dearest[side]) / float(base[side]):.4g}" for side in ("input", "output")}
    return {"long_prompt": str(int(tiers[0][0]))} | factors


def prices(entry: Entry, suffix: str = "") -> Row:
    base = entry.get("tiered_pricing", [entry])[0]
    per_token = {column: base.get(key + suffix) for column, key in PRICES.items()}
    # LiteLLM writes 0 for a price that it does not know.
    return {column: f"{price * 1e6:g}" if price else "" for column, price in per_token.items()}


if __name__ == "__main__":
    main()
