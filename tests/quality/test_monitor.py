"""The status of an error target, on seeded streams of labels. The target is 5%."""

import pytest

from benchmarks.error_target import ever_broken, looks_that_hold, median_wait
from gateway.quality.intervals import lower_bound, upper_bound
from gateway.quality.monitor import Monitor
from tests.support import needs


def after(*labels, target=0.05):
    """Each of `labels` is a list, with True for a wrong answer."""
    monitor = Monitor(target)
    for part in labels:
        for wrong in part:
            monitor.add(wrong)
    return monitor


def one_wrong_in(every, count):
    return [number % every == every - 1 for number in range(count)]


@pytest.mark.parametrize("streams", [50, 1000])
def test_it_is_rarely_wrong_and_soon_right_although_looked_at_after_every_label(streams):
    if streams == 1000:
        needs.slow("it looks at millions of labels")
    assert ever_broken(streams, error=0.05) <= 0.05
    assert median_wait(streams, "broken", before=0.02, after=0.3, change_at=1000) <= 40
    assert looks_that_hold(streams, error=0.07) <= 0.05
    assert median_wait(streams, "holds", before=0.01, after=0.01, change_at=0) <= 200


def test_the_bounds_are_clopper_and_pearsons():
    assert upper_bound(0, 59) == pytest.approx(1 - 0.05 ** (1 / 59))
    assert upper_bound(5, 100) == pytest.approx(0.10225, abs=1e-5)
    assert lower_bound(5, 100) == pytest.approx(0.01991, abs=1e-5)
    assert (lower_bound(0, 0), upper_bound(0, 0), upper_bound(7, 7)) == (0, 1, 1)


def test_it_says_how_many_more_labels_would_settle_it():
    assert (after().status(), after().labels_to_settle()) == ("unknown", 59)
    assert (after([False] * 58).labels_to_settle(), after([False] * 59).status()) == (1, "holds")
    assert after(one_wrong_in(20, 400)).labels_to_settle() is None  # exactly at the target
    more = after(one_wrong_in(10, 60)).labels_to_settle()
    assert after(one_wrong_in(10, 60 + more // 2)).status() == "unknown"
    assert after(one_wrong_in(10, 60 + more * 2)).status() == "broken"


def test_a_long_good_record_does_not_hide_a_change():
    monitor = after(one_wrong_in(100, 20_000), one_wrong_in(3, 60))
    assert monitor.status() == "broken" and monitor.interval()[0] > 0.05


def test_a_broken_target_clears_only_once_later_labels_show_that_it_holds():
    bad = one_wrong_in(3, 90)
    assert [after(bad, [False] * right).status() for right in (0, 50, 200)] == ["broken", "broken", "holds"]
    assert after(bad, one_wrong_in(20, 2000)).status() == "broken"
    assert after(bad, [False] * 200, bad).status() == "broken"


def test_a_small_target_can_be_shown_to_hold():
    assert after([False] * 3000, target=0.001).status() == "holds"


def test_with_no_target_there_are_only_the_bounds():
    monitor = after(one_wrong_in(2, 100), target=None)
    assert (monitor.status(), monitor.labels_to_settle()) == ("unknown", None)
    assert monitor.interval() == pytest.approx((0.414, 0.586), abs=1e-3)
