"""Draws docs/images/dashboard.png: python -m scripts.dashboard_picture

The backends and users are simulated. The pacer, the service and the page are the real ones.
"""

import random
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from legato import Client, Feedback, Latency, Outcome, Verdict
from legato_lab.replay import Replayer
from legato_lab.simulated import simulated_stream
from legato_model.model import Model
from legato_service.server import RunningServer
from legato_service.settings import Settings
from tests.support.browser import QUIET
from tests.support.dashboard import running_dashboard
from tests.support.service import PATIENT

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "dashboard.png"
USERS, ANSWERS_A_MINUTE = 600, 20
# Each backend's state, given the minute of the hour.
BACKENDS = {
    "self-hosted-70b": lambda minute: Latency(
        first_token_s=0.9, tokens_per_s=24, stalls_per_minute=22 if minute > 17 else 3, stall_s=1.9
    ),
    "batch-queue": lambda minute: Latency(first_token_s=2.5 + minute / 20, tokens_per_s=60),
    "edge-8b": lambda minute: Latency(first_token_s=0.4, tokens_per_s=14),
    "behind-gateway": lambda minute: Latency(first_token_s=0.7, tokens_per_s=45, gap_s=0.7),
    "hosted-api": lambda minute: Latency(first_token_s=0.2, tokens_per_s=140),
}


def simulate_an_hour(client: Client) -> None:
    draw, model, now = random.Random(0), Model.load(), time.time()
    held_out = [client.recommend_pacing(user_id=str(user)).exempt for user in range(USERS)]
    for backend, state_at in BACKENDS.items():
        replayer = Replayer(model)
        for number in range(61 * ANSWERS_A_MINUTE):
            minute, user = number / ANSWERS_A_MINUTE, draw.randrange(USERS)
            history = replayer.pace(simulated_stream(state_at(minute), seed=number)).pacer.history
            ids = {"user_id": str(user), "answer_id": f"{backend} {number}"}
            scores = client.record_answer(
                **ids,
                backend=backend,
                arrived=history.arrived_timeline(),
                shown=None if held_out[user] else history.shown_timeline(),
                outcome=Outcome.FAILED if draw.random() < 0.002 else Outcome.COMPLETE,
                started_unix_s=now - 60 * (61 - minute),
            )
            dislike = 1 - model.like_probability(scores.paced.overall)
            if draw.random() < 0.4 * dislike:
                client.submit_feedback(**ids, feedback=Feedback(**{draw.choice(["regenerated", "stopped"]): True}))
            if draw.random() < 0.08:
                verdict = Verdict.DISLIKE if draw.random() < dislike else Verdict.LIKE
                client.submit_feedback(**ids, feedback=Feedback(verdict=verdict))


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        RunningServer(
            Settings(**PATIENT, redis_url=None, sqlite_path=Path(folder, "store"), holdout_share=0.3)
        ) as server,
        Client(server.address, timeout_s=60) as client,
        running_dashboard(server.address) as link,
        sync_playwright() as playwright,
    ):
        simulate_an_hour(client)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1280, "height": 800}, device_scale_factor=1.5)
        page.goto(link)
        # Down to the experiment's card, whose simulated result could be taken for a real one.
        page.wait_for_selector("#lift table")
        height = page.evaluate("document.getElementById('lift').offsetTop") - 1
        page.screenshot(path=PICTURE, full_page=True, clip={"x": 0, "y": 0, "width": 1280, "height": height})


if __name__ == "__main__":
    main()
