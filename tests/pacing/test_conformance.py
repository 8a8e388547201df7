from scripts.conformance import FOLDER, vectors


def test_the_published_vectors_are_what_the_pacer_does():
    published = {name: (FOLDER / name).read_text(encoding="utf-8") for name in vectors()}
    assert published == vectors(), "if the change is meant, run: python -m scripts.conformance"
