from hypothesis import given
from hypothesis import strategies as st

from harvest.engine.ids import Ids


class Colliding(str):
    def __hash__(self):
        return -(len(self) % 2)


@given(
    st.lists(st.lists(st.text("aé图😀", min_size=1, max_size=4), max_size=40)),
    st.sampled_from([str, Colliding]),
)
def test_it_numbers_ids_as_a_dict_would(batches, kind):
    ids, expected = Ids(), {}
    for batch in batches:
        nodes = list(map(kind, batch))
        assert list(map(ids.find, nodes)) == [expected.get(node, -1) for node in batch]
        assert ids.add(nodes).tolist() == [expected.setdefault(node, len(expected)) for node in batch]
    assert list(ids) == [ids[vertex] for vertex in range(len(ids))] == list(expected)
