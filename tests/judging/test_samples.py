"""Which windows give a time, and when there are enough of them."""

import pytest

from worker.referee.samples import HandoverTooLong, TimingSamples


def samples_of(windows_ms, calls):
    samples = TimingSamples(calls, budget_seconds=1000, stable_error=0.002)
    for ms in windows_ms:
        samples.add(ms, disturbed=False)
    return samples


def test_disturbed_windows_are_left_out_while_there_are_quiet_ones():
    samples = TimingSamples(calls=2, budget_seconds=1000, stable_error=0.002)
    for _ in range(10):
        samples.add(50.0, disturbed=True)
    assert not samples.complete()
    assert samples.timing(handover_ms=1).disturbed
    for _ in range(6):
        samples.add(5.0, disturbed=False)
    assert samples.complete()
    timing = samples.timing(handover_ms=1)
    assert (timing.median_ms, timing.p90_ms, timing.disturbed) == (2.0, 2.0, False)


@pytest.mark.parametrize(("third_ms", "complete"), [(5.005, True), (5.02, False)])
def test_three_windows_are_enough_only_if_all_agree(third_ms, complete):
    samples = TimingSamples(calls=2, budget_seconds=1000, stable_error=0.002)
    for ms in (5.0, 5.0, third_ms):
        assert not samples.complete()
        samples.add(ms, disturbed=False)
    assert samples.complete() == complete


def test_a_hand_over_longer_than_a_window_is_a_fault_and_an_unknown_one_a_disturbance():
    samples = samples_of([1.0] * 6, calls=2)
    with pytest.raises(HandoverTooLong):
        samples.timing(handover_ms=2)
    assert samples.timing(handover_ms=1.01).median_ms == 0.05
    unknown = samples.timing(handover_ms=None)
    assert (unknown.median_ms, unknown.disturbed) == (0.5, True)


def test_an_allowance_is_taken_off_a_window_that_is_nearly_all_hand_over():
    samples = samples_of([0.36] * 3, calls=1)
    assert samples.timing(handover_ms=0.35, less_ms=0.02).median_ms == pytest.approx(0.016)
    assert samples.timing(handover_ms=0.35, less_ms=0.3).median_ms == 0.008


def test_no_call_is_shorter_than_an_honest_runners_own_work():
    assert samples_of([0.305] * 3, calls=100).timing(handover_ms=0.3).samples_ms == [0.008] * 3


@pytest.mark.parametrize(
    ("windows_ms", "calls", "kept_ms"),
    [
        ([14.7, 14.5, 22.6, 14.3, 22.5, 20.6, 20.7, 14.9, 20.1], 100, [14.7, 14.5, 14.3, 14.9]),
        ([13.0, 15.3, 10.0, 11.3, 15.3, 9.7], 100, [10.0, 11.3, 9.7]),
        ([13.0, 15.3, 10.0, 11.3], 1, [13.0, 15.3, 10.0, 11.3]),
    ],
    ids=["slow for a while", "never quiet", "long calls, whose time may follow their inputs"],
)
def test_windows_of_short_calls_that_the_host_slowed_are_left_out(windows_ms, calls, kept_ms):
    timing = samples_of(windows_ms, calls).timing(handover_ms=0)
    assert timing.samples_ms == pytest.approx([ms / calls for ms in kept_ms])


def test_slowed_windows_do_not_make_a_time_stable():
    assert not samples_of([10.0, 15.0, 15.0, 15.1, 15.1, 15.1, 15.1], calls=100).complete()
    assert samples_of([10.0, 15.0, 10.0, 15.1, 10.01], calls=100).complete()
