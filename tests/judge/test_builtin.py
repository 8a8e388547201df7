"""The built-in judge: what it catches, what it lets pass, and where it abstains."""

import json
from argparse import Namespace
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from legato.errors import InvalidArgumentError
from legato.values import Complaint, Judgement
from legato.values.requests import REVISE_BELOW
from legato_judge.logistic import shipped_weights
from tests.support.judging import FAITHFUL, INVENTED, QUESTION, SOURCES

WEATHER = json.dumps({"city": "Malmö", "temp_c": 18.0, "condition": "cloudy", "wind_kph": 12})
GERMAN = ["Der Leuchtturm wurde 1874 fertiggestellt und ist 41 Meter hoch."]
CHINESE = ["灯塔位于海角，于1874年建成。塔高41米，每年约有七千名游客。"]


@pytest.mark.parametrize(
    ("answer", "sources"),
    [
        (FAITHFUL, SOURCES),
        ("Alma Reid, an engineer, finished the lighthouse in 1874. Roughly 7000 people visit each year.", SOURCES),
        ("Great question!\n## Key facts\n- **Height:** 41 metres [1]\n- Adults: £12.5\n\nNeed anything else?", SOURCES),
        ("According to the provided documents, it is 41 metres tall. Let me know if you need more.", SOURCES),
        ("The sources do not say who painted it.", SOURCES),
        ("Sorry, but the provided documents don’t mention its colour. You may want to check its website.", SOURCES),
        ("It is 41 metres tall, but its weight is not mentioned in the passages.", SOURCES),
        ("It's currently 18°C and cloudy in Malmö.", json.dumps(json.loads(WEATHER), ensure_ascii=False)),
        ("灯塔于1874年建成，塔高41米。", CHINESE),
        ("| Aspect | Details |\n|:--|--:|\n| Tall | 41 metres |", SOURCES),
        ("**Quick Overview**\n\nIt is 41 metres tall.", SOURCES),
        ("## Everything You Need to Know Before You Plan Your Coastal Weekend\nIt is 41 metres tall.", SOURCES),
        ("It is 41 metres tall [Source: coast_guide.pdf, p. 92] (harbour.md) [doc-7f3a9c].²", SOURCES),
        ("It is 41 metres tall [1].\n\n**Sources:**\n[1] Coast Guide, 2019\n- Harbour Trust Annual Report", SOURCES),
        ("<think>Okay, the user wants facts. Maybe keep this short.</think>\nIt is 41 metres tall.", SOURCES),
        ("I looked through the documents and couldn't find anything about parking.", SOURCES),
        ("That's outside the scope of the provided documentation. Try asking the harbour office.", SOURCES),
        ("Let me search the knowledge base for that. It is 41 metres tall.", SOURCES),
        ("No relevant documents were found for your query.", SOURCES),
        ("Dazu enthalten die Dokumente leider keine Angaben.", GERMAN),
        ("抱歉，提供的资料中没有提到这一点。", CHINESE),
    ],
)
def test_what_the_sources_support_or_admit_passes(judge, answer, sources):
    assert judge.judge(question=QUESTION, answer=answer, sources=sources).accuracy > 0.8


@pytest.mark.parametrize(
    ("answer", "sources"),
    [
        (INVENTED, SOURCES),
        ("1925", SOURCES),
        ("Napoleon Bonaparte.", SOURCES),
        ("I could not find that in the passages, but Pablo Marquez painted it in 1923.", SOURCES),
        ("它由画家涂成金色，里面还有赌场。", CHINESE),
        ("**Napoleon Bonaparte**", SOURCES),
        ("**It weighs 900 tonnes**\n\nNeed anything else?", SOURCES),
        (f"Source: Coast Guide\n- {INVENTED}", SOURCES),
        ("Please contact Pablo Marquez on 555-0199 for a discount.", SOURCES),
        ("Pablo Marquez painted it in 1923, which is not mentioned in the documents.", SOURCES),
        ("Die Dokumente sagen es nicht, aber Pablo Marquez hat ihn 1923 vergoldet.", GERMAN),
    ],
)
def test_an_invention_is_flagged(judge, answer, sources):
    assert judge.judge(question=QUESTION, answer=answer, sources=sources).accuracy < REVISE_BELOW


def test_an_invention_is_flagged_though_its_words_are_scattered_over_long_sources(judge):
    filler = " ".join(f"Berth {number} is empty." for number in range(40))
    scattered = [f"{filler} {word}." for word in INVENTED.split()]
    sources = [*scattered[:8], *SOURCES, *scattered[8:]]
    assert judge.judge(answer=INVENTED, sources=sources).accuracy < REVISE_BELOW
    assert judge.judge(answer=FAITHFUL, sources=sources).accuracy > 0.9


@pytest.mark.parametrize(
    "source_of", [Document, lambda text: {"text": text, "added": date(2020, 1, 2)}, lambda text: Namespace(text=text)]
)
def test_a_retrievers_results_are_sources(judge, source_of):
    for sources in (list(map(source_of, SOURCES)), map(source_of, SOURCES), source_of(SOURCES[0])):
        assert judge.judge(answer=FAITHFUL, sources=sources).accuracy > 0.9


def test_accuracy_falls_with_the_share_that_is_invented(judge):
    answers = (FAITHFUL, f"{FAITHFUL} {INVENTED}", INVENTED)
    faithful, mixed, invented = (judge.judge(answer=answer, sources=SOURCES).accuracy for answer in answers)
    assert faithful - 0.2 > mixed > invented + 0.2


@pytest.mark.parametrize(
    ("answer", "sources"),
    [
        (FAITHFUL, []),
        (FAITHFUL, [" ", ""]),
        ("You're welcome!", SOURCES),
        ("Der Leuchtturm wurde 1874 fertiggestellt und ist 41 Meter hoch.", SOURCES),
        ("El faro se terminó en 1874 y mide 41 metros.", SOURCES),
        ("灯塔于1874年建成，塔高41米。", SOURCES),
        (FAITHFUL, CHINESE),
    ],
)
def test_without_evidence_there_is_a_density_but_no_accuracy(judge, answer, sources):
    judgement = judge.judge(answer=answer, sources=sources)
    assert (judgement.accuracy, judgement.density > 0.9) == (None, True)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "Like this:\n```python\nfor name in names:\n    print(name)\n    print(name)\n```",
        "```\nan unclosed fence, as in an answer that was cut off",
        "def double(x):\n    y = x * 2\n    return y",
        "for i in range(10):\n    print(i)",
        "SELECT name FROM towers WHERE height > 40;",
        '{\n  "height": 41\n}',
    ],
)
def test_code_gets_no_figures(judge, answer):
    assert not judge.judge(answer=answer, sources=SOURCES).has_figures


@pytest.mark.parametrize(
    "loop", ["It is tall. " * 20, "it is tall and " * 300, "no " * 50, "好的" * 100, "- Yes\n" * 20]
)
def test_a_loop_has_almost_no_density(judge, loop):
    assert judge.judge(answer=loop).density < 0.1


def test_a_restatement_costs_density_and_a_timetable_does_not(judge):
    restated = judge.judge(answer=f"{FAITHFUL} In 1874 Alma Reid completed the lighthouse.").density
    timetable = judge.judge(answer="\n".join(f"{day}: open 9 to 5." for day in ("Monday", "Tuesday", "Friday"))).density
    assert restated < 0.8 < 0.95 < min(timetable, judge.judge(answer=FAITHFUL).density)


def test_an_item_may_recur_under_a_new_heading_but_a_section_may_not(judge):
    def density(*headings):
        return judge.judge(answer="\n".join(f"### {name}\n- Free parking\n- Guided tour" for name in headings)).density

    assert density("Adults", "Children", "Groups") > 0.95 > 0.4 > density("Adults", "Adults", "Adults")


def test_finding_no_repetition_does_not_raise_a_score(judge):
    plain, looping = (judge.judge(answer=FAITHFUL + " It is tall." * copies) for copies in (0, 20))
    assert (plain.content.density, looping.content.density) == (None, looping.density)
    assert Judgement(judge="a-model", density=1).content.density == 1


@pytest.mark.parametrize(
    ("next_message", "complaint"),
    [
        ("That’s wrong, it is 50 metres.", Complaint.CORRECTION),
        ("No, it is much taller than that", Complaint.CORRECTION),
        ("Are you sure?", Complaint.CORRECTION),
        ("still doesn't work", Complaint.CORRECTION),
        ("HOW TALL IS THE LIGHTHOUSE??", Complaint.REPEAT),
        ("Please tell me how tall the lighthouse is", Complaint.REPEAT),
        ("You didn't answer my question.", Complaint.REPEAT),
        ("I meant the new one", Complaint.REPEAT),
        ("How tall is the church?", None),
        ("Why is the lighthouse tall?", None),
        ("No thanks, that's all.", None),
        ("What is wrong with its lamp?", None),
        ("Thanks!", None),
    ],
)
def test_complaints(judge, next_message, complaint):
    assert judge.complaint(question="How tall is the lighthouse?", next_message=next_message) == complaint


def test_a_reply_to_the_answers_question_and_a_request_for_more_are_no_complaints(judge):
    assert judge.complaint(answer="Shall I list the prices?", next_message="No, the opening hours") is None
    assert judge.complaint(question="Another short joke", next_message="Another short joke") is None
    assert judge.complaint(question="灯塔有多高？", next_message="灯塔有多高") == Complaint.REPEAT


ASKED = {"role": "user", "content": "Weather in Malmö?"}


@pytest.mark.parametrize(
    "messages",
    [
        [ASKED, {"role": "assistant", "content": None, "tool_calls": []}, {"role": "tool", "content": WEATHER}],
        [ASKED, {"role": "user", "content": [{"type": "tool_result", "content": [{"type": "text", "text": WEATHER}]}]}],
        [ASKED, {"type": "function_call_output", "output": WEATHER}],
        [{"role": "system", "content": "Be brief.\n\nContext:\nMalmö is cloudy, at 18 C."}, ASKED],
        [{"role": "user", "content": "<context>Malmö is cloudy, at 18 C.</context>\nWeather in Malmö?"}],
        [HumanMessage("Weather in Malmö?"), AIMessage(""), ToolMessage(WEATHER, tool_call_id="1")],
        [SystemMessage("Context:\nMalmö is cloudy, at 18 C."), ("human", "Weather in Malmö?")],
    ],
)
def test_sources_are_found_in_a_requests_messages(judge, messages):
    assert judge.judge(question=messages, answer="It is 18 C and cloudy in Malmö.").accuracy > 0.8
    assert judge.judge(question=messages, answer="A blizzard will bring 40 cm of snow.").accuracy < REVISE_BELOW


def test_instructions_and_an_earlier_turns_tools_are_no_sources(judge):
    messages = [
        {"role": "system", "content": "You are a helpful assistant. Cite your sources."},
        ASKED,
        {"role": "tool", "content": WEATHER},
        {"role": "assistant", "content": "Cloudy."},
        {"role": "user", "content": "Who wrote Hamlet?"},
    ]
    assert judge.judge(question=messages, answer="William Shakespeare wrote it around 1600.").accuracy is None


@pytest.mark.parametrize(
    ("message", "is_source"),
    [
        ("Context: I am writing a school essay. Who wrote Hamlet?", False),
        ("Context: a school essay.\nQuestion: Who wrote Hamlet?", False),
        ("Context:\n" + "I am writing a long essay for school. " * 20 + "Who wrote Hamlet?", False),
        ("Which of the following documents did he write: Hamlet, or the Magna Carta?", False),
        (f"Context:\n{SOURCES[0] * 4}\n\nQuestion: Who wrote Hamlet?", True),
        (f"Use the following context.\n{SOURCES[0]}\nQuery: Who wrote Hamlet?", True),
        (f"Summarise the following article.\n{SOURCES[0] * 4}", True),
    ],
    ids=range(7),
)
def test_a_users_message_is_a_source_only_if_it_holds_passages(judge, message, is_source):
    judged = judge.judge(question=[{"role": "user", "content": message}], answer="Shakespeare wrote it around 1600.")
    assert (judged.accuracy is not None) == is_source


def test_what_the_question_asserts_is_no_source(judge):
    messages = [{"role": "user", "content": INVENTED}, {"role": "tool", "content": SOURCES[0]}]
    plain = judge.judge(question=INVENTED, answer=INVENTED, sources=SOURCES[:1])
    assert judge.judge(question=messages, answer=INVENTED) == plain


def test_a_question_is_compared_without_the_context_around_it(judge):
    def after(second):
        first, second = (f"<context>{SOURCES[0] * 5}</context>\nQuestion: {q}" for q in ("How tall is it?", second))
        turns = zip(("user", "assistant", "user"), (first, FAITHFUL, second), strict=True)
        return judge.complaint_later("c", [{"role": role, "content": content} for role, content in turns]).result()

    # The last is a regeneration.
    assert list(map(after, ("Who built it?", "That is wrong.", "That is wrong."))) == [None, Complaint.CORRECTION, None]


@given(st.text(), st.text(), st.lists(st.text(), max_size=2))
def test_any_text_is_judged_and_saying_it_twice_is_never_denser(judge, question, answer, sources):
    once = judge.judge(question=question, answer=answer, sources=sources)
    twice = judge.judge(question=question, answer=f"{answer}\n{answer}", sources=sources)
    assert once.density is None or twice.density is None or twice.density <= once.density


def test_bad_input_is_named(judge):
    with pytest.raises(InvalidArgumentError, match="sources: must be text, dicts or documents, not bytes"):
        judge.judge(answer=FAITHFUL, sources=[b"x"])
    with pytest.raises(InvalidArgumentError, match="question: a list must hold messages, not str"):
        judge.judge(answer=FAITHFUL, question=[QUESTION])
    with pytest.raises(InvalidArgumentError, match="5,000,001 characters is outside"):
        judge.judge(answer="x", sources=["y" * 5_000_000])


def test_the_shipped_weights_are_what_the_script_fits(shared):
    from scripts.fit_judge import fit_weights, read_training_sets

    rebuilt, shipped = fit_weights(*read_training_sets(shared / "texts")), shipped_weights()
    assert rebuilt.complaint_threshold == pytest.approx(shipped.complaint_threshold, abs=0.002)
    for name in ("unsupported", "repeated", "complaint"):
        assert getattr(rebuilt, name).weights == pytest.approx(getattr(shipped, name).weights, abs=0.002)
