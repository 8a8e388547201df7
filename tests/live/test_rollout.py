"""The rollout guide's commands, run in order, with simulated users between the steps."""

import random
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from legato import Client, Feedback
from legato_cli.main import main
from tests.support.redis_server import free_port
from tests.support.replica import eventually, health
from tests.support.service_inputs import stream

GUIDE = Path(__file__).parents[2] / "docs" / "rollout.md"
STALLED = stream(tokens_per_s=15, stalls=5, chunks=40)
EVEN = stream(tokens_per_s=8, chunks=40)


@contextmanager
def in_background(words):
    with subprocess.Popen([sys.executable, "-m", "legato_cli", *words], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def visit(client, users):
    """Those who see the stalls rate lower, and regenerate more often."""
    draw = random.Random(0)
    for user_id in map(str, users):
        paced = not client.recommend_pacing(user_id=user_id, backend="llama").plan.passthrough
        ids = {"user_id": user_id, "answer_id": "a"}
        client.record_answer(**ids, backend="llama", arrived=STALLED, shown=EVEN if paced else None)
        feedback = Feedback(overall=draw.choice((1, 2)) + 3 * paced, regenerated=draw.random() > 0.2 + 0.7 * paced)
        client.submit_feedback(**ids, feedback=feedback)


def test_the_guide_leads_from_shadow_mode_to_a_model_of_your_own(service, tmp_path, monkeypatch, capsys):
    port = free_port()
    variables = {"PORT": port, "TARGET": f"127.0.0.1:{port}", "SQLITE_PATH": tmp_path / "store", "DRAIN_S": 0}
    for name, value in (variables | {"WRITE_TIMEOUT_S": 30, "MAX_WAIT_S": 600}).items():
        monkeypatch.setenv(f"LEGATO_{name}", str(value))
    monkeypatch.chdir(tmp_path)
    printed = {}
    with ExitStack() as server, ExitStack() as site:
        for line in "".join(re.findall(r"```bash\n(.*?)```", GUIDE.read_text(), re.DOTALL)).splitlines():
            _, command, *words = (word for word in shlex.split(line, comments=True) if word != "&")
            if command == "serve":
                server.close()
                server.enter_context(in_background([command, *words]))
                eventually(lambda: health(port) == "SERVING", 200)
                client = server.enter_context(Client(variables["TARGET"], timeout_s=30))
            elif command == "dashboard":
                link = site.enter_context(in_background([command, *words, "--port", "0"])).stdout.readline().split()[-1]
            else:
                assert main([command, *words]) == 0, capsys.readouterr().err
                printed[command] = capsys.readouterr().out
            if command == "mode":
                visit(client, range(10) if words == ["shadow"] else range(10, 90))

        assert float(re.search(r"llama .* \+([\d.]+)", printed["backends"])[1]) > 0.1
        assert "llama: Stalls cost the most" in printed["backends"]
        assert "paced users regenerate fewer answers" in printed["lift"]
        url, key = link.split("#")
        with httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {key}"}, trust_env=False, timeout=60
        ) as http:
            findings = eventually(lambda: http.get("api/private/dashboard/lift").json().get("findings"))
        assert findings[0] in printed["lift"]
        eventually(lambda: f"Published {client.get_model().version}" in printed["model"])
