import msgspec

from legato.values import Content, Delivery, Pause
from legato_model.model import Model
from legato_model.rows import answer_row


def scores_of(model):
    delivery = Delivery(first_token_s=1, tokens_per_s=20, tokens=200, pauses=[Pause(position=0.5, duration_s=4)])
    return model.score(answer_row(delivery, Content(accuracy=0.8))[None])[0].round(6).tolist()


def contents(store):
    """All that a sample store holds, as JSON would give it."""
    switches = store.control.switches()
    found = {
        "user": store.users.get("u1"),
        "answers": sorted(store.answers.rated(), key=lambda answer: answer.user_id),
        "disliked_for": store.conversations.disliked_for("u1", "c1"),
        "mode": switches.mode,
        "releases": store.control.releases(),
        "scores": scores_of(Model(store.control.model_files(switches.model_version))),
    }
    return msgspec.json.decode(msgspec.json.encode(found))
