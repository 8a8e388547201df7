"""The built-in judge against people's labels, beside its targets: python -m benchmarks.judge FOLDER [PART...].

The parts are fitted, long_sources, test_set, likes and speed. Nothing may be chosen by looking at test_set.
"""

import statistics
import sys
import time
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from legato_judge import Judge
from legato_judge.builtin import judge_builtin, repeated_shares
from legato_judge.complaints import complaint_of
from legato_judge.logistic import Weights, shipped_weights
from legato_judge.support import Evidence
from legato_lab.judging.fitting import FOLDS, Example, folds_of
from legato_lab.judging.learning import learn_likes
from scripts.fit_judge import Rows, fit_weights, read_rows, read_training_sets

HeldOut = list[tuple[dict[str, Any], Weights]]


def held_out_sets(folder: Path) -> list[HeldOut]:
    """Each row of each training set, with weights and a threshold that were fitted without its group."""
    sets = [list(zip(rows, folds_of([r["group"] for r in rows]), strict=True)) for rows in read_training_sets(folder)]
    fits = [fit_weights(*([r for r, fold in rows if fold != left] for rows in sets)) for left in range(FOLDS)]
    return [[(row, fits[fold]) for row, fold in rows] for rows in sets]


def accuracy_of(row: dict[str, Any], weights: Weights) -> float | None:
    return judge_builtin(weights, row["question"], row["answer"], row["sources"]).accuracy


def complains(row: dict[str, Any], weights: Weights) -> bool:
    return complaint_of(weights, row["question"], row["answer"], row["next_message"]) is not None


def sentence_auc(rows: HeldOut) -> float:
    pairs = [
        (sentence["unsupported"], weights.unsupported(features) if features else 0.0)
        for row, weights in rows
        if row["sources"]
        for evidence in [Evidence(row["sources"], row["question"])]
        for sentence in row["sentences"]
        if sentence["unsupported"] is not None
        for features in [evidence.features(sentence["text"])]
    ]
    return roc_auc_score(*zip(*pairs, strict=True))


def fitted(folder: Path) -> Iterator[str]:
    qa_feedback, expertqa, messages = held_out_sets(folder)
    pairs = [
        (row["accuracy"], found) for row, weights in qa_feedback if (found := accuracy_of(row, weights)) is not None
    ]
    truth, judged = np.array(pairs).T
    yield (
        f"Accuracy on qa_feedback, {len(pairs)} answers: mean {judged.mean():.3f} against people's {truth.mean():.3f}; "
        f"MAE {abs(judged - truth).mean():.3f} (target: under the best constant's "
        f"{abs(truth - np.median(truth)).mean():.3f}), RMSE {np.sqrt(((judged - truth) ** 2).mean()):.3f} "
        f"(under {truth.std():.3f})"
    )
    for name, rows in (("qa_feedback", qa_feedback), ("expertqa", expertqa)):
        yield f"An unsupported sentence on {name}: AUC {sentence_auc(rows):.3f}"
    grounded = [accuracy_of(row, weights) for row, weights in expertqa if row["sources"] and row["system"][:3] == "rr_"]
    given = np.array([found for found in grounded if found is not None])
    yield f"Grounded answers of expertqa: accuracy {given.mean():.2f}, {(given < 0.6).mean():.0%} flagged to revise"

    labels = [sentence["repeat"] for row, _ in qa_feedback for sentence in row["sentences"]]
    shares = [
        x for row, weights in qa_feedback for x in repeated_shares(weights, [s["text"] for s in row["sentences"]])
    ]
    yield f"A repeated sentence on qa_feedback: AUC {roc_auc_score(labels, shares):.3f} (target 0.92)"

    # The phrases were written after reading some of the even half.
    unread = [(row, weights) for row, weights in messages if zlib.crc32(row["group"].encode()) % 2]
    for name, rows in (("all", messages), ("the half not read while writing the phrases", unread)):
        labels = [row["label"] for row, _ in rows]
        found = [complains(row, weights) for row, weights in rows]
        yield (
            f"A complaint on mtrag_clarification, {name}: precision {precision_score(labels, found):.2f} "
            f"(target 0.7), recall {recall_score(labels, found):.2f}, of {sum(labels)} complaints"
        )
    for label, name in ((1, "liked"), (0, "disliked")):
        chats = [row for row in read_rows(folder, "conture") if row["label"] == label and row["next_message"]]
        share = statistics.fmean(complains(row, shipped_weights()) for row in chats)
        yield f"Complaints found after conture's {name} answers: {share:.1%}"


def long_sources(folder: Path) -> Iterator[str]:
    """Pools many questions' sources. Answers to other questions stand for inventions."""
    rows = list({row["group"]: row for row in read_rows(folder, "qa_feedback") if row["sources"]}.values())
    for count in (2, 20, 100):
        sources = [source for row in rows[:count] for source in row["sources"]]
        own, unrelated = (
            [accuracy_of(row | {"sources": sources}, shipped_weights()) for row in some]
            for some in (rows[: min(count, 20)], rows[-60:])
        )
        own, unrelated = (statistics.fmean(x for x in found if x is not None) for found in (own, unrelated))
        yield f"Sources of {sum(map(len, sources)):,} characters: accuracy {own:.2f}, unrelated answers {unrelated:.2f}"


def test_set(folder: Path) -> Iterator[str]:
    rows = [row for row in read_rows(folder, "mtrag_faithfulness") if row["system"] != "reference"]
    judged = [(row, found) for row in rows if (found := accuracy_of(row, shipped_weights())) is not None]
    labels, found, groups = map(np.array, zip(*((r["label"], x, r["group"]) for r, x in judged), strict=True))
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    draws = np.random.default_rng(0).integers(len(members), size=(500, len(members)))
    resamples = (np.concatenate([members[index] for index in draw]) for draw in draws)
    low, high = np.quantile([roc_auc_score(labels[at], -found[at]) for at in resamples], [0.025, 0.975])
    yield (
        f"An unfaithful answer on mtrag_faithfulness: AUC {roc_auc_score(labels, -found):.3f} (target 0.88; "
        f"95% interval {low:.2f} to {high:.2f} over {len(members)} conversations), "
        f"{len(judged)} of {len(rows)} judged; "
        f"mean accuracy {found.mean():.2f} against people's {statistics.fmean(r['accuracy'] for r, _ in judged):.2f}"
    )


def likes(folder: Path) -> Iterator[str]:
    judge = Judge()

    def learn(name: str, rows: Rows, groups: Sequence[str]) -> str:
        examples = [
            Example(judge.examine(**_texts(row)).features, row["label"], group)
            for row, group in zip(rows, groups, strict=True)
        ]
        learnt = learn_likes(examples, judge.name)
        return (
            f"A like on {name}: AUC {learnt.auc:.3f}, length alone {learnt.length_auc:.3f}, gain at least "
            f"{learnt.least_gain:+.3f}: {'kept' if learnt.model else 'not kept'}"
        )

    for name in ("conture", "pandalm", "expertqa", "xiaomi_thumbs_zh"):
        rows = [row for row in read_rows(folder, name) if row["label"] is not None]
        yield learn(name, rows, [row["group"] for row in rows])
    # Its replies recur across groups, so a fit can learn them by heart.
    yield learn(f"{name}, with replies held out instead", rows, [row["answer"] for row in rows])


def speed(folder: Path) -> Iterator[str]:
    judge = Judge()
    for name in ("qa_feedback", "expertqa", "mtrag_faithfulness"):
        times_ms = sorted(_time_ms(judge, _texts(row)) for row in read_rows(folder, name) if row["sources"])
        median, slow = times_ms[len(times_ms) // 2], times_ms[len(times_ms) * 99 // 100]
        yield f"CPU for an answer of {name}: median {median:.2f} ms (target 5), 99th percentile {slow:.2f} ms"
    rows = read_rows(folder, "expertqa")
    for count in (20, 200):
        answer, sources = "\n".join(r["answer"] for r in rows[:count]), [s for r in rows[:count] for s in r["sources"]]
        size = len(answer) + sum(map(len, sources))
        yield f"CPU for {size:,} characters: {_time_ms(judge, {'answer': answer, 'sources': sources}):.0f} ms"


def _texts(row: dict[str, Any]) -> dict[str, Any]:
    return {"question": row["question"], "answer": row["answer"], "sources": row.get("sources", ())}


def _time_ms(judge: Judge, texts: dict[str, Any]) -> float:
    started = time.thread_time()
    judge.judge(**texts)
    return (time.thread_time() - started) * 1000


if __name__ == "__main__":
    for part in (speed, fitted, long_sources, test_set, likes):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            for line in part(Path(sys.argv[1])):
                print(line, flush=True)
