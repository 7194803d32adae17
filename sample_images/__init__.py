"""The sample images, installed as `segmenter_samples`. README.md beside them has the credits."""

from pathlib import Path


def sample_paths() -> dict[str, Path]:
    """Each sample image by name."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.png"))}
