"""A study site on loopback, and scripted participants. Their ratings are simulated: no person gives any."""

import secrets
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import httpx

from legato import Client
from legato.values import Task
from legato_lab.site.server import web_server
from legato_lab.study.database import StudyDatabase
from legato_lab.study.section import study_section
from legato_lab.study.stimuli import Stimulus
from legato_service.ports import listen

_TEXT = "It is {}, as far as I know, because the sum says so, and that is all."


def stimuli(question="Question", text=_TEXT):
    return [
        Stimulus(
            question=f"{question} {number}?",
            answer=text.format("four" if right else "five") + " Well, I hope so." * (not dense),
            right=right,
            dense=dense,
            task=Task.KNOWLEDGE,
        )
        for number in range(3)
        for right in (True, False)
        for dense in (True, False)
    ]


def simulated_grade(answer):
    """For overall and content. Responsiveness is always given 2, which no default model would predict."""
    return 2 if "five" in answer else 4


def eventually(find, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (found := find()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return found


@contextmanager
def running_site(path, target, port=0, hosts=(), **design):
    with (
        listen("127.0.0.1", port) as listener,
        StudyDatabase(path, design) as database,
        Client(target, timeout_s=30) as client,
    ):
        port, server = (
            listener.getsockname()[1],
            web_server(study_section(database, client), client, database.organiser_key, hosts),
        )
        url, key = f"http://127.0.0.1:{port}", database.organiser_key
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            eventually(lambda: server.started)
            with httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False) as http:

                def organiser(name, method="GET", **options):
                    headers = {"Authorization": f"Bearer {key}"}
                    return http.request(method, f"/api/private/{name}", headers=headers, **options)

                def progress():
                    return organiser("study/progress").json()

                yield SimpleNamespace(
                    url=url, port=port, key=key, database=database, http=http, organiser=organiser, progress=progress
                )
        finally:
            server.should_exit = True
            thread.join()


class Scripted:
    """Makes the page's calls, and reports perfect playback unless told to be late."""

    def __init__(self, site, token=None):
        self.site, self.token = site, token or secrets.token_hex(16)

    def send(self, name, **body):
        method, headers = "GET" if name == "step" else "POST", {"Authorization": f"Bearer {self.token}"}
        return self.site.http.request(method, f"/api/study/{name}", headers=headers, json=body)

    def call(self, name, **body):
        return self.send(name, **body).raise_for_status().json()

    def join(self, mbti="ENFP", patience="low"):
        self.call("join", consent=True, mbti=mbti, patience=patience)
        return self

    def watch(self, trial, late_s=0.0):
        cues = self.call("play", trial=trial)["cues"]
        return self.call("watched", trial=trial, hidden=False, shown_s=[cue["at_s"] + late_s for cue in cues])

    def rate(self, trial, grade=3, comment=""):
        rating = {"overall": grade, "content": grade, "responsiveness": 2, "comment": comment}
        return self.call("rate", trial=trial, rating=rating)

    def finish(self, late_s=0.0):
        step = self.call("step")
        while step["step"] != "done":
            step = self.rate(step["trial"], simulated_grade(self.watch(step["trial"], late_s)["answer"]))
