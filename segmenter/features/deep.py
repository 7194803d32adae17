"""Learned features: DINOv2's description of each 14-pixel patch, pooled over superpixels.

Oquab et al., "DINOv2: learning robust visual features without supervision", 2023. This is the only
module that imports torch, and it does so only when features are asked for.
"""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..errors import UsageError
from ..progress import checkpoint
from ..threads import thread_count

MODEL = "facebook/dinov2-small"
_FILES = ("config.json", "model.safetensors")
_PATCHES = 44 * 29
"""About how many patches an image of any size is scaled to. The deep linkage was fitted at this."""
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255
_loading = threading.Lock()


def patch_features(rgb: np.ndarray, model: str | os.PathLike[str] | None = None) -> np.ndarray:
    """(rows, columns, 384) float32: a vector for each patch of an (H, W, 3) uint8 sRGB picture.

    `model` is a folder that holds a DINOv2 network. Without one, the small network is taken from
    the Hugging Face cache, and downloaded if it is not there. It stays loaded for the next call.
    """
    with _loading:
        network = _load(None if model is None else os.fspath(model))
    import torch

    height, width, _ = rgb.shape
    rows = min(max(round(math.sqrt(_PATCHES * height / width)), 1), _PATCHES)
    columns = min(max(round(math.sqrt(_PATCHES * width / height)), 1), _PATCHES)
    side = network.config.patch_size
    resized = Image.fromarray(rgb).resize(
        (columns * side, rows * side), Image.Resampling.BICUBIC, reducing_gap=3
    )
    pixels = torch.from_numpy((np.asarray(resized, np.float32) - _MEAN) / _SPREAD)
    torch.set_num_threads(thread_count())
    with torch.inference_mode():
        tokens = network(pixels.permute(2, 0, 1)[None].to(network.device)).last_hidden_state
    return tokens[0, -rows * columns :].reshape(rows, columns, -1).cpu().numpy()


def pool_patches(patches: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(n, features) float32: the mean patch vector under each label of an (h, w) label image."""
    from scipy.sparse import csr_array

    rows, columns, _ = patches.shape
    height, width = labels.shape
    under = (2 * np.arange(height)[:, None] + 1) * rows // (2 * height) * columns
    under = under + (2 * np.arange(width) + 1) * columns // (2 * width)
    inside = labels >= 0
    overlaps = csr_array(
        (np.ones(np.count_nonzero(inside), np.float32), (labels[inside], under[inside])),
        shape=(labels.max() + 1, rows * columns),
    )
    return overlaps @ patches.reshape(rows * columns, -1) / overlaps.sum(axis=1)[:, None]


@lru_cache(maxsize=1)
def _load(folder: str | None) -> Any:
    checkpoint("loading the network")
    if folder is not None and not all((Path(folder) / name).is_file() for name in _FILES):
        raise UsageError(f"{folder}: a network's folder must hold {' and '.join(_FILES)}")
    try:
        import torch
        import transformers
    except ImportError as error:
        raise UsageError(
            "deep features need torch and transformers; install the extra: "
            'pip install ".[deep]" in the project\'s folder'
        ) from error

    folder = folder or _fetch()
    unusable = UsageError(f"{folder}: it holds no whole DINOv2 network; get {MODEL} again")
    try:
        with _quietly(transformers.logging):
            network, loading = transformers.AutoModel.from_pretrained(
                folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
    except Exception as error:  # JSON, safetensors and transformers each have their own kinds
        raise unusable from error
    if loading["missing_keys"] or not network.config.model_type.startswith("dinov2"):
        raise unusable
    for layer in network.encoder.layer:
        layer.register_forward_hook(lambda *_: checkpoint())
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    return network.to(device, torch.float32).eval()


def _fetch() -> str:
    """The folder of the hub's network. The hub is asked only for what the cache lacks."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    paths = [try_to_load_from_cache(MODEL, name) for name in _FILES]
    if not all(isinstance(path, str) for path in paths):
        try:
            paths = [hf_hub_download(MODEL, name) for name in _FILES]
        except Exception as error:  # the hub's client passes on those of its transports
            raise UsageError(
                f"cannot download {MODEL} from the Hugging Face hub; "
                "go online once, or name a folder that holds a copy with --deep-model"
            ) from error
    return str(Path(str(paths[0])).parent)


@contextmanager
def _quietly(logging: Any) -> Iterator[None]:
    """Hold back the bar and the report that transformers prints for every load."""
    level, had_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(logging.CRITICAL)
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bar:
            logging.enable_progress_bar()
