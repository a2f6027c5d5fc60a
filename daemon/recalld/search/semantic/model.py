"""Fetches and runs a sentence model. Only this module imports the extra's libraries."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.int8]

MAX_TOKENS = 256
# A bare name is looked for here, where the sentence-transformers models are published as ONNX.
DEFAULT_OWNER = "Xenova"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = ("tokenizer.json",)
_MULTILINGUAL_VOCABULARY = 60_000


class Model:
    """Safe to share between threads."""

    def __init__(self, name: str, downloads: Path) -> None:
        """`name` is a folder, or a Hugging Face model that is downloaded unless it is here."""
        import onnxruntime  # type: ignore[import-untyped]
        import tokenizers

        tokenizer_file, weights = (_find(name, each, downloads) for each in (_TOKENIZER, _WEIGHTS))
        with open(weights, "rb") as file:
            self.identity = f"{hashlib.file_digest(file, 'sha256').hexdigest()}/{MAX_TOKENS}"
        tokenizer = tokenizers.Tokenizer.from_file(tokenizer_file)
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._is_multilingual = self._tokenizer.get_vocab_size() > _MULTILINGUAL_VOCABULARY

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # It then runs on the caller's thread, and so at the caller's priority.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.size = len(self.embed("size"))

    def embed(self, text: str) -> Vector:
        """One text at a time: in a batch, a quantised model's answer depends on the other texts."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        inputs = {name: known.get(name, np.zeros_like(ids)) for name in self._inputs}
        output = self._session.run(None, inputs)[0][0]
        pooled = output.mean(axis=0) if output.ndim == 2 else output
        vector: Vector = np.round(127 * pooled / np.abs(pooled).max()).astype(np.int8)
        return vector

    def understands(self, text: str) -> bool:
        """To an English model, all text in another script means much the same."""
        return self._is_multilingual or 5 * sum(c > "\u024f" and c.isalpha() for c in text) < len(
            text
        )


def _find(name: str, choices: tuple[str, ...], downloads: Path) -> str:
    folder = Path(name).expanduser()
    if folder.is_absolute():
        paths = (str(folder / choice) for choice in choices)
        if path := next(filter(os.path.isfile, paths), None):
            return path
        raise FileNotFoundError(f"{folder} has no {' or '.join(choices)}")

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    repository = name if "/" in name else f"{DEFAULT_OWNER}/{name}"
    for choice in choices:  # once it is here, the network is left alone
        if isinstance(cached := try_to_load_from_cache(repository, choice, downloads), str):
            return cached
    for choice in choices:
        with suppress(RemoteEntryNotFoundError):
            return hf_hub_download(repository, choice, cache_dir=downloads)
    raise FileNotFoundError(f"{repository} has no {' or '.join(choices)}")
