"""`python cli.py ...` is `segmenter ...`."""

from segmenter.cli import launch

if __name__ == "__main__":
    launch()
