#!/usr/bin/env bash
# Installs Legato as users would, into clean environments outside the checkout, and runs the main job from each:
# the built wheel, at the newest and at the lowest declared versions, and the lone client and judge at their lowest. With
# --all, also a git URL and the client at the newest versions. It checks what is committed.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT
cd "$work"

install() {
  "${PYTHON:-python3}" -m venv "$1"
  "$1/bin/pip" install --quiet "${@:2}"
}

floors() {
  sed -n '/^dependencies/,/^]/p' "$1/pyproject.toml" | grep -o '[][a-z0-9-]*>=[0-9.]*' | sed 's/>=/==/'
}

serve() {
  [ -z "$server" ] || kill "$server"
  export NUMBA_CACHE_DIR=$work/$1/kernels
  "$1/bin/legato" serve --port 0 --sqlite-path "$1/store" >"$1/serve.log" &
  server=$!
  until target=$(grep -om1 '127.0.0.1:[0-9]*' "$1/serve.log"); do kill -0 "$server" && sleep 0.2 || exit 1; done
  "$1/bin/legato" predict --target "$target" --tokens-per-s 30 --tokens 300 --json | grep -q overall
  echo '{"arrivals_s": [1, 4], "chunks": ["Hello,", " world."]}' >"$1/trace.jsonl"
  "$1/bin/legato" score "$1/trace.jsonl" --jsonl | grep -q overall
  echo "$1: serves and scores"
}

pace() {
  "$1/bin/python" - "$target" "$1" <<'END'
import sys
import time

import grpc
import legato
from google import protobuf


def source():
    for word in ["Hello,", " paced", " world."]:
        time.sleep(0.2)
        yield word


with legato.Client(sys.argv[1]) as client, client.pace(source, backend="check") as paced:
    assert "".join(paced.chunks()) == "Hello, paced world."
    assert paced.result().scores.paced.overall > 1
print(f"{sys.argv[2]}: paces, on grpcio {grpc.__version__} and protobuf {protobuf.__version__}")
END
}

proxy() {
  "$1/bin/python" "$checkout/scripts/proxy_check.py" "$target"
  echo "$1: proxies"
}

git clone --quiet "$checkout" source
"$checkout/.venv/bin/python" -m build --outdir dist source >build.log 2>&1 || { cat build.log; exit 1; }
install wheel dist/*.whl
serve wheel
pace wheel
proxy wheel

mapfile -t lowest < <(floors source)
install oldest dist/*.whl "${lowest[@]}"
serve oldest
pace oldest
proxy oldest

mapfile -t lowest < <(floors source/clients/python)
install oldest-client ./source/clients/python "${lowest[@]}"
pace oldest-client

mapfile -t lowest < <(floors source/clients/python && floors source/judge)
oldest-client/bin/pip install --quiet ./source/judge "${lowest[@]}"
oldest-client/bin/python - <<'END'
from legato_judge import Judge

answers = ("The tower is 41 metres tall.", "Pablo painted it gold in 1923.", "Der Turm ist sehr hoch und weiß.")
true, invented, foreign = (Judge().judge(answer=answer, sources=answers[:1]).accuracy for answer in answers)
assert true > 0.8 > 0.4 > invented and foreign is None
print("oldest-client: judges")
END

if [ "${1:-}" = --all ]; then
  install from-git "git+file://$checkout"
  serve from-git
  install newest-client "git+file://$checkout#subdirectory=clients/python"
  pace newest-client
fi
