import numpy as np
import pytest

import braze


def test_options_reach_the_batch():
    collate = braze.Collator(pad_value=-1, max_length=3, side="left", multiple_of=2, mask=True)
    values, lengths, mask = collate([np.arange(5), np.arange(1)])
    assert values.tolist() == [[-1, 0, 1, 2], [-1, -1, -1, 0]] and lengths.tolist() == [3, 1]
    assert (mask == (values >= 0)).all()
    fixed = braze.Collator("pad_to_fixed", max_length=(2, 3), ragged_axes=(0, 1))
    assert fixed([np.ones((1, 1))]).values.shape == (1, 2, 3)


def test_fields_are_collated_apart():
    samples = [
        {"ids": [5, 6], "pair": (np.ones((1, 2)), 3), "name": "a", "weight": np.array(0.5)},
        {"ids": [], "pair": (np.ones((2, 2)), 4), "name": "b", "weight": np.array(1.5)},
    ]
    batch = braze.Collator()(samples)
    assert (
        batch["ids"].values.tolist() == [[5, 6], [0, 0]] and batch["ids"].values.dtype == np.int64
    )
    assert batch["pair"][0].lengths.tolist() == [1, 2] and batch["pair"][1].tolist() == [3, 4]
    assert batch["name"] == ["a", "b"] and batch["weight"].tolist() == [0.5, 1.5]


def test_lists_of_numbers_are_vectors_and_lists_of_words_stay():
    collate = braze.Collator()
    assert collate([list(np.arange(2)), np.array([5, 6])]).values.tolist() == [[0, 1], [5, 6]]
    assert collate([{"words": ["a", "b"]}, {"words": ["c"]}]) == {"words": [["a", "b"], ["c"]]}


def test_stacking_gives_a_plain_array():
    assert braze.Collator("stack")([np.arange(2), np.arange(2)[::-1]]).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([1, "a"], "int, str"),
        ([], "no samples"),
        ([np.ones(2), np.ones(2, np.float32)], "f32"),
        ([{"a": 1}, {"b": 1}], "keys"),
        ([{"a": 1}, 1], "keys"),
        ([(1, 2), (1,)], "2 fields"),
        ([(1, 2), 1], "2 fields"),
    ],
)
def test_samples_that_disagree_are_refused(samples, message):
    with pytest.raises(braze.UsageError, match=message):
        braze.Collator()(samples)


def test_the_padding_may_be_a_numpy_scalar():
    lowest = np.finfo(np.float32).min
    batch = braze.Collator(pad_value=lowest)([np.ones(2, np.float32), np.ones(1, np.float32)])
    assert batch.values.tolist() == [[1, 1], [1, lowest]]
    with pytest.raises(TypeError, match="expected a number, not str"):
        braze.Collator(pad_value="0")
