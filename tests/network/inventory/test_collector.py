import gc
from concurrent.futures import ThreadPoolExecutor

from labproof_network.inventory import collector_paused


def test_the_collector_rests_until_the_last_thread_is_done():
    first, second = collector_paused(), collector_paused()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        paused = not gc.isenabled()
        other.submit(second.__exit__, None, None, None).result()
    assert paused
    assert gc.isenabled()


def test_a_collector_that_was_off_stays_off():
    gc.disable()
    try:
        with collector_paused():
            pass
        assert not gc.isenabled()
    finally:
        gc.enable()
