"""Draws the README's animation: one recorded stream as it arrived, beside the same stream paced.

    python -m scripts.animation traces-hosted/anthropic.jsonl --stream 16 --out docs/images/pacing.gif

The times and the chunks' sizes are the recording's. The words are a stand-in, since its text is not ours to publish.
"""

import argparse
import textwrap
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, cycle, islice, pairwise
from pathlib import Path

from matplotlib import font_manager
from msgspec import structs
from PIL import Image, ImageDraw, ImageFont

from legato.pacing.history import History, TextLog
from legato_lab.parsers import Stream, read_streams
from legato_lab.replay import Replayer
from legato_model.model import Model

WORDS = (
    "The sky is blue because air scatters short waves of light far more than long ones. Sunlight holds every colour, "
    "and as it passes through the air, its blue part is thrown in all directions, so it reaches your eyes from the "
    "whole sky. Violet scatters even more, but the sun gives less of it, and your eyes are less sensitive to it. At "
    "sunset the light crosses far more air, most of the blue is lost on the way, and what remains is orange and red. "
    "Clouds look white for another reason: their droplets are much larger than a wave of light, so they scatter all "
    "colours alike. On the Moon, which has no air to scatter anything, the sky stays black even when the sun is high.  "
)
FRAME_S, LAST_FRAME_S = 0.04, 2.0
PANEL_WIDTH, HEIGHT, MARGIN, LINE_HEIGHT, LINE_CHARACTERS = 430, 325, 16, 20, 54
BACKGROUND, INK, SOFT, RAW, PACED = "#ffffff", "#1f2328", "#6e7781", "#bc4c00", "#0969da"
FONT = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 14)


def with_stand_in_text(stream: Stream) -> Stream:
    ends = list(accumulate(map(len, stream.chunks), initial=0))
    text = "".join(islice(cycle(WORDS), ends[-1]))
    return structs.replace(stream, chunks=[text[start:end] for start, end in pairwise(ends)])


def draw_panel(draw: ImageDraw.ImageDraw, left: int, title: str, colour: str, lines: Sequence[str], shown: int) -> None:
    draw.text((left, MARGIN), title, colour, FONT)
    draw.line((left, MARGIN + 24, left + PANEL_WIDTH - 2 * MARGIN, MARGIN + 24), colour, 2)
    for row, line in enumerate(lines):
        draw.text((left, MARGIN + 36 + row * LINE_HEIGHT), line[: max(shown, 0)], INK, FONT)
        shown -= len(line)


def characters_by(log: TextLog, now_s: float) -> int:
    return sum(map(len, log.chunks[: bisect_right(log.times_s, now_s)]))


def draw_frame(history: History, now_s: float) -> Image.Image:
    image = Image.new("RGB", (2 * PANEL_WIDTH, HEIGHT), BACKGROUND)
    draw = ImageDraw.Draw(image)
    lines = textwrap.wrap(history.answer_text(), LINE_CHARACTERS, drop_whitespace=False)
    draw_panel(draw, MARGIN, "As it arrives", RAW, lines, characters_by(history.arrived, now_s))
    draw_panel(draw, PANEL_WIDTH + MARGIN, "With Legato", PACED, lines, characters_by(history.shown, now_s))
    if any(start <= now_s < stop for start, stop in history.thinking_s):
        draw.text((PANEL_WIDTH + 130, MARGIN), "thinking" + "." * (1 + int(4 * now_s) % 3), SOFT, FONT)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("traces", type=Path)
    parser.add_argument(
        "--stream", type=int, default=0, help="which to draw, from 0; the controller learns from those before"
    )
    parser.add_argument("--out", type=Path, default=Path("pacing.gif"))
    args = parser.parse_args()

    replayer = Replayer(Model.load())
    *_, replayed = (replayer.pace(with_stand_in_text(s)) for s in islice(read_streams(args.traces), args.stream + 1))
    history = replayed.pacer.history
    frames = [draw_frame(history, index * FRAME_S) for index in range(int(history.shown.last_s / FRAME_S) + 2)]
    palette = frames[-1].quantize(32)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations_ms = [1000 * FRAME_S] * len(rest) + [1000 * LAST_FRAME_S]
    first.save(args.out, save_all=True, append_images=rest, duration=durations_ms, loop=0, optimize=True)


if __name__ == "__main__":
    main()
