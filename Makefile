PYTHON ?= python3
BIN := .venv/bin
QT_LIBRARIES := libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon0 \
	libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-util1 libxcb-image0 libxcb-keysyms1 \
	libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xkb1 fonts-dejavu-core

.PHONY: demo gui test docs qt-libraries clean

demo: .venv/installed
	rm -rf demo
	$(BIN)/segmenter segment sample_images -o demo/segmented
	$(BIN)/segmenter quantize sample_images -o demo/quantized
	$(BIN)/segmenter compress sample_images -o demo/compressed
	$(BIN)/segmenter compress sample_images/camera.png --mode blocks --block 2 --codes 200 -o demo/blocks.svq
	$(BIN)/segmenter decompress demo/compressed -o demo/restored
	@echo "The pictures are in demo/segmented, demo/quantized and demo/restored."

gui: .venv/installed qt-libraries
	$(BIN)/segmenter gui

test: .venv/installed-test qt-libraries
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

docs: .venv/installed  # rewrite the options tables from the declarations
	$(BIN)/python docs/options_tables.py

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install -q -e '.[$*]'
	touch $@ .venv/installed

qt-libraries:  # only where there is apt; a dry run tells whether any is missing
	@if command -v apt-get >/dev/null && \
		apt-get install --simulate --no-upgrade $(QT_LIBRARIES) 2>&1 | grep -qE '^(Inst|E:)'; then \
		echo "Installing the system libraries that Qt needs, through apt."; \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update -qq && \
		$$sudo apt-get install -qq --no-upgrade --no-install-recommends $(QT_LIBRARIES); \
	fi

clean:
	rm -rf .venv demo build dist *.egg-info
