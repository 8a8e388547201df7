#!/usr/bin/env bash
# Tries `legato proxy` with the real things that are too large for the tests: llama.cpp, nginx and the JavaScript SDKs.
# Usage: run.sh TRACES, a folder with the hosted providers' recordings. It needs micromamba, and installs into build.
set -euo pipefail
traces=$(realpath "$1")
cd "$(dirname "$0")/../.."
tools=$PWD/build/proxy-trial
export PATH=$tools/conda/bin:$tools/conda/sbin:$PATH

[ -d "$tools/conda" ] || micromamba create --quiet --yes --prefix "$tools/conda" --override-channels -c conda-forge \
  'llama.cpp=*=cpu*' nginx 'nodejs>=22' >/dev/null
if [ ! -f "$tools/model.gguf" ]; then
  .venv/bin/python -m venv "$tools/converter"
  "$tools/converter/bin/pip" install --quiet gguf huggingface_hub ml_dtypes safetensors
  "$tools/converter/bin/python" scripts/proxy_trial/small_model.py "$tools/model.gguf"
fi
cp scripts/proxy_trial/{ask.js,package.json} "$tools"
npm install --prefix "$tools" --silent --no-package-lock --no-audit --no-fund
exec .venv/bin/python -m scripts.proxy_trial.trial "$tools" "$traces"
