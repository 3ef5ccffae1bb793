"""Text as feature rows: hashed n-grams, or a sentence encoder's embeddings."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import PositiveInt

import otdabench as ob
from otdabench.toolkit.caching import cached_array
from otdabench_plugins.datasets.extras import library

_HASHED_DIMENSIONS = 5000  # As many as the bag of words that papers use for the Amazon reviews.
_MAX_TOKENS = 256
_TEXTS_A_BATCH = 16
_RECIPE = "mean of tokens, unit length"
"""Part of the cache's key. Change it with any edit that changes the embeddings."""


class TextDataset(ob.Dataset):
    """A dataset whose rows are texts, or may be."""

    encoder: str = "hashed"
    """What turns text into features: `hashed` words and pairs of words, or a sentence encoder by
    its name on the Hugging Face hub or its folder's full path, which needs the `text` extra."""

    dimensions: PositiveInt | None = None
    """The number of hashed features, by default 5,000, or of an svmlight file's features."""

    def encoder_files(self) -> list[Path]:
        folder = Path(self.encoder).expanduser()
        return sorted(filter(Path.is_file, folder.glob("*"))) if folder.is_absolute() else []

    def encoded(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of unit length for each text. It depends on no other text."""
        texts = [unicodedata.normalize("NFC", " ".join(text.split())) for text in texts]
        if self.encoder == "hashed":
            return _hashed(texts, self.dimensions or _HASHED_DIMENSIONS)
        stamps = [(file.name, file.stat().st_mtime_ns) for file in self.encoder_files()]
        key = [_RECIPE, _MAX_TOKENS, self.encoder, stamps, texts]
        return cached_array(
            key,
            lambda: _embedded(
                texts, str(Path(self.encoder).expanduser()) if stamps else self.encoder
            ),
        )


def _hashed(texts: Sequence[str], dimensions: int) -> NDArray[np.float32]:
    """Signs let colliding n-grams cancel on average. The root keeps common words from ruling."""
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.preprocessing import normalize

    counts = HashingVectorizer(
        n_features=dimensions, ngram_range=(1, 2), token_pattern=r"\w+", norm=None
    ).transform(texts)
    counts.data = np.sign(counts.data) * np.sqrt(np.abs(counts.data))
    return np.asarray(normalize(counts).astype(np.float32).toarray())


@torch.no_grad()
def _embedded(texts: Sequence[str], name: str) -> NDArray[np.float32]:
    transformers = library("transformers", "text")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise ob.InputError(
            f"`encoder` must be `hashed`, a model on the Hugging Face hub or a folder's full path, "
            f"and {name!r} cannot be loaded: {error}"
        ) from error
    model = model.float().eval()
    longest = min(_MAX_TOKENS, tokenizer.model_max_length)
    # Each text is encoded once, so that repeats stay equal, and beside others of about its length.
    distinct = sorted(set(texts), key=lambda text: (len(text), text))
    rows: dict[str, NDArray[np.float32]] = {}
    for start in ob.track(range(0, len(distinct), _TEXTS_A_BATCH), "encoding text"):
        batch = distinct[start : start + _TEXTS_A_BATCH]
        tokens = tokenizer(
            batch, padding=True, truncation=True, max_length=longest, return_tensors="pt"
        )
        sums = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(dim=1)
        rows.update(zip(batch, torch.nn.functional.normalize(sums).numpy(), strict=True))
    return np.stack([rows[text] for text in texts])
