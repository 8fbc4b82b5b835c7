"""A trained text model that runs on our `Encoder`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from encoder_lib import messages
from encoder_lib.devices import choose_device
from encoder_lib.extras import require
from encoder_lib.pretrained import bert, checkpoint
from encoder_lib.pretrained.hub import CONFIG, TEXT_MODEL, TOKENIZER, WEIGHTS, Source, fetch

Texts = str | Sequence[str]

#: Longer text is refused before it is tokenised.
MAX_CHARACTERS = 100_000
#: The token that stands for what a vocabulary lacks.
UNKNOWN = ("[UNK]", "<unk>")


class TextEncoder(nn.Module):
    """A tokenizer (a `tokenizers.Tokenizer`), the checkpoint's `embeddings` and our `encoder`.

    `texts` is one string or a list of them. The weights are frozen and in eval mode.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.tokenizer = _read_tokenizer(folder / TOKENIZER)
        self.embeddings, self.encoder = bert.read_model(
            checkpoint.read_settings(folder / CONFIG), checkpoint.read_weights(folder / WEIGHTS)
        )
        self.eval().requires_grad_(False)

    def tokens(self, text: str) -> list[str]:
        """The tokens of `text`, with the model's own marks, such as [CLS] and [SEP]."""
        return [self.tokenizer.id_to_token(number) for number in self._encode(text).ids]

    def labels(self, text: str) -> list[str]:
        """The tokens as `text` spells them: for a figure, where raw bytes mean nothing."""
        labels = []
        for token, (start, end) in zip(self.tokens(text), self._encode(text).offsets, strict=True):
            # A lone ▁ marks a word's start, and shares the span of the word's first character.
            spelling = "" if token == "▁" else text[start:end].strip()
            if token in UNKNOWN:
                labels.append(f"{token} {spelling}")
            else:
                labels.append("##" * token.startswith("##") + spelling if spelling else token)
        return labels

    def ids(self, texts: Texts) -> tuple[Tensor, Tensor]:
        """`(ids, padding)`, each (batch, tokens)."""
        if isinstance(texts, str):
            texts = [texts]
        if not isinstance(texts, Sequence):
            raise TypeError(f"texts is of type {type(texts).__name__}; it must be a str or a list")
        if not texts:
            raise ValueError("texts is empty; it must hold at least one text")
        device = self.embeddings.words.device
        rows = [torch.tensor(self._encode(text).ids, device=device) for text in texts]
        ids = pad_sequence(rows, batch_first=True, padding_value=-1)
        return ids.masked_fill(ids < 0, self.embeddings.padding_id or 0), ids < 0

    def embed(self, texts: Texts) -> tuple[Tensor, Tensor]:
        """`(x, padding)`: the input of the first block. Positions are already in `x`."""
        ids, padding = self.ids(texts)
        return self.embeddings(ids), padding

    def forward(self, texts: Texts) -> Tensor:
        """The last block's output, (batch, tokens, d_model)."""
        x, padding = self.embed(texts)
        return self.encoder(x, padding=padding)

    def trace(self, texts: Texts) -> dict[str, Tensor]:
        """Every intermediate, named as in `Encoder.trace`."""
        x, padding = self.embed(texts)
        return self.encoder.trace(x, padding=padding)

    def attention(self, text: str) -> Tensor:
        """The weights, (layers, heads, tokens, tokens). A row is a query, and sums to 1."""
        trace = self.trace([text])
        return torch.cat([trace[f"layers.{i}.weights"] for i in range(len(self.encoder.layers))])

    def reference(self) -> nn.Module:
        """transformers' own model of the same files, on the CPU in float32."""
        with checkpoint.quiet_transformers() as transformers, torch.random.fork_rng(devices=[]):
            config = transformers.AutoConfig.for_model(
                **checkpoint.read_settings(self.folder / CONFIG)
            )
            return transformers.AutoModel.from_pretrained(
                self.folder,
                config=config,
                dtype=torch.float32,
                attn_implementation="eager",  # the one that returns its weights
                use_safetensors=True,
                trust_remote_code=False,
                local_files_only=True,
            )

    def _encode(self, text: str) -> Any:
        check_text(text)
        encoding = self.tokenizer.encode(text)
        if all(encoding.special_tokens_mask):
            raise ValueError(messages.text("pretrained.empty_text"))
        count, limit = len(encoding), self.embeddings.max_tokens
        if count > limit:
            raise ValueError(messages.text("pretrained.many_tokens", count=count, limit=limit))
        if max(encoding.ids) >= len(self.embeddings.words):
            token = self.tokenizer.id_to_token(max(encoding.ids))
            raise ValueError(messages.text("pretrained.no_embedding", token=token))
        return encoding


def load_text_encoder(
    name_or_folder: Source = TEXT_MODEL, *, device: str | torch.device = "cpu"
) -> TextEncoder:
    """Put a BERT, RoBERTa, XLM-RoBERTa or DistilBERT checkpoint into our `Encoder`.

    Raises `ModelUnavailable` if its files cannot be had, and `ValueError`, naming the cause, if
    our encoder would not reproduce it. Only safetensors are read, and no code of the model's runs.
    `device` may be "auto", for the accelerator if there is one.
    """
    device = choose_device(device)
    # Refuse a model before its weights are downloaded.
    bert.read_config(checkpoint.read_settings(fetch(name_or_folder, CONFIG) / CONFIG))
    return TextEncoder(fetch(name_or_folder, CONFIG, TOKENIZER, WEIGHTS)).to(device)


def check_text(text: object) -> None:
    """What can be said against `text` without a model."""
    if not isinstance(text, str):
        raise TypeError(f"a text is of type {type(text).__name__}; it must be a str")
    if len(text) > MAX_CHARACTERS:
        raise ValueError(
            messages.text("pretrained.many_characters", count=len(text), limit=MAX_CHARACTERS)
        )
    if not text.strip():
        raise ValueError(messages.text("pretrained.empty_text"))
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(messages.text("pretrained.not_unicode")) from error


def _read_tokenizer(path: Path) -> Any:
    tokenizers = require("tokenizers", "models")
    try:
        tokenizer = tokenizers.Tokenizer.from_str(path.read_text(encoding="utf-8-sig"))
    except Exception as error:  # tokenizers raises the bare class
        raise checkpoint.damaged(path, error) from error
    # MiniLM's file asks for both, which would cut a long text without a word.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
