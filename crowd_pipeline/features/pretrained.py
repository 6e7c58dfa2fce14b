"""Pretrained encoders, by hub name or folder. They need the `embeddings` extra."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crowd_pipeline.arrays import Floats
from crowd_pipeline.errors import CrowdPipelineError, InputError
from crowd_pipeline.settings.device import DeviceSettings
from crowd_pipeline.settings.features import FeatureSettings

if TYPE_CHECKING:
    from PIL.Image import Image

DEFAULT_IMAGE_ENCODERS = ("microsoft/resnet-50", "facebook/dinov2-small")
"""One trained with labels and one without: they err differently, so together they beat either."""

REVISIONS = {
    "microsoft/resnet-50": "34c2154c194f829b11125337b98c8f5f9965ff19",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
"""The hub's commits of the default models, so that every machine has the same weights."""

MAX_TOKENS = 512

# Raised whenever a change here or in `images.decode` changes the vectors, so that cached ones are not used.
_VERSIONS = {"image_encoder": 1, "text_encoder": 2}
_LIBRARIES = {"image_encoder": "transformers", "text_encoder": "sentence_transformers"}
# Offline, the libraries would quietly take defaults for these, so the cache must know whether a model has
# them.
_MUST_BE_KNOWN = {
    "image_encoder": ["preprocessor_config.json"],
    "text_encoder": ["modules.json", "tokenizer.json"],
}


def encoder_digests(settings: FeatureSettings) -> list[str]:
    """A digest of each encoder that the settings give as a folder, whose name says nothing of its content."""
    folders = (_folder(name) for name in (settings.text_encoder, settings.image_encoder) if name)
    return [_folder_digest(folder) for folder in folders if folder]


def _folder(name: str) -> Path | None:
    folder = Path(name).expanduser()
    return folder if folder.is_dir() else None


def _folder_digest(folder: Path) -> str:
    """Subfolders hold the pooling, so they count. Hidden files and a trainer's checkpoints don't."""
    digest = hashlib.sha256()
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "checkpoint-")))
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(".")):
            if path.is_file():
                stat = path.stat()
                digest.update(os.fsencode(path.relative_to(folder).as_posix()))
                digest.update(_file_digest(path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return digest.hexdigest()


@lru_cache(maxsize=1024)
def _file_digest(path: Path, *state: int) -> bytes:
    """Weights are large, so a process reads them again only when the file's size or times have changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


class PretrainedModel:
    """A model that is loaded only when something is not in the cache."""

    def __init__(
        self, setting: str, name: str, column: str, device: DeviceSettings, digest: str = ""
    ) -> None:
        """With a `digest`, the model is refused unless it still has that one."""
        self._setting, self._column, self._device, self._expected = setting, column, device, digest
        self._folder = _folder(name)
        self._name = str(self._folder or name)

    @cached_property
    def digest(self) -> str:
        """Changes when the weights do: a folder's content, or a hub model's commit."""
        if find_spec(_LIBRARIES[self._setting]) is None:
            images = self._setting == "image_encoder"
            without = f"set ignore_columns={self._column}" if images else f"unset {self._setting}"
            raise CrowdPipelineError(
                f"Encoding the column {self._column!r} needs the `embeddings` extra, which is not installed. "
                f'Run `pip install ".[embeddings]"` in crowd-pipeline\'s folder, or {without}.'
            )
        identity = hashlib.sha256(f"{_VERSIONS[self._setting]} {self._setting}".encode())
        if self._folder:
            identity.update(_folder_digest(self._folder).encode())
        else:
            identity.update(f"{self._name}@{self._commit}".encode())
        digest = identity.hexdigest()[:32]
        if self._expected not in ("", digest):
            raise InputError(
                f"The {self._setting} {self._name!r} has changed since the features were fitted, so its "
                "vectors would not match. Restore it, or run again to fit a new model."
            )
        return digest

    def texts(self, texts: Sequence[str]) -> Floats:
        """Each text's vector, pooled as the model was trained to be."""
        model = self._text_model
        with self._running(model.device):
            vectors = model.encode(
                list(texts), batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False
            )
        return _unit(vectors)

    def images(self, images: Sequence["Image"]) -> Floats:
        """The model's own summary of each image."""
        # An encoder scales the short side up and crops the rest, so a strip is squeezed rather than lost.
        sizes = [[max(min(side, 2 * min(image.size)), 16) for side in image.size] for image in images]
        squeezed = [
            image.resize((width, height)) for image, (width, height) in zip(images, sizes, strict=True)
        ]
        inputs = self._processor(images=squeezed, return_tensors="pt")
        model = self._image_model
        with self._running(model.device):
            output = getattr(model, "vision_model", model)(**inputs.to(model.device))
        if output.get("pooler_output") is not None:
            return _unit(output.pooler_output.flatten(1))
        states = output.last_hidden_state
        return _unit(states[:, 0] if states.ndim == 3 else states.mean((2, 3)))

    @contextmanager
    def _running(self, device: Any) -> Iterator[None]:
        import torch

        # Where the processor has bfloat16 it is three times as fast, and the vectors barely move.
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = hasattr(torch.cpu, "get_capabilities") and bool(
                torch.cpu.get_capabilities().get("avx512_bf16")
            )
        with torch.inference_mode(), torch.autocast(device.type, torch.bfloat16, enabled=native):
            yield

    @cached_property
    def _commit(self) -> str:
        """A hub model's pinned commit, else the one in the cache, else its latest."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if self._name in REVISIONS:
            return REVISIONS[self._name]
        with self._loading():
            config = try_to_load_from_cache(self._name, "config.json")
            return Path(
                config if isinstance(config, str) else hf_hub_download(self._name, "config.json")
            ).parent.name

    def _load(self, loader: Callable[..., Any], **options: Any) -> Any:
        """From the cache where it can. Asking the hub first takes minutes where the network drops packets."""
        from huggingface_hub import try_to_load_from_cache

        commit = None if self._folder else self._commit
        load = partial(loader, self._name, revision=commit, trust_remote_code=False, **options)
        with self._loading():
            known = (
                try_to_load_from_cache(self._name, file, revision=commit)
                for file in _MUST_BE_KNOWN[self._setting]
            )
            if self._folder or None not in known:
                with suppress(Exception):  # A download was cut short, and the hub has the rest.
                    return load(local_files_only=True)
            return load()

    @cached_property
    def _image_model(self) -> Any:
        import torch
        from transformers import AutoModel

        model, report = self._load(AutoModel.from_pretrained, output_loading_info=True)
        # A classifier's checkpoint has no pooling layer, and transformers fills one with random weights.
        if any(key.startswith("pooler.") for key in report["missing_keys"]):
            model.pooler = None
        return model.to(self._device.torch_device(), torch.float32).eval()

    @cached_property
    def _text_model(self) -> Any:
        import torch
        from sentence_transformers import SentenceTransformer

        model = self._load(SentenceTransformer, device=str(self._device.torch_device()))
        with self._loading():
            model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
            model.tokenizer.pad_token = model.tokenizer.pad_token or model.tokenizer.eos_token
        return model.to(torch.float32)

    @cached_property
    def _processor(self) -> Any:
        from transformers import AutoImageProcessor

        return self._load(AutoImageProcessor.from_pretrained)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        """Keep transformers' bars and reports out of the output, and name the setting if loading fails."""
        logging = import_module("transformers.utils.logging")
        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        # For its telemetry, the hub's client makes a request even for a cached model, and waits 3 s offline.
        hub: Any = import_module("huggingface_hub.constants")
        was_quiet, hub.HF_HUB_DISABLE_TELEMETRY = hub.HF_HUB_DISABLE_TELEMETRY, True
        try:
            yield
        except Exception as error:  # The hub, its HTTP client and each file format have their own errors.
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise InputError(
                f"The {self._setting} {self._name!r} cannot be loaded ({cause}). Set {self._setting} to a "
                "model's name on the Hugging Face Hub, or to a folder that `save_pretrained` wrote."
            ) from error
        finally:
            hub.HF_HUB_DISABLE_TELEMETRY = was_quiet
            logging.set_verbosity(verbosity)
            if bars:
                logging.enable_progress_bar()


def _unit(vectors: Any) -> Floats:
    vectors = vectors.float().cpu()
    unit: Floats = (vectors / vectors.norm(dim=1, keepdim=True).clamp(min=1e-12)).numpy()
    return unit
