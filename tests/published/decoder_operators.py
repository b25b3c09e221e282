"""Models of one node, for the operators that ONNX Runtime defines and published decoders use."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from comparison import compare

HEADS = 4
GROUPS = 2
HEAD_SIZE = 32
WIDTH = HEADS * HEAD_SIZE
POSITIONS = 16

generator = np.random.default_rng(0)


@dataclass
class Case:
    name: str
    operator: str
    inputs: Sequence[np.ndarray | None]
    attributes: dict[str, float] = field(default_factory=dict)
    outputs: Sequence[str] = ("y",)
    # The positions of the inputs that the model holds, as it would hold weights.
    constants: Sequence[int] = ()
    domain: str = "com.microsoft"


def normal(*shape: int) -> np.ndarray:
    return generator.standard_normal(shape, np.float32)


def random_bytes(*shape: int) -> np.ndarray:
    return generator.integers(0, 256, shape, np.uint8)


def rotary_tables(turned: int) -> list[np.ndarray]:
    angles = normal(POSITIONS, turned // 2)
    return [np.cos(angles), np.sin(angles)]


def packed_product(
    name: str,
    *,
    rows: Sequence[int] = (2, 3),
    terms: int = 96,
    block: int = 32,
    bits: int = 4,
    zeros: str = "absent",
    bias: bool = False,
    flat: bool = False,
) -> Case:
    columns = 10
    blocks = -(-terms // block)
    weights = random_bytes(columns, blocks, block * bits // 8)
    zero_points = {
        "absent": None,
        "packed": random_bytes(columns, -(-blocks * bits // 8)),
        "real": normal(columns, blocks) + 8,
    }[zeros]
    per_block = [
        x.ravel() if flat and x is not None else x for x in (normal(columns, blocks), zero_points)
    ]
    inputs = [normal(*rows, terms), weights, *per_block, None, normal(columns) if bias else None]
    attributes: dict[str, float] = {"K": terms, "N": columns, "bits": bits, "block_size": block}
    return Case(name, "MatMulNBits", inputs, attributes, constants=range(1, 6))


def packed_products() -> Iterator[Case]:
    yield packed_product("plain")
    yield packed_product("one_row", rows=(1,), terms=256, block=128, zeros="packed")
    yield packed_product("odd_count_of_blocks", zeros="packed", bias=True)
    yield packed_product("partial_block", terms=41, block=16, zeros="packed")
    yield packed_product("block_beyond_terms", terms=40, block=64)
    yield packed_product("flat_scales", zeros="packed", flat=True)
    yield packed_product("real_zero_points", terms=80, zeros="real")
    yield packed_product("8_bits", bits=8)
    yield packed_product("8_bits_zero_points", bits=8, terms=80, zeros="packed", bias=True)


def grouped_attention(
    name: str,
    steps: int,
    totals: Sequence[int],
    *,
    room: int | None = None,
    packed: bool = False,
    turned: int = 0,
    ids: bool = False,
    bias: bool = False,
    **attributes: float,
) -> Case:
    """`totals` counts each sample's keys, with the new ones. `room` is the length of the past."""
    batch, total = len(totals), max(totals)
    parts = [normal(batch, steps, count * HEAD_SIZE) for count in (HEADS, GROUPS, GROUPS)]
    inputs: list[np.ndarray | None] = [np.concatenate(parts, 2), None, None] if packed else [*parts]
    if room is None:
        inputs += [None, None]
    else:
        # What the present holds after a sample's keys is unspecified, so the past has zeros there.
        filled = np.arange(room)[:, None] < np.reshape(totals, (-1, 1, 1, 1)) - steps
        inputs += [normal(batch, GROUPS, room, HEAD_SIZE) * filled for _ in range(2)]
    inputs += [np.array(totals, np.int32) - 1, np.array(total, np.int32)]
    inputs += rotary_tables(turned) if turned else [None, None]
    inputs.append(generator.integers(0, POSITIONS - steps, (batch, steps)) if ids else None)
    inputs.append(normal(batch, 1, steps, total) if bias else None)
    attributes |= {"num_heads": HEADS, "kv_num_heads": GROUPS, "do_rotary": int(turned > 0)}
    return Case(name, "GroupQueryAttention", inputs, attributes, ("y", "keys", "values"), (7, 8))


def grouped_attentions() -> Iterator[Case]:
    case = grouped_attention
    yield case("prompt", 5, [5, 5])
    yield case("prompt_empty_past", 5, [5], room=0, packed=True, turned=HEAD_SIZE)
    yield case("prompt_padded", 5, [5, 3], room=0)
    yield case("prompt_padded_rotary", 5, [3, 5], room=0, turned=HEAD_SIZE)
    yield case("prompt_padded_window", 7, [7, 3], local_window_size=2)
    yield case("prompt_window", 7, [7], local_window_size=3)
    yield case("prompt_softcap_scale", 5, [5], softcap=1.5, scale=0.4)
    yield case("prompt_position_ids", 5, [5, 5], turned=HEAD_SIZE, ids=True)
    yield case("prompt_bias_softcap", 5, [5, 5], bias=True, softcap=1.5)
    yield case("later_prompt", 3, [7], room=4, turned=HEAD_SIZE)
    yield case("later_prompt_position_ids", 3, [7], room=4, turned=HEAD_SIZE, ids=True)
    yield case("first_step", 1, [1, 1], room=0, turned=HEAD_SIZE)
    yield case("step", 1, [7, 7], room=6)
    yield case("step_padded", 1, [4, 7], room=6, packed=True, turned=HEAD_SIZE)
    yield case("step_spare_room", 1, [7, 4], room=12, turned=HEAD_SIZE, rotary_interleaved=1)
    yield case("step_partial_rotary", 1, [7], room=6, turned=HEAD_SIZE // 2)
    yield case("step_window", 1, [7, 2, 5], room=6, local_window_size=3)
    yield case("step_position_ids_bias", 1, [7, 5], room=6, turned=HEAD_SIZE, ids=True, bias=True)


def attention(
    name: str,
    *,
    steps: int = 3,
    keys: int = 5,
    past: int = 0,
    value_width: int = WIDTH,
    bias: bool = False,
    mask: np.ndarray | None = None,
    score_bias: np.ndarray | None = None,
    **attributes: float,
) -> Case:
    inputs = [
        normal(2, steps, WIDTH),
        normal(2, keys, WIDTH),
        normal(2, keys, value_width),
        normal(2 * WIDTH + value_width) if bias else None,
        None if mask is None else mask.astype(np.int32),
        score_bias,
        *(normal(2, HEADS, past, HEAD_SIZE) if past else None for _ in range(2)),
    ]
    outputs = ("y", "keys", "values") if past else ("y",)
    return Case(name, "MultiHeadAttention", inputs, attributes | {"num_heads": HEADS}, outputs)


def attentions() -> Iterator[Case]:
    lengths = np.array([5, 2])
    counts = np.arange(5) < lengths[:, None]
    yield attention("plain")
    yield attention("bias_scale", bias=True, value_width=WIDTH // 2, scale=0.4)
    yield attention("mask_of_lengths", mask=lengths)
    yield attention("mask_of_keys", mask=counts, mask_filter_value=-2.0)
    yield attention("mask_of_pairs", mask=np.stack([counts, ~counts | counts[1], counts[::-1]], 1))
    yield attention("score_bias", mask=counts, score_bias=normal(1, HEADS, 3, 5))
    yield attention("unidirectional", steps=5, unidirectional=1, mask=counts)
    yield attention("unidirectional_past", keys=3, past=4, unidirectional=1, bias=True)
    yield attention("step", steps=1, keys=1, past=4, mask=counts, score_bias=normal(2, 1, 1, 5))
    split = [normal(2, 3, WIDTH), normal(2, HEADS, 5, HEAD_SIZE), normal(2, HEADS, 5, HEAD_SIZE)]
    yield Case("split_keys", "MultiHeadAttention", split, {"num_heads": HEADS})
    yield Case(
        "split_keys_bias", "MultiHeadAttention", [*split, normal(3 * WIDTH)], {"num_heads": HEADS}
    )


def rotary_embeddings() -> Iterator[Case]:
    def case(name: str, x: np.ndarray, ids: np.ndarray, **attributes: int) -> Case:
        tables = rotary_tables(attributes.get("rotary_embedding_dim", HEAD_SIZE))
        return Case(name, "RotaryEmbedding", [x, ids, *tables], {**attributes}, constants=(2, 3))

    joined, split = normal(2, 3, WIDTH), normal(2, HEADS, 3, HEAD_SIZE)
    ids = generator.integers(0, POSITIONS, (2, 3))
    yield case("joined", joined, ids)
    yield case("joined_offset", joined, np.array([5]), interleaved=1)
    yield case("joined_partial", joined, ids, num_heads=HEADS, rotary_embedding_dim=8)
    yield case("split", split, ids, interleaved=1)
    yield case("split_partial", split, np.array([5]), num_heads=HEADS, rotary_embedding_dim=8)


def normalizations() -> Iterator[Case]:
    x, skip = normal(2, 3, 20), normal(2, 3, 20)
    scale, shift, bias = normal(3, 20)
    operator = "SimplifiedLayerNormalization"
    yield Case("plain", operator, [x, scale], domain="")
    attributes = {"axis": 1, "epsilon": 0.5}
    yield Case("two_axes", operator, [x, normal(3, 20)], attributes, ("y", "inverse"), domain="")
    with_sum = ("y", "", "", "sum")
    operator = "SkipSimplifiedLayerNormalization"
    yield Case("plain", operator, [x, skip, scale])
    yield Case("bias_sum", operator, [x, skip, scale, bias], {"epsilon": 0.5}, with_sum)
    yield Case("shared_skip", operator, [x, skip[0], scale], outputs=with_sum)
    operator = "SkipLayerNormalization"
    yield Case("plain", operator, [x, skip, scale])
    yield Case("bias_sum", operator, [x, skip, scale, shift, bias], {"epsilon": 0.5}, with_sum)


def cases() -> Iterator[Case]:
    yield from packed_products()
    yield from grouped_attentions()
    yield from attentions()
    yield from rotary_embeddings()
    yield from normalizations()


def check_case(braze: Path, case: Case, folder: Path) -> None:
    helper = onnx.helper
    arrays = {f"x{i}": x for i, x in enumerate(case.inputs) if x is not None}
    held = {f"x{i}" for i in case.constants}
    feed = {name: x for name, x in arrays.items() if name not in held}
    names = ["" if x is None else f"x{i}" for i, x in enumerate(case.inputs)]
    while not names[-1]:
        names.pop()
    graph = helper.make_graph(
        [
            helper.make_node(
                case.operator, names, case.outputs, domain=case.domain, **case.attributes
            )
        ],
        case.name,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            for name in case.outputs
            if name
        ],
        [onnx.numpy_helper.from_array(x, name) for name, x in arrays.items() if name in held],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = folder / f"{case.operator}.{case.name}.onnx"
    # By default onnx writes its newest IR version, which ONNX Runtime may not know yet.
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), model)
    compare(braze, model, feed)


def check(braze: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for case in cases():
            check_case(braze, case, Path(folder))
