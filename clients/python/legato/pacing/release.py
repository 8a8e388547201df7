"""The release rule. The pacer runs it frame by frame; the controller compiles it and takes long steps.

So it uses floats and arithmetic alone.
"""

FRAME_S = 0.025
# Up to here a silence is still "near the start", and gets its indicator promptly.
EARLY_TOKENS = 8.0


def release(
    step_s: float, left_s: float, queued: float, allowed: float, floor: float, ceiling: float, reserve: float
) -> tuple[float, float]:
    """How many tokens go out in a step of up to `step_s`, and how long they take.

    Of the `queued` tokens, those beyond the `reserve` are spread evenly over the `left_s` seconds that remain for them,
    at a speed between `floor` and `ceiling`. No more than `allowed` go out: there the text ends, or a pause is placed.

    Callers keep `left_s` at or above the plan's `ease_s`. The speed then follows the queue, and falls gently with it.
    """
    # In Python, min and max would take most of this function's time.
    speed = (queued - reserve) / (left_s if left_s > step_s else step_s)
    speed = floor if speed < floor else ceiling if speed > ceiling else speed
    if speed * step_s < allowed:
        return speed * step_s, step_s
    return allowed, allowed / speed
