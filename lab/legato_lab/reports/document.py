"""A report in words and tables. The terminal and the HTML page show the same one."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from legato.values import Basis, Content, Origin, Profile

if TYPE_CHECKING:
    from legato_lab.pages import Plot

_MOS = "MOS stands for mean opinion score."
_ORIGINS = {
    Origin.PRIOR: "a prior from published figures and assumptions",
    Origin.HUMAN_RATINGS: "human ratings",
    Origin.SIMULATED_RATINGS: "simulated ratings",
}


class Sheet(NamedTuple):
    """The first `labels` columns are names; the rest are figures. A row of one cell heads the rows below it."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    labels: int = 1


class Section(NamedTuple):
    heading: str
    sheet: Sheet | None = None
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    page_only: bool = False


class Document(NamedTuple):
    title: str
    # Where the figures come from: rated, predicted or simulated.
    lead: str
    findings: Sequence[str]
    sections: Sequence[Section]
    warnings: Sequence[str] = ()

    def html(self, plots: Mapping[str, Sequence["Plot"]]) -> str:
        """`plots` go under the sections whose headings they are keyed by. Needs the lab extra."""
        from legato_lab.pages import PAGE

        return PAGE.render(document=self, plots=plots)


def describe_basis(basis: Basis) -> str:
    return f"content rests on {_ORIGINS[basis.content]}, delivery on {_ORIGINS[basis.delivery]}"


def predicted_by(version: str, basis: Basis) -> str:
    return f"Scores are predicted mean ratings (MOS, 1 to 5), from model {version}: {describe_basis(basis)}. {_MOS}"


def describe_reader(profile: Profile) -> str:
    traits = [
        profile.mbti and f"type {profile.mbti}",
        profile.patience and f"{profile.patience} patience",
        profile.words_per_minute and f"a reading speed of {profile.words_per_minute:g} words a minute",
        profile.language and f"language {profile.language}",
        profile.pacing_off and "pacing switched off",
        profile.fixed_tokens_per_s and f"a chosen speed of {profile.fixed_tokens_per_s:g} tokens/s",
    ]
    return f"a reader with {', '.join(map(str, filter(None, traits)))}" if any(traits) else "the typical reader"


def describe_content(content: Content) -> str:
    shares = {"accuracy": content.accuracy, "density": content.density}
    given = [f"{name} {share:g}" for name, share in shares.items() if share is not None]
    answer = f"{content.task} answer" if content.task else "answer"
    return (
        f"{'a' if content.task else 'an'} {answer} with {' and '.join(given)}" if given else f"a typical good {answer}"
    )


def figure(value: float | None, form: str = ".2f", unit: str = "") -> str:
    return "–" if value is None else format(value, form) + unit
