import numpy as np
import pytest

import braze


@pytest.fixture
def options(tmp_path):
    earlier, options = braze.kernel_cache_options(), braze.KernelCacheOptions()
    options.folder = tmp_path / "cach\udce9"
    yield options
    braze.set_kernel_cache_options(earlier)


def compile_a_kernel():
    assert braze.jit(lambda x: x * 3 - 4711)(np.int16([1])).tolist() == [-4708]


def test_a_kernel_that_left_memory_comes_from_disk(options, tmp_path):
    options.memory_entries = 0
    braze.set_kernel_cache_options(options)
    assert braze.kernel_cache_options().folder == str(tmp_path / "cach\udce9")
    before = braze.kernel_cache_stats()
    compile_a_kernel()
    compile_a_kernel()
    after = braze.kernel_cache_stats()
    assert (after.compilations - before.compilations, after.disk_hits - before.disk_hits) == (1, 1)
    assert after.entries == 0 and "entries=0" in repr(after)
    assert braze.disk_cache_usage().entries == 1
    assert braze.clear_disk_cache().bytes > 0
    assert repr(braze.disk_cache_usage()) == "DiskCacheUsage(entries=0, bytes=0)"


def test_an_empty_folder_turns_the_disk_cache_off(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options.folder, options.memory_entries = "", 0
    braze.set_kernel_cache_options(options)
    compile_a_kernel()
    assert braze.kernel_cache_options().folder == "" and not list(tmp_path.iterdir())


def test_a_negative_limit_or_a_misspelt_one_is_refused(options):
    with pytest.raises(TypeError):
        options.memory_bytes = -1
    with pytest.raises(AttributeError, match="memory_size"):
        options.memory_size = 1
