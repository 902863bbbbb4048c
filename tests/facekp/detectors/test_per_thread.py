from concurrent.futures import ThreadPoolExecutor

from facekp.detectors.per_thread import PerThread


def test_a_thread_keeps_its_own_detector_but_not_one_that_made_a_large_scan():
    detectors = PerThread(object, keep_up_to=100)
    mine = detectors.for_scan(100)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(detectors.for_scan, 100).result() is not mine
    assert detectors.for_scan(101) is not mine
    assert detectors.for_scan(1) is mine
