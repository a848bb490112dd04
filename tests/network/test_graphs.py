from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from labproof_network.graphs import Components, Separators, loops

vertices = st.integers(0, 8)
edge_lists = st.lists(st.tuples(vertices, vertices), max_size=14)
quick = settings(derandomize=True, deadline=None, max_examples=300)


def reached(start, edges, without=None):
    seen = {start}
    for _ in edges:
        seen |= {y for a, b in edges for x, y in ((a, b), (b, a)) if x in seen and y != without}
    return seen


@quick
@given(edge_lists, vertices, vertices)
def test_components_agree_with_a_search(edges, a, b):
    island = Components(edges).find
    assert (island(a) == island(b)) == (b in reached(a, edges))


@quick
@given(edge_lists, vertices, vertices)
def test_separators_agree_with_removing_each_vertex(edges, a, b):
    separators = Separators(edges)
    assert separators.connected(a, b) == (b in reached(a, edges))
    if b in reached(a, edges):
        cuts = {v for v in range(9) if v not in (a, b) and b not in reached(a, edges, without=v)}
        assert sorted(separators.between(a, b)) == sorted(cuts)


@quick
@given(edge_lists)
def test_loops_are_real_and_none_is_left_once_they_are_cut(edges):
    def successors(pairs):
        return {a: [y for x, y in pairs if x == a] for a, _ in pairs}

    found = list(loops(successors(edges)))
    for loop in found:
        assert set(pairwise([*loop, loop[0]])) <= set(edges)
    rest = set(edges) - {(loop[-1], loop[0]) for loop in found}
    for _ in edges:
        rest = {(a, b) for a, b in rest if b in successors(rest)}
    assert rest == set()


def test_a_long_chain_needs_no_recursion():
    chain = list(pairwise(range(5000)))
    assert len(list(Separators(chain).between(0, 4999))) == 4998
    assert [len(loop) for loop in loops({a: [b] for a, b in [*chain, (4999, 0)]})] == [5000]
