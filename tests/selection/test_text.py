"""Learning from words, citations, meaning and a topic."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from harvest import Session
from harvest.features import Feature
from harvest.learners import text
from harvest.selection import harvester, vectors
from harvest.selection.documents import hint_row
from harvest.text import encoders
from harvest.text.encoders import Encoder
from harvest.wire import DEFAULT_ENCODER
from tests.engine.campaigns import advance, picked, report

ANIMALS = ["tiger", "sparrow", "salmon", "horse", "dolphin", "rabbit", "eagle", "frog", "wolf", "penguin"]
OTHERS = ["algebra", "violin", "mortgage", "parliament", "granite", "bicycle", "sonnet", "laptop", "tax"]


def filler(rng, count):
    return " ".join(f"w{number}" for number in rng.integers(400, size=count))


def pool(describe, size=300, **settings):
    """How many records are read until every tenth, the targets, is found. They come first in no list."""
    rng = np.random.default_rng(0)
    session = Session(size, ["0", "1"], follow="none", random_seed=0, **{"encoder": None} | settings)
    session.add_candidates(
        {"node": node, **describe(node % 10 == 0, rng)} for node in rng.permutation(size).tolist()
    )
    picks = advance(session, lambda node: {"node": node, "target": int(node) % 10 == 0}, size)
    return 1 + max(place for place, pick in enumerate(picks) if int(pick.node) % 10 == 0), session


@pytest.mark.parametrize(
    "describe",
    [
        lambda hit, rng: {"text": f"{filler(rng, 600)} {'coral reef ' * 3 * hit}"},
        lambda hit, rng: {"text": f"{filler(rng, 3)} {'heart attack' if hit else 'attack heart'}"},
        lambda hit, rng: {"text": f"{filler(rng, 3)} {'किताब' if hit else 'कुतुब'}"},
        lambda hit, rng: {
            "text": f"{filler(rng, 3)} bleach{rng.choice(['ed', 'ing', 'es'])}" if hit else filler(rng, 4)
        },
        lambda hit, rng: {"neighbors": [f"ref{100 * hit + ref}" for ref in rng.integers(12, size=6)]},
    ],
    ids=["the end of a long text", "word order", "combining marks", "stems", "shared references"],
)
def test_a_pool_is_ranked_by(describe):
    assert pool(describe)[0] < 90


@pytest.mark.parametrize("directed", [False, True])
def test_records_that_the_same_works_cite_are_alike(directed):
    session = Session(99, ["hit", "miss"], follow="none", directed=directed, random_seed=0)
    lists = {"survey": ["hit", "alike"], "other survey": ["miss", *range(30)]}
    session.add_candidates([*range(30), "hit", "miss", "alike"])
    session.add_candidates({"node": node, "neighbors": cited} for node, cited in lists.items())
    for node in picked(session, 2):
        report(session, node, node == "hit")
    assert {each.node for each in session.frontier(limit=2).items} == {"survey", "alike"}


def test_neither_bookkeeping_nor_the_order_of_a_pool_is_learned():
    assert pool(lambda hit, rng: {"text": filler(rng, 5), "attributes": {"_included": bool(hit)}})[0] > 240


def animals(**settings):
    session = Session(10, random_seed=0, **settings)
    session.add_candidates({"node": word, "text": word} for word in OTHERS + ANIMALS)
    return session


def test_meaning_carries_a_few_labels_over_to_texts_with_no_word_in_common():
    session = animals()
    session.report([{"node": word, "target": word in ANIMALS} for word in ANIMALS[:3] + OTHERS[:3]])
    assert set(picked(session, 5)) <= set(ANIMALS)
    assert session.info().encoder_error is None


def test_a_topic_guides_the_first_pick_and_can_be_changed():
    session = animals(topic="wild animals and birds")
    assert "topic" in session.frontier(limit=1).items[0].why
    assert set(picked(session, 3)) <= set(ANIMALS)
    session.update(topic="stringed musical instruments")
    assert picked(session) == ["violin"]


def test_a_topic_guides_by_its_words_where_there_is_no_encoder():
    session = animals(topic="The violins of Cremona", encoder=None)
    (first,) = session.frontier(limit=1).items
    assert (first.node, first.why) == ("violin", "It has words of the topic: violin.")


def test_short_words_of_the_topic_are_named_unless_they_are_common():
    session = Session(5, topic="HIV in children", encoder=None)
    session.add_candidates(
        {"node": n, "text": f"rain in town{n}" if n else "HIV in adults"} for n in range(20)
    )
    assert session.frontier(limit=1).items[0].why == "It has words of the topic: hiv."


def large_pool(monkeypatch, **settings):
    """Too large to score at once. Its last record is like its first, and most vertices are only cited."""
    monkeypatch.setattr(harvester, "RESCORED", 64)
    rng = np.random.default_rng(0)
    session = Session(99, follow="none", encoder=None, random_seed=0, **settings)
    for node in range(200):
        words = "coral reef" if node in (0, 199) else filler(rng, 5)
        session.add_candidates(
            [{"node": node, "text": words, "neighbors": [f"{node}.{n}" for n in range(9)]}]
        )
    return session


def test_a_new_topic_ranks_all_of_a_large_pool_at_once(monkeypatch):
    session = large_pool(monkeypatch, topic="w1 w2 w3")
    session.update(topic="coral")
    assert set(picked(session, 2)) == {"0", "199"}


def test_a_new_best_record_of_a_large_pool_comes_up_within_a_few_picks(monkeypatch):
    session = large_pool(monkeypatch)
    session.report([{"node": node, "target": node == 0} for node in range(100)])
    assert "199" in [picked(session)[0] for _ in range(8)]


def test_a_reader_neither_keeps_scores_nor_sets_off_a_models_failure(monkeypatch):
    session = large_pool(monkeypatch, strategy={"text_model": (model := Longest())})
    session.report([{"node": node, "target": node == 0} for node in range(4)])
    with monkeypatch.context() as during:
        during.setattr(model, "score", lambda rows: 1 / 0)
        assert len(session.frontier(limit=200).items) == 196
    picked(session)
    assert not [learner.error for learner in session.info().learners if learner.error]


def test_an_encoder_that_arrives_late_is_put_to_use_at_once():
    allowed = encoders.allowed.set([])
    session = animals(topic="stringed musical instruments")
    session.add_candidates({"node": n, "text": "tax"} for n in range(99))
    encoders.allowed.reset(allowed)
    assert "words alone" in session.info().encoder_error
    session.update(metadata={"any": "event"})
    assert (picked(session), session.info().encoder_error) == (["violin"], None)


def test_an_encoder_that_fails_later_costs_no_call(monkeypatch):
    session = animals(topic="wild animals and birds")
    monkeypatch.setattr(encoders.get(DEFAULT_ENCODER), "_model", lambda ids: 1 / 0)
    session.add_candidates([{"node": "new", "text": "a new text"}])
    assert set(picked(session, 3)) <= {*ANIMALS, "new"}
    assert "failed: division by zero" in session.info().encoder_error


def test_a_wrong_topic_fades():
    def describe(hit, rng):
        return {"text": f"{filler(rng, 8)} {'reef' if hit else rng.choice(['soil', 'rain', 'ice'])}"}

    assert pool(describe, topic="soil")[0] < pool(describe)[0] + 15


def test_each_text_is_encoded_once_at_a_bounded_rate_and_the_best_first(monkeypatch):
    encoded, encode = [], Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda self, texts: encoded.extend(map(tuple, texts)) or encode(self, texts)
    )
    monkeypatch.setattr(vectors, "MOST_TOKENS", 100)
    session = Session(10, random_seed=0)
    links = [{"node": n, "text": f"page {n % 500}", "promising": n == 999} for n in range(1000)]
    report(session, "hub", neighbors=links)
    documents = session.core.policy.evidence.relevance.documents
    assert documents.vectors.slots(documents.texts[hint_row(np.array([1000]))]).all()
    advance(session, lambda node: {"node": node, "target": int(node) % 2 == 0}, 10)
    assert len(encoded) == len(set(encoded)) > 50
    assert sum(map(len, encoded)) < 2 * 100 + 10 * vectors.TOKENS_A_PICK + 32


class Longest:
    def fit(self, rows, labels, weights, rng):
        pass

    def score(self, rows):
        return np.array([len(each) for each in rows.texts()])


class Broken(Longest):
    def score(self, rows):
        return [np.nan] * len(rows)


@pytest.mark.parametrize(
    "model", [Longest(), LogisticRegression(), Broken()], ids=lambda model: type(model).__name__
)
def test_the_text_model_can_be_replaced(model):
    def describe(hit, rng):
        mark = "-" * 99 if type(model) is Longest else "reef"  # Only that model can see the first.
        return {"text": f"{filler(rng, 3)} {mark * hit}"}

    read, session = pool(describe, 150, strategy={"text_model": model})
    assert read < 45
    errors = {learner.name: learner.error for learner in session.info().learners if learner.error}
    assert list(errors) == ["text_model"] * isinstance(model, Broken)


def test_the_rows_and_the_svm_agree_with_scikit_learns(monkeypatch):
    monkeypatch.setattr(text, "EPOCHS", 200)
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{number}" for number in rng.integers(12, size=20)) for _ in range(60)]
    session = Session(1, encoder=None)
    session.add_candidates({"node": node, "text": each} for node, each in enumerate(texts))
    documents, numbers = (
        session.core.policy.evidence.relevance.documents,
        hint_row(np.arange(60, dtype=np.int32)),
    )
    rows = documents.rows(numbers, documents.columns(numbers, np.zeros(0, np.float32)))
    reference, matrix = (
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(texts),
        rows.matrix(),
    )
    apart = ~np.eye(60, dtype=bool)  # A term of one text alone has no column.
    assert (matrix @ matrix.T).toarray()[apart] == pytest.approx(
        (reference @ reference.T).toarray()[apart], abs=1e-5
    )

    labels, weights, model = (
        (rng.random(60) < 0.3).astype(np.float32),
        rng.uniform(0.5, 3, 60),
        text.TextSvm(5),
    )
    held_out = model.fit(rows, labels, weights, rng)

    def scores(inside):
        svm = LinearSVC(C=5, intercept_scaling=text.BIAS**0.5, tol=1e-8, max_iter=10**5)
        return matrix @ svm.fit(matrix.toarray()[inside], labels[inside], weights[inside]).coef_[0]

    assert model.score(rows) == pytest.approx(scores(slice(None)), abs=0.01)
    first = text.folds(rows, labels) == 0
    assert held_out[first] == pytest.approx(scores(~first)[first], abs=0.01)


@pytest.mark.parametrize(("topic", "lowest", "highest"), [("reef", 1, 9), ("soil", -0.01, 0.1)])
def test_a_topic_counts_only_as_far_as_the_targets_bear_it_out(topic, lowest, highest):
    session = Session(10, topic=topic, encoder=None, random_seed=0)
    session.add_candidates(
        {"node": node, "text": ["reef", "soil", *OTHERS][node % 11]} for node in range(220)
    )
    session.report([{"node": node, "target": True} for node in (0, 11, 22, 33)])
    like_topic = session.core.state.graph.ids.find(str(44 + (topic == "soil")))
    assert lowest < session.core.policy.evidence.features_of(like_topic)[Feature.TOPIC_WORDS] < highest
