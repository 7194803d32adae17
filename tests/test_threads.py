import pytest

from segmenter.errors import Cancelled
from segmenter.progress import Watcher, watching
from segmenter.threads import map_chunks, map_items, thread_limit


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_chunks_come_back_in_order_and_calls_nest(threads):
    with thread_limit(threads):
        nested = map_items(lambda n: map_chunks(lambda *span: span, n, 4), range(30))
    assert nested[0] == [] and nested[10] == [(0, 4), (4, 8), (8, 10)]


def test_an_error_in_any_thread_reaches_the_caller():
    with thread_limit(4), pytest.raises(ZeroDivisionError):
        map_items(lambda n: 1 / (n - 500), range(1000))


def test_cancelling_stops_every_thread():
    done = []
    watcher = Watcher(cancelled=lambda: len(done) >= 10)
    with thread_limit(4), watching(watcher), pytest.raises(Cancelled):
        map_items(done.append, range(1000))
    assert len(done) < 15
