PYTHON ?= python3
# `make TORCH=cpu` takes that build of torch from PyTorch's own index: see docs/install.md.
TORCH :=
PORT := 8000
BIN := .venv/bin
RUN := $(BIN)/python -m
# One process to a core, each with one thread. A notebook's cells stay in one process.
PYTEST := OMP_NUM_THREADS=1 PYTHONPATH="$(CURDIR)/booktools/reuse/recorder" $(RUN) pytest \
	-c pyproject.toml -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder \
	-p tests.kernels.forking
INSTALLED := .venv/installed
# Or each kernel and child process compiles the library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: book test quick lint serve lab pdf picture bench mutants fuzz

# The book builds without its models and the browser's packages too, and says what it left out.
book: $(INSTALLED)
	$(RUN) encoder_lib.pretrained || true
	$(RUN) booktools.web || true
	$(RUN) booktools.build

# nbval runs the notebooks and worksheets that readers download, from outside the checkout. It looks
# at no picture, so its kernels are told to make none.
test: $(INSTALLED)
	$(MAKE) --jobs 2 lint book
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && \
	cp -R _build/html/notebooks _build/html/worksheets "$$folder" && \
	cp -R tests/ipython "$$folder" && IPYTHONDIR="$$folder/ipython" \
	$(PYTEST) --nbval-lax --nbval-current-env --nbval-cell-timeout 600 tests "$$folder"

quick: lint
	$(PYTEST) --ignore tests/book --ignore tests/browser

lint: $(INSTALLED)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) booktools.lint
	$(RUN) mypy

serve: book
	$(RUN) booktools.serve --port $(PORT)

lab: book
	$(RUN) booktools.lab

pdf: book
	$(RUN) booktools.pdf

picture: book
	$(RUN) booktools.picture

bench: $(INSTALLED)
	$(RUN) benchmarks

mutants: $(INSTALLED)
	$(RUN) booktools.mutants

fuzz: $(INSTALLED)
	$(RUN) booktools.fuzz

# pip would compile every file, on one core. Like pip, we pass over a file that does not compile.
$(INSTALLED): requirements.txt pyproject.toml
	@$(or $(wildcard $(BIN)/python),$(PYTHON)) -I booktools/preflight.py $(TORCH)
	test -e $(BIN)/python || $(PYTHON) -m venv .venv
ifdef TORCH
	$(RUN) pip install --no-deps $(shell grep ^torch== requirements.txt) \
		--index-url https://download.pytorch.org/whl/$(TORCH)
endif
	PIP_COMPILE=0 $(RUN) pip install -r requirements.txt
	$(RUN) compileall -qq -j 0 -x '/tests/|/transformers/models/' .venv/lib || true
	touch $@
