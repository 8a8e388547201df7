"""A loaded model, and the folder of text files that it is kept as."""

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from legato.errors import InvalidArgumentError
from legato.values import Scores
from legato_model.boosters import Booster, LightGBMError
from legato_model.columns import NAMES, TARGETS, WIDTH, Floats
from legato_model.jit import entry_point
from legato_model.manifest import ADDED_SINCE_FORMAT_1, FORMAT_VERSION, TREE_WIDTHS, Manifest
from legato_model.parameters import PRIORS
from legato_model.scoring import Tables, outside, score_row, score_rows
from legato_model.trees import build_forest, check_forest

MANIFEST_FILE = "model.json"
SHIPPED = Path(__file__).parent / "shipped"
_score_row = entry_point(score_row)


class Model:
    """Immutable, so threads share one and a swap is one assignment."""

    def __init__(self, files: Mapping[str, str]) -> None:
        """From each file's name and text. Raises InvalidArgumentError if they are damaged."""
        self.manifest = manifest = _read_manifest(files)
        self.files = {name: files.get(name, "") for name in (MANIFEST_FILE, *map(_tree_file, manifest.trees))}
        # The manifest holds the digests of the other files.
        self.version = _digest(files[MANIFEST_FILE])[:12]
        boosters = [_read_trees(target, manifest, self.files) for target in TARGETS]
        lowest, highest = np.array([manifest.known_ranges.get(name, (-np.inf, np.inf)) for name in NAMES]).T.copy()
        self.tables = Tables(
            parameters=np.array([manifest.parameters[name] for name in PRIORS], float),
            alpha=np.array([manifest.alpha[target] for target in TARGETS], float),
            forest=build_forest(boosters),
            lowest=lowest,
            highest=highest,
        )
        # Threads can share it, since a kernel holds the GIL.
        self._scratch_masks = self.tables.forest.masks[0].copy()
        self.tree_count = sum(booster.num_trees() for booster in boosters if booster)
        check_forest(self.tables.forest, boosters)

    @classmethod
    def build(cls, manifest: Manifest, boosters: Mapping[str, Booster] | None = None) -> Self:
        """From a fit: its manifest, and the trees of each target that has any."""
        texts = {target: booster.model_to_string() for target, booster in (boosters or {}).items()}
        manifest = msgspec.structs.replace(manifest, trees={target: _digest(text) for target, text in texts.items()})
        files = {_tree_file(target): text for target, text in texts.items()}
        return cls({MANIFEST_FILE: msgspec.json.format(msgspec.json.encode(manifest)).decode() + "\n", **files})

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        """From a folder, by default the shipped model's."""
        folder = folder or SHIPPED
        paths = [folder / name for name in (MANIFEST_FILE, *map(_tree_file, TARGETS))]
        try:
            return cls({path.name: path.read_text(encoding="utf-8-sig") for path in paths if path.is_file()})
        except (InvalidArgumentError, UnicodeDecodeError) as error:
            raise InvalidArgumentError(f"{folder}: not a usable model folder: {error}") from None

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for target in set(TARGETS) - self.manifest.trees.keys():
            (folder / _tree_file(target)).unlink(missing_ok=True)
        for name, text in self.files.items():
            (folder / name).write_text(text, encoding="utf-8", newline="\n")

    def score(self, rows: Floats) -> Floats:
        """Overall, content and responsiveness for each feature row."""
        return score_rows(self.tables, np.ascontiguousarray(rows, np.float64).reshape(-1, WIDTH))

    def score_row(self, row: Floats) -> tuple[Scores, bool]:
        """One row's scores, and whether it is out of range."""
        contiguous = np.ascontiguousarray(row, np.float64)
        overall, content, responsiveness, out_of_range = _score_row(self.tables, contiguous, self._scratch_masks)
        return Scores(overall, content, responsiveness), out_of_range

    def out_of_range(self, rows: Floats) -> NDArray[np.bool_]:
        return outside(rows, self.tables.lowest, self.tables.highest)

    def like_probability(self, overall: float) -> float:
        return 1 / (1 + math.exp(-self.manifest.like_slope * (overall - self.manifest.like_midpoint)))

    def spread(self, overall: float) -> float:
        return math.sqrt(self.manifest.rater_noise * (overall - 1) * (5 - overall))


class _Header(msgspec.Struct):
    format_version: int


def _read_manifest(files: Mapping[str, str]) -> Manifest:
    if MANIFEST_FILE not in files:
        raise InvalidArgumentError(f"{MANIFEST_FILE}: is missing; `legato train` writes one")
    try:
        found = msgspec.json.decode(files[MANIFEST_FILE], type=_Header).format_version
        if found not in TREE_WIDTHS:
            raise InvalidArgumentError(
                f"{MANIFEST_FILE}: has format {found}, and this Legato reads 1 to {FORMAT_VERSION}"
            )
        # Migrated in memory only: the files stay as they are, since their digest is the model's version.
        fields = msgspec.json.decode(files[MANIFEST_FILE])
        if found == 1 and isinstance(fields.get("parameters"), dict):
            fields["parameters"] = ADDED_SINCE_FORMAT_1 | fields["parameters"]
        return msgspec.convert(fields, Manifest)
    except msgspec.DecodeError as error:
        raise InvalidArgumentError(f"{MANIFEST_FILE}: {error}") from None


def _read_trees(target: str, manifest: Manifest, files: Mapping[str, str]) -> Booster | None:
    if target not in manifest.trees:
        return None
    name = _tree_file(target)
    # LightGBM's parser can abort the process on a cut-off file, so it must never see one.
    if _digest(files[name]) != manifest.trees[target]:
        raise InvalidArgumentError(f"{name}: is missing or damaged: it does not match its digest in {MANIFEST_FILE}")
    try:
        booster = Booster(model_str=files[name])
    except LightGBMError as error:
        raise InvalidArgumentError(f"{name}: {error}") from None
    if booster.num_feature() != (width := TREE_WIDTHS[manifest.format_version]):
        raise InvalidArgumentError(f"{name}: has {booster.num_feature()} features, but must have {width}")
    return booster


def _tree_file(target: str) -> str:
    return f"{target}.txt"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
