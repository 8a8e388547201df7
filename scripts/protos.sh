#!/usr/bin/env bash
# Lints the protos and regenerates the Python stubs. With --check, fails if the committed stubs differ.
set -euo pipefail
cd "$(dirname "$0")/.."

# Stubs demand a runtime at least as new as their generator, so this one is old and has an environment of its own.
tools=.venv-protos
if [ ! -x "$tools/bin/buf" ]; then
  "${PYTHON:-python3}" -m venv "$tools"
  "$tools/bin/pip" install --quiet grpcio-tools==1.66.2 mypy-protobuf==3.6.0 buf-bin==1.75.0
fi
export PATH="$PWD/$tools/bin:$PATH"

buf lint protos
buf format --diff --exit-code protos

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
python -m grpc_tools.protoc -I protos --python_out="$out" --mypy_out=quiet:"$out" protos/legato/v1/*.proto
python -m grpc_tools.protoc -I protos --grpc_python_out="$out" --mypy_grpc_out=quiet:"$out" protos/legato/v1/qoe_service.proto
touch "$out/legato/v1/__init__.py"

stubs=clients/python/legato/v1
if [ "${1:-}" = --check ]; then
  diff -r -x __pycache__ "$out/legato/v1" "$stubs" || { echo "The stubs are out of date: run 'make protos'." >&2; exit 1; }
else
  mkdir -p "$stubs"
  cp "$out"/legato/v1/* "$stubs"
fi
