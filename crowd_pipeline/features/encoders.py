"""Pretrained encoders, by hub name or folder. They need the `embeddings` extra."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crowd_pipeline.arrays import Floats
from crowd_pipeline.errors import CrowdPipelineError, InputError

if TYPE_CHECKING:
    from PIL.Image import Image

DEFAULT_IMAGE_ENCODERS = ("microsoft/resnet-50", "facebook/dinov2-small")
"""One trained with labels and one without: they err differently, so together they beat either."""

MAX_TOKENS = 512

# Raised whenever a change here or in `images.decode` changes the vectors, so that cached ones are not used.
_VERSION = 1


class Encoder:
    """A model that is loaded only when something is not in the cache."""

    def __init__(self, setting: str, name: str, column: str) -> None:
        if find_spec("transformers") is None:
            without = f"set ignore_columns={column}" if setting == "image_encoder" else f"unset {setting}"
            raise CrowdPipelineError(
                f"Encoding the column {column!r} needs the `embeddings` extra, which is not installed. "
                f'Run `pip install ".[embeddings]"` in crowd-pipeline\'s folder, or {without}.'
            )
        folder = Path(name).expanduser()
        self._setting = setting
        self._folder = folder if folder.is_dir() else None
        self._name = str(self._folder or name)

    @cached_property
    def digest(self) -> str:
        """Changes when the weights do: a folder's content, or a hub model's commit."""
        identity = hashlib.sha256(f"{_VERSION} {self._setting}".encode())
        if self._folder:
            for path in sorted(filter(Path.is_file, self._folder.iterdir())):
                with path.open("rb") as file:
                    identity.update(hashlib.file_digest(file, "sha256").digest())
        else:
            from huggingface_hub import hf_hub_download

            with self._loading():
                commit = Path(hf_hub_download(self._name, "config.json")).parent.name
            identity.update(f"{self._name}@{commit}".encode())
        return identity.hexdigest()[:32]

    def texts(self, texts: Sequence[str]) -> Floats:
        """The mean of each text's token vectors, or the first token's where the model was trained so."""
        limit = min(self._tokenizer.model_max_length, MAX_TOKENS)
        limit = min(limit, getattr(self._model.config, "max_position_embeddings", limit))
        inputs = self._tokenizer(texts, padding=True, truncation=True, max_length=limit, return_tensors="pt")
        model = self._model.get_encoder() if self._model.config.is_encoder_decoder else self._model
        tokens = self._run(getattr(model, "text_model", model), inputs).last_hidden_state.float()
        mask = inputs["attention_mask"].to(tokens).unsqueeze(-1)
        return _unit(tokens[:, 0] if self._pools_first_token else (tokens * mask).sum(1))

    def images(self, images: Sequence["Image"]) -> Floats:
        """The model's own summary of each image."""
        # An encoder scales the short side up and crops the rest, so a strip is squeezed rather than lost.
        sizes = [[max(min(side, 2 * min(image.size)), 16) for side in image.size] for image in images]
        squeezed = [
            image.resize((width, height)) for image, (width, height) in zip(images, sizes, strict=True)
        ]
        inputs = self._processor(images=squeezed, return_tensors="pt")
        output = self._run(getattr(self._model, "vision_model", self._model), inputs)
        if output.get("pooler_output") is not None:
            return _unit(output.pooler_output.flatten(1))
        states = output.last_hidden_state
        return _unit(states[:, 0] if states.ndim == 3 else states.mean((2, 3)))

    def _run(self, model: Any, inputs: Any) -> Any:
        import torch

        # Where the processor has bfloat16 it is three times as fast, and the vectors barely move.
        device = self._model.device
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = hasattr(torch.cpu, "get_capabilities") and bool(
                torch.cpu.get_capabilities().get("avx512_bf16")
            )
        with torch.inference_mode(), torch.autocast(device.type, torch.bfloat16, enabled=native):
            return model(**inputs.to(device))

    @cached_property
    def _model(self) -> Any:
        import torch
        from transformers import AutoModel

        with self._loading():
            model, report = AutoModel.from_pretrained(
                self._name, output_loading_info=True, trust_remote_code=False
            )
        # A classifier's checkpoint has no pooling layer, and transformers fills one with random weights.
        if any(key.startswith("pooler.") for key in report["missing_keys"]):
            model.pooler = None
        return model.to("cuda" if torch.cuda.is_available() else "cpu", torch.float32).eval()

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with self._loading():
            tokenizer = AutoTokenizer.from_pretrained(self._name, trust_remote_code=False)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return tokenizer

    @cached_property
    def _processor(self) -> Any:
        from transformers import AutoImageProcessor

        with self._loading():
            return AutoImageProcessor.from_pretrained(self._name, trust_remote_code=False)

    @cached_property
    def _pools_first_token(self) -> bool:
        from transformers.utils.hub import cached_file

        try:
            path = cached_file(self._name, "1_Pooling/config.json")
        except OSError:
            return False
        return bool(path and json.loads(Path(path).read_bytes()).get("pooling_mode_cls_token"))

    @contextmanager
    def _loading(self) -> Iterator[None]:
        """Keep transformers' bars and reports out of the output, and name the setting if loading fails."""
        logging = import_module("transformers.utils.logging")
        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        except Exception as error:  # The hub, its HTTP client and each file format have their own errors.
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise InputError(
                f"The {self._setting} {self._name!r} cannot be loaded ({cause}). Set {self._setting} to a "
                "model's name on the Hugging Face Hub, or to a folder that `save_pretrained` wrote."
            ) from error
        finally:
            logging.set_verbosity(verbosity)
            if bars:
                logging.enable_progress_bar()


def _unit(vectors: Any) -> Floats:
    vectors = vectors.float().cpu()
    unit: Floats = (vectors / vectors.norm(dim=1, keepdim=True).clamp(min=1e-12)).numpy()
    return unit
