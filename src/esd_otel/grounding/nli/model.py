"""The entailment model: loaded once per process, and run on the CPU in batches."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from esd_otel.errors import InputError, require_extra
from esd_otel.text import encodable

_MAX_TOKENS = 512
_BATCH_SIZE = 8
_RETRY_LOAD_AFTER_SECONDS = 60
_MAX_CAUSE_CHARS = 300

# One check at a time: torch uses every core for each, and a tokenizer cannot be shared between threads.
_lock = threading.Lock()
_loaded: dict[str, _Model] = {}
_failed: dict[str, tuple[float, str]] = {}


class Inference(NamedTuple):
    """Probabilities. What they leave of 1 is that the premise does not say."""

    entailment: float
    contradiction: float


def infer(name: str, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
    """How each (premise, claim) stands. `InputError` if the model cannot be loaded."""
    with _lock:
        return _load(name).infer(pairs)


def _load(name: str) -> _Model:
    if name in _loaded:
        return _loaded[name]
    require_extra("nli")
    # Offline, the hub's client takes a long time to give up, and a batch would wait that long for every row.
    if name not in _failed or time.monotonic() >= _failed[name][0]:
        try:
            return _loaded.setdefault(name, _Model(name))
        # transformers, torch, the hub and safetensors each raise their own.
        except Exception as error:
            cause = " ".join(str(error).split())[:_MAX_CAUSE_CHARS].rstrip(".")
            _failed[name] = time.monotonic() + _RETRY_LOAD_AFTER_SECONDS, cause
    raise InputError(
        f"Cannot load the nli model {name}: {_failed[name][1]}. "
        "Set ESD_NLI_MODEL to an entailment model's Hugging Face name or local folder."
    )


class _Model:
    def __init__(self, name: str) -> None:
        from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

        name = str(Path(name).expanduser()) if name.startswith("~") else name
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        # Models put their labels in different orders, and some have no label for contradiction.
        labels = {label.lower(): position for position, label in config.id2label.items()}
        if "entailment" not in labels:
            raise ValueError(f"none of its labels ({', '.join(labels)}) is entailment")
        self._entailment, self._contradiction = labels["entailment"], labels.get("contradiction")
        self._tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        # Weights saved in half precision are many times slower on a CPU.
        self._network = AutoModelForSequenceClassification.from_pretrained(name, trust_remote_code=False).float().eval()

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        # Pairs of like length waste the least on padding.
        distinct = sorted(set(pairs), key=lambda pair: (len(pair[0]) + len(pair[1]), pair))
        found: dict[tuple[str, str], Inference] = {}
        for start in range(0, len(distinct), _BATCH_SIZE):
            batch = distinct[start : start + _BATCH_SIZE]
            found.update(zip(batch, self._infer_batch(batch), strict=True))
        return [found[pair] for pair in pairs]

    def _infer_batch(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        import torch

        premises, claims = ([*map(encodable, side)] for side in zip(*pairs, strict=True))
        limit = min(self._tokenizer.model_max_length, _MAX_TOKENS)
        tokens = self._tokenizer(premises, claims, padding=True, truncation=True, max_length=limit, return_tensors="pt")
        with torch.inference_mode():
            rows = self._network(**tokens).logits.softmax(dim=-1).tolist()
        return [
            Inference(row[self._entailment], 0.0 if self._contradiction is None else row[self._contradiction])
            for row in rows
        ]
