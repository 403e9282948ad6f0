from hypothesis import given
from hypothesis import strategies as st

from harvest.engine.ids import Ids
from harvest.engine.texts import Texts


@given(st.lists(st.lists(st.text("aé图😀", min_size=1, max_size=4), max_size=40)))
def test_it_numbers_ids_as_a_dict_would(batches):
    ids, expected = Ids(), {}
    for batch in batches:
        assert list(map(ids.find, batch)) == [expected.get(node, -1) for node in batch]
        assert ids.add(batch).tolist() == [expected.setdefault(node, len(expected)) for node in batch]
    assert list(ids.first(len(ids))) == [ids[vertex] for vertex in range(len(ids))] == list(expected)


def test_ids_whose_hashes_collide_stay_apart():
    """Among so many, about twenty pairs share their 31 bits."""
    ids, nodes = Ids(), [f"{number:06}" for number in range(300_000)]
    assert ids.add(nodes).tolist() == ids.add(nodes).tolist() == list(range(len(nodes)))
    assert len(set(ids._names._hashes[: len(nodes)].tolist())) < len(nodes)


@given(st.lists(st.sampled_from([None, "", "\0", "é", "x" * 5000, "{}", {"a": [1.5, None]}, {"a": "é"}])))
def test_texts_come_back_as_they_were_given_and_are_held_once(contents):
    texts = Texts()
    for content, number in zip(contents, texts.add(contents).tolist(), strict=True):
        assert (texts.attributes if isinstance(content, dict) else texts.text)(number) == content
    assert len(texts) == len({repr(content) for content in [None, *contents]})
