.PHONY: build test lint

build:
	go build -o bin/ ./cmd/polycover

test:
	go test ./...
	go test -tags purego ./internal/kernel

# Needs golangci-lint, ruff and mypy on the PATH; .ci/run installs them.
lint:
	golangci-lint run
	ruff check .
	ruff format --check .
	mypy
