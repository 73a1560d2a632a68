"""Every workflow's baseline, and the file that holds them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Self

from esd_otel.checks.baseline import Baseline


class Baselines(dict[str, Baseline]):
    def to_json(self) -> str:
        return json.dumps({"version": 1, "workflows": {name: each.to_dict() for name, each in self.items()}})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls({name: Baseline.from_dict(each) for name, each in json.loads(text)["workflows"].items()})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_json(Path(path).read_text(encoding="utf-8-sig"))

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.to_json(), encoding="utf-8")
