import gc

import pytest
from numba.core.errors import TypingError

from spanwatch_kernels.jit import kernel


@pytest.mark.compiled
@pytest.mark.parametrize("name", ["_data_name", "_save_data", "_save_index"])
def test_a_renamed_attribute_of_numbas_cache_costs_only_the_cache(monkeypatch, tmp_path, name):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.delattr(f"numba.core.caching.IndexDataCacheFile.{name}")

    @kernel()
    def double(value):
        return 2 * value

    assert double(21) == 42
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.compiled
@pytest.mark.parametrize("collecting", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(collecting):
    gc.enable() if collecting else gc.disable()
    try:
        halve = kernel(cache=False)(lambda value: value / 2)
        assert halve(1) == 0.5
        with pytest.raises(TypingError):
            halve(None)
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
