import pytest

import spanwatch as sw
from benchmarks.monitor_study import days_of
from spanwatch.static import select

pytestmark = pytest.mark.compiled


def test_what_looks_at_the_young_dam_find_on_and_off_is_never_confirmed(outside_data):
    dam = sw.read_record(outside_data / "records" / "arch_dam.xlsx")
    dam = select(dam, start="2006-01-01", end="2009-06-30")
    whole = sw.detect(dam)
    monitor = sw.Monitor(dam.names, loads=whole.loads)
    # Looks find changes of 2006 and 2007 from January to August 2008, so those weeks come singly.
    weeks = days_of(dam.values, dam.times, first=730, every=7)[:39]
    news = [one for week in [*weeks, (dam,)] for one in monitor.update(*week)]
    assert "confirmed" not in [one.status for one in news]
    standing = {one.sensors for one in monitor.changes if one.status != "withdrawn"}
    assert standing <= {one.sensors for one in whole.changes}
