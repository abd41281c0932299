PYTHON ?= python3
NAME ?= speech
BIN := .venv/bin
MANAGE := $(BIN)/python manage.py
# Beside a CPU build of torch, torchaudio's CUDA libraries fail to load. Nothing here needs them.
MEND_TORCHAUDIO = $1/bin/python -c 'import torchaudio' 2>/dev/null || rm -f $1/lib/*/site-packages/torchaudio/lib/*.so

.PHONY: run test test-js lint benchmark translations lock

run: .venv/.installed
	@exec $(MANAGE) serve --prepare

test: lint test-js
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

ifeq ($(shell command -v npm),)
test-js:
	@echo "SKIPPED: the page's linter, type check and unit tests need Node.js 20 and npm."
else
test-js: node_modules/.package-lock.json
	npm run --silent lint
	npm run --silent test
endif

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

benchmark: .venv/.installed-dev
	$(BIN)/python -m benchmarks.$(NAME) $(ARGS)

# RealtimeSTT without its microphone and wake-word packages, for `make benchmark NAME=peer`.
.venv-peer:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet -c requirements.txt torch faster-whisper scipy halo colorama \
	  webrtcvad-wheels websockets websocket-client soundfile
	$@/bin/pip install --quiet --no-deps RealtimeSTT==1.1.2 silero-vad torchaudio==2.11.1
	@$(call MEND_TORCHAUDIO,$@)

translations: .venv/.installed
	cd commcoach && for domain in django djangojs; do \
	  ../$(BIN)/python ../manage.py makemessages -l de -d $$domain --no-location --no-obsolete; done
	cd commcoach && ../$(BIN)/python ../manage.py compilemessages

# Pins what pyproject.toml asks for. A local label such as +cpu would not install elsewhere.
lock: .venv/.installed-dev
	$(BIN)/pip-compile $(LOCK) -o requirements.txt
	$(TIDY) requirements.txt
	$(BIN)/pip-compile $(LOCK) --extra dev -c requirements.txt -o requirements-dev.txt
	$(TIDY) requirements-dev.txt
	rm requirements*.old
TIDY := sed -i.old -E 's/\+[a-z0-9.]+$$//; /^(\#|$$)/d'
LOCK := --quiet --no-header --no-annotate --strip-extras --allow-unsafe --no-emit-options pyproject.toml

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' || { \
	  echo "CommCoach needs Python 3.11 to 3.13, and $(PYTHON) is $$($(PYTHON) -V 2>&1)."; \
	  echo "Name another: make run PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: requirements.txt | $(BIN)/pip
	@echo "The first run downloads about 0.5 GB of packages (3 GB on Linux, where PyTorch brings"
	@echo "CUDA) and 2.1 GB of models; 1.3 GB more with a GPU. Later runs need no network."
	$(BIN)/pip install --quiet -r requirements.txt
	@if nvidia-smi >/dev/null 2>&1; then $(BIN)/pip install 'nvidia-cublas-cu12>=12.4,<13'; fi
	@touch $@

.venv/.installed-dev: requirements-dev.txt .venv/.installed
	$(BIN)/pip install --quiet -r requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps omnivoice==0.2.1 torchaudio==2.11.1
	$(BIN)/pip install --quiet "audioop-lts; python_version >= '3.13'"
	@$(call MEND_TORCHAUDIO,.venv)
	@touch $@
