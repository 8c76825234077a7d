PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
BUILD_FILES := pyproject.toml hatch_build.py

.PHONY: demo test pytest lint test-arm bench starter

demo: .venv/.device
	$(BIN)/phenostream demo

test: lint pytest

pytest: .venv/.development .venv-tflite/.tried
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	nice $(BIN)/mypy
	$(BIN)/lint-imports

test-arm: .venv/.development
	scripts/test_arm.sh

bench: .venv/.development .venv-peer/.installed
	$(BIN)/python benchmarks/speed.py --peer-python .venv-peer/bin/python --plot speed.png $(CLIPS)

starter: .venv/.development
	rm -rf build/starter
	$(BIN)/phenostream simulate --out build/starter/cohort --subjects 300 --seconds 20
	$(BIN)/phenostream train build/starter/cohort/manifest.csv --out build/starter/run --positive restless --config starter
	$(BIN)/phenostream export build/starter/run --out build/starter/bundle --float
	cp build/starter/bundle/* edge/phenostream/starter/

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.device: $(BUILD_FILES) | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.development: $(BUILD_FILES) constraints.txt | $(BIN)/python
	$(PIP) "pip>=25.1"
	$(PIP) --constraint constraints.txt --editable ".[train,tflite,cluster,lsl]" --group dev
	touch $@ .venv/.device

# The last tflite-runtime needs NumPy 1, and has wheels only for Linux and Python 3.11. Elsewhere its test is skipped.
.venv-tflite/.tried:
	$(PYTHON) -m venv .venv-tflite
	-.venv-tflite/bin/pip install --quiet --disable-pip-version-check tflite-runtime==2.14.0 "numpy<2"
	touch $@

# Later MediaPipe releases send usage metrics.
.venv-peer/.installed:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet --disable-pip-version-check mediapipe==0.10.21 librosa
	touch $@
