"""Which price a stored answer is counted at. The run keeps those of banc.toml, to give the same costs elsewhere."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from banc.calls.cost import Price
from banc.calls.models import current_price
from banc.calls.request import Contender
from banc.files import digest, write_whole
from banc.project import Project
from banc.runs.jsonl import locked

_FILE_NAME = "prices.json"


@dataclass(frozen=True)
class Prices:
    project: Project
    folder: Path
    as_measured: bool = False

    def of(self, contender: Contender) -> Price:
        """Gives the price of the measure's options, else banc.toml's, else the last that the run used. It may be {}."""
        if contender.is_price_given or (self.as_measured and contender.price):
            return contender.price
        last_used = self._stored().get(_key(contender), contender.price)
        return last_used if self.as_measured else current_price(self.project, replace(contender, price=last_used))

    def keep(self, contenders: Iterable[Contender]) -> None:
        with locked(self.folder, "prices"):
            before = self._stored()
            used = {_key(each): self.of(each) for each in contenders}
            after = before | {key: price for key, price in used.items() if price}
            if after != before:
                write_whole(self.folder / _FILE_NAME, json.dumps(after, indent=1) + "\n")

    def _stored(self) -> dict[str, Price]:
        try:
            return dict(json.loads((self.folder / _FILE_NAME).read_bytes()))
        except (OSError, ValueError, TypeError):  # the journals still hold the prices of each measure
            return {}


def _key(contender: Contender) -> str:
    return digest(contender.name, contender.entry, contender.address, contender.model)[:12]
