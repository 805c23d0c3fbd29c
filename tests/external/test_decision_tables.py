import json

import polars as pl
import pytest

import spanwatch as sw


@pytest.mark.parametrize("name", ["flu", "hiring", "zoo", "vote", "mushroom"])
def test_region_core_and_reduct_are_the_known_ones(outside_data, name):
    folder = outside_data / "decision_tables"
    known = json.loads((folder / "reducts.json").read_text())[name]
    frame = pl.read_csv(folder / f"{name}.csv", infer_schema=False)
    table, decision = frame[:, :-1], frame[:, -1]
    assert sw.positive_region(table, decision).sum() == known["positive_region_size"]
    assert {table.columns[a] for a in sw.rough.core(table, decision)} == set(known["core"])
    assert {table.columns[a] for a in sw.reduct(table, decision)} in map(set, known["reducts"])
