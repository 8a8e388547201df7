"""Each conversation's latest dislike, and whether an answer has been asked for since."""

import msgspec
from msgspec import structs

from legato.values import Reason
from legato_service.settings import DAY_S, Settings
from legato_service.store.base import Database
from legato_service.store.documents import Transaction, digest, transact, unpack
from legato_service.store.users import ERASED, user_space
from legato_service.stored_answer import StoredAnswer


class Conversation(msgspec.Struct, frozen=True, omit_defaults=True):
    latest_answer: str = ""
    asked_unix_s: float = 0.0
    previous_answer: str = ""
    disliked_answer: str = ""
    disliked_unix_s: float = 0.0
    reasons: tuple[Reason, ...] | None = None

    @property
    def disliked_for(self) -> tuple[Reason, ...] | None:
        superseded = self.latest_answer != self.disliked_answer and self.asked_unix_s >= self.disliked_unix_s
        return None if superseded else self.reasons

    def after(self, answer: StoredAnswer) -> "Conversation":
        state = self
        if answer.asked_unix_s >= self.asked_unix_s:
            previous = self.previous_answer if answer.answer_id == self.latest_answer else self.latest_answer
            state = structs.replace(
                state, latest_answer=answer.answer_id, asked_unix_s=answer.asked_unix_s, previous_answer=previous
            )
        # A complaint is dated to its answer, so that any later answer supersedes it, however close their times.
        complained_unix_s = answer.asked_unix_s if answer.complained_unix_s else 0.0
        said_unix_s = max(answer.given_unix_s.get("reasons", 0.0), complained_unix_s)
        reasons = answer.disliked_for
        if said_unix_s >= self.disliked_unix_s and (reasons is not None or answer.answer_id == self.disliked_answer):
            return structs.replace(
                state, disliked_answer=answer.answer_id, disliked_unix_s=said_unix_s, reasons=reasons
            )
        return state


class Conversations:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._ttl_s = database, settings.unrated_retention_days * DAY_S

    def follow(self, answer: StoredAnswer) -> None:
        """Takes in an answer's present state, if it belongs to a conversation. Doing so again changes nothing."""
        record = answer.record
        if record is None or not record.conversation_id:
            return
        space, name = _place(record.user_id, record.conversation_id)

        def change(transaction: Transaction) -> None:
            if record.started_unix_s > (transaction.get(ERASED, float) or -1.0):
                state = (transaction.get(name, Conversation) or Conversation()).after(answer)
                transaction.put(name, state, ttl_s=self._ttl_s, personal=bool(record.user_id))

        transact(self._database, space, (ERASED, name), change)

    def disliked_for(self, user_id: str, conversation_id: str, *, quick: bool = False) -> tuple[Reason, ...] | None:
        """The reasons for the dislike that the next answer should make up for, or None if there is none."""
        return self._read(user_id, conversation_id, quick).disliked_for

    def answer_before(self, user_id: str, conversation_id: str, next_answer_id: str) -> str:
        """The id of the conversation's last answer, other than the next one, which may be recorded already."""
        state = self._read(user_id, conversation_id, quick=False)
        return state.previous_answer if state.latest_answer == next_answer_id else state.latest_answer

    def _read(self, user_id: str, conversation_id: str, quick: bool) -> Conversation:
        space, name = _place(user_id, conversation_id)
        [data] = self._database.read(space, [name], quick=quick)
        return unpack(data, Conversation) if data else Conversation()


def _place(user_id: str, conversation_id: str) -> tuple[str, str]:
    key = digest("conversation", conversation_id)
    return user_space(user_id) if user_id else key, "conversation:" + key
