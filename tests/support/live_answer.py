"""Drives a live answer on a virtual clock, so that times and cuts are certain."""

from legato import RecommendPacingRequest
from legato.streaming.answer import LiveAnswer
from legato.streaming.options import PaceOptions
from legato.streaming.output import End, as_events, as_sse

STOP = object()


def play(script, form=as_events, **options):
    """Floats in the script are waits, and STOP or an exception ends it. Returns the timed outputs, and the answer."""
    answer, now_s, out = LiveAnswer(PaceOptions(request=RecommendPacingRequest(), answer_id="a1", **options)), 0.0, []
    if form is as_sse:
        answer.send_as_text(now_s)

    def run_until(until_s):
        nonlocal now_s
        while True:
            while answer.poll(now_s):
                step = answer.take()
                if isinstance(step, End):
                    return step
                out.extend((now_s, item) for item in form(step))
            if answer.wake_s > until_s:
                now_s = until_s
                return None
            now_s = answer.wake_s

    for step in script:
        if isinstance(step, float):
            run_until(now_s + step)
        elif step is STOP:
            answer.stop(now_s)
        elif isinstance(step, BaseException):
            answer.end(now_s, step)
        else:
            answer.feed(now_s, step)
    answer.end(now_s)
    end = run_until(1e9)
    return [*out, *((now_s, item) for item in form(end))], answer


def outputs(script, form=as_events, **options):
    return [item for _, item in play(script, form, **options)[0]]
