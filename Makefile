.PHONY: build test test-go test-python lint cross wheel

PYTHON ?= python3
VENV ?= .venv
export CGO_ENABLED := 0

build:
	go build -o bin/ ./cmd/polycover

test: test-go test-python

test-go:
	go test ./...
	go test -tags purego ./internal/kernel ./internal/table

# The tests use the package where it stands, so its binary is brought up to date first.
test-python: $(VENV)/ready
	go build -o python/polycover/bin/ ./cmd/polycover
	$(VENV)/bin/python -m pytest -q

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --no-compile --editable '.[test]' ruff==0.17.8 mypy==2.5.0
	touch $@

# Needs golangci-lint on the PATH; .ci/run installs it.
lint: $(VENV)/ready
	golangci-lint run
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

cross:
	for target in $(TARGETS); do \
		GOOS=$${target%/*} GOARCH=$${target#*/} go build -o bin/$$target/ ./cmd/polycover || exit 1; \
	done

wheel: $(VENV)/ready
	$(VENV)/bin/python -m build --wheel
