"""What the generators of rules share: their arguments, and the folder that they write."""

from __future__ import annotations

import argparse
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Arguments:
    rules: int
    messages: int
    seed: int
    out: Path

    @staticmethod
    def parse(description: str | None) -> Arguments:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--rules", type=int, default=30, metavar="N")
        parser.add_argument("--messages", type=int, default=1000, metavar="N")
        parser.add_argument("--seed", type=int, default=1)
        parser.add_argument("--out", type=Path, required=True, metavar="DIR")
        return Arguments(**vars(parser.parse_args()))


def listed(texts: Sequence[str]) -> str:
    return "(" + ", ".join(f"'{text}'" for text in texts) + ")"


def write_lines(path: Path, records: Sequence[object]) -> None:
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    path.write_text("".join(lines), encoding="utf-8")


def write_folder(
    out: Path, config: str, selectors: Mapping[str, str], envelopes: Sequence[object], matches: int
) -> None:
    """Also prints the matches that one pass must find."""
    out.mkdir(parents=True, exist_ok=True)
    (out / "trommel.toml").write_text(config)
    write_lines(
        out / "subscriptions.jsonl",
        [{"id": name, "selector": selector} for name, selector in selectors.items()],
    )
    write_lines(out / "messages.jsonl", envelopes)
    print(json.dumps({"rules": len(selectors), "messages": len(envelopes), "matches": matches}))
