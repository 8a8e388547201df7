"""Rebuilds the built-in judge's weights: python -m scripts.fit_judge FOLDER.

FOLDER holds three sets that people labelled, as JSON lines with `group` (kept in one fold), `question`, `answer` and:

- qa_feedback.jsonl (allenai/FineGrainedRLHF): `sources`; `accuracy`, the share of the text not marked as a factual
  error; `sentences`, each with its `text`, `repeat` (0 or 1) and `unsupported` (0, 1, or null if not checked).
- expertqa.jsonl (chaitanyamalaviya/ExpertQA): `sources`, `system`, and `sentences` with `text` and `unsupported`.
- mtrag_clarification.jsonl (IBM/mt-rag-benchmark): `next_message`, and `label`, 1 if that restates or doubts.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from sklearn.metrics import precision_recall_curve

from legato_judge.complaints import complaint_features
from legato_judge.logistic import SHIPPED_FILE, Logistic, Weights
from legato_judge.repetition import repetitions
from legato_judge.sentences import sentences_in
from legato_judge.support import Evidence
from legato_lab.judging.fitting import Example, fit_logistic, held_out

Rows = Sequence[dict[str, Any]]
ORIGIN = (
    "Fitted to the labels that people gave in qa_feedback (Wu et al., Fine-Grained RLHF, Apache-2.0), ExpertQA "
    "(Malaviya et al., MIT) and MTRAG's clarifications (IBM, Apache-2.0), and to answers paired with others' sources."
)
COMPLAINT_PRECISION = 0.7
# Labelled answers are seldom wholly invented. Answers paired with another question's sources anchor that end of the
# scale. They are constructed, so each counts for little.
_MISMATCH_WEIGHT = 0.07


def read_rows(folder: Path, name: str) -> list[dict[str, Any]]:
    with (folder / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def fit_unsupported(qa_feedback: Rows, expertqa: Rows) -> Logistic:
    """qa_feedback's model copies its sources. ExpertQA's GPT-4 shows that a paraphrase is no invention."""
    copied = [row for row in qa_feedback if row["sources"]]
    # ExpertQA's other systems never saw the sources, which were found for them afterwards.
    paraphrased = [row for row in expertqa if row["sources"] and row["system"].startswith("rr_")]
    wrong = sum((1 - row["accuracy"]) * len(row["answer"]) for row in copied)
    wrong_share = wrong / sum(len(s["text"]) for row in copied for s in row["sentences"] if s["unsupported"])
    examples = []
    # qa_feedback's accuracy takes a sentence that was not checked for right. ExpertQA's says nothing of one.
    for rows, unchecked in ((copied, 0), (paraphrased, None)):
        for row, other in zip(rows, [*rows[1:], rows[0]], strict=True):
            labels = [
                (s["text"], unchecked if s["unsupported"] is None else s["unsupported"]) for s in row["sentences"]
            ]
            shares = [(text, label * wrong_share) for text, label in labels if label is not None]
            examples += _support_examples(row, row["sources"], shares, 1.0)
            invented = [(text, 1.0) for text in sentences_in(row["answer"])]
            examples += _support_examples(row, other["sources"], invented, _MISMATCH_WEIGHT)
    return fit_logistic(examples, inverse_penalty=3)


def _support_examples(
    row: dict[str, Any], sources: list[str], targets: list[tuple[str, float]], weight: float
) -> Iterator[Example]:
    evidence = Evidence(sources, row["question"])
    return (
        Example(found, target, row["group"], weight) for text, target in targets if (found := evidence.features(text))
    )


def fit_repeated(qa_feedback: Rows) -> Logistic:
    examples = [
        Example(found.features, sentence["repeat"], row["group"])
        for row in qa_feedback
        for sentence, found in zip(row["sentences"], repetitions(s["text"] for s in row["sentences"]), strict=True)
        if found.features
    ]
    return fit_logistic(examples)


def fit_complaint(messages: Rows) -> tuple[Logistic, float]:
    """The model, and the threshold with the best recall at the wanted precision, on held-out conversations."""
    examples = [
        Example(complaint_features(r["question"], r["answer"], r["next_message"]), r["label"], r["group"])
        for r in messages
    ]
    precision, recall, thresholds = precision_recall_curve([e.target for e in examples], held_out(examples))
    precise = [point for point in zip(recall, thresholds, precision, strict=False) if point[2] >= COMPLAINT_PRECISION]
    return fit_logistic(examples), round(float(max(precise)[1]), 3)


def fit_weights(qa_feedback: Rows, expertqa: Rows, messages: Rows) -> Weights:
    return Weights(ORIGIN, fit_unsupported(qa_feedback, expertqa), fit_repeated(qa_feedback), *fit_complaint(messages))


def read_training_sets(folder: Path) -> list[Rows]:
    return [read_rows(folder, name) for name in ("qa_feedback", "expertqa", "mtrag_clarification")]


if __name__ == "__main__":
    weights = fit_weights(*read_training_sets(Path(sys.argv[1])))
    SHIPPED_FILE.write_bytes(msgspec.json.format(msgspec.json.encode(weights)) + b"\n")
    print(f"Wrote {SHIPPED_FILE}")
