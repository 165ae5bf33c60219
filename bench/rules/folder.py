"""What the generators of rules share: their arguments, their rules' order, and their folder."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TypeVar

Rule = TypeVar("Rule")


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


def draw_rules(
    templates: Sequence[Callable[[Random], Rule]], options: Arguments
) -> dict[str, Rule]:
    """The templates in turn, so that a smaller set is the start of a larger one."""
    rng, rules = Random(f"rules {options.seed}"), {}
    for number in range(options.rules):
        make = templates[number % len(templates)]
        rules[f"{make.__name__.replace('_', '-')}-{number}"] = make(rng)
    return rules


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
