"""Keeps a study's ratings in the same store across restarts, so that an erasure reaches all of them."""

from pathlib import Path

from msgspec import structs

from legato.errors import InvalidArgumentError
from legato_lab.study.database import StudyDatabase
from legato_lab.study.destination import Destination
from legato_service.store import open_store


def choose_destination(database: StudyDatabase, given: Destination, *, named: bool, moved: bool) -> Destination:
    """`named` says that `given` is from options. Otherwise the destination in the study's file overrides it."""
    kept = database.destination
    if moved and not named:
        raise InvalidArgumentError("--moved: name the new place with --target, --redis-url or --sqlite-path")
    if kept is None:
        if not named and _sent_elsewhere(database, given):
            raise InvalidArgumentError(
                f"{database.path}: this study's ratings are not in {given}; name their place once, "
                "with --target, --redis-url or --sqlite-path, and it will be remembered"
            )
        return given
    if str(kept) == str(given) or (named and moved):
        chosen = given
    elif not named:
        chosen = kept
    elif database.has_data_in_service():
        raise InvalidArgumentError(
            f"{database.path}: this study's ratings go to {kept}, and could not be erased there if it used {given}; "
            "leave out the option, or add --moved if that is the same store at a new place"
        )
    else:
        return given
    if chosen.lacks_password:
        raise InvalidArgumentError(f"--redis-url: is needed, as the study's file keeps no password for {kept}")
    if not named and chosen.sqlite_path and not Path(chosen.sqlite_path).exists() and database.has_data_in_service():
        raise InvalidArgumentError(
            f"{chosen.sqlite_path}: this study's store is gone; name its new place with --sqlite-path and --moved"
        )
    return structs.replace(chosen, access=given.access if moved else kept.access | given.access)


def _sent_elsewhere(database: StudyDatabase, default: Destination) -> bool:
    """A file of format 1 did not keep its destination, so the default store is searched for its ratings."""
    if not database.has_data_in_service():
        return False
    if default.sqlite_path and not Path(default.sqlite_path).exists():
        return True
    with open_store(default.settings()) as store:
        return not any(database.id in answer.user_id for answer in store.answers.rated())
