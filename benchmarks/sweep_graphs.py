"""Draws the plain graphs that sweep.py times: a few operations, at any shape and type."""

import copy
import math
import random
from collections.abc import Callable

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

TYPES = [*["float32"] * 6, "float16", *["float64"] * 2, *["uint8"] * 2, "int32", "int64", "bool"]
SHORT = [*range(1, 41), *[2, 3, 4] * 4]
LONG = [2**power + step for power in range(6, 13) for step in (-1, 0, 0, 1)] + [56, 85, 224, 1000]
# From the first cache to memory.
SIZES = [2**power for power in (12, 14, 16, 17, 18, 19, 20, 21, 22, 23)]
MOST_ELEMENTS = 2**24


class UnsuitedError(Exception):
    """The operation does not take a tensor of this shape or type."""


def need(condition: bool) -> None:
    if not condition:
        raise UnsuitedError


class Chain:
    """A graph whose operations each take the result of the last."""

    def __init__(self, draw: random.Random) -> None:
        self.draw = draw
        self.dtype = np.dtype(draw.choice(TYPES))
        rank = draw.choice([1, 2, 2, 2, 3, 3, 3, 4, 4, 4])
        size = draw.choice(SIZES)
        self.shape = [draw.choice(draw.choice([SHORT, SHORT, LONG])) for _ in range(rank - 1)]
        need(math.prod(self.shape) <= size)
        self.shape.insert(draw.randrange(rank), size // math.prod(self.shape))
        self.graph = onnx.GraphProto(name="sweep")
        self.steps = [f"{self.dtype}{self.shape}"]
        self.value = self.input(self.shape)

    def input(self, shape: list[int], dtype: DTypeLike = None) -> str:
        name = f"x{len(self.graph.input)}"
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype or self.dtype))
        self.graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.int64) -> str:
        name = f"c{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def axis(self) -> int:
        return self.draw.randrange(len(self.shape))

    def add(
        self,
        operator: str,
        *operands: str,
        note: object = "",
        results: int = 1,
        **attributes: object,
    ) -> None:
        name = f"v{len(self.graph.node)}"
        names = [name, *(f"{name}_{unused}" for unused in range(1, results))]
        node = helper.make_node(operator, operands or [self.value], names, **attributes)
        self.graph.node.append(node)
        self.value = name
        tensor = self.model().graph.output[0].type.tensor_type
        self.dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        self.shape = [dimension.dim_value for dimension in tensor.shape.dim]
        need(len(self.shape) > 0 and 0 < math.prod(self.shape) <= MOST_ELEMENTS)
        details = [str(note), *(f"{key}={value}" for key, value in attributes.items())]
        self.steps.append(f"{operator}({' '.join(details).strip()})")

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", 21)]
        model = helper.make_model(self.graph, opset_imports=opsets, ir_version=10)
        model.graph.output.append(helper.make_empty_tensor_value_info(self.value))
        try:
            return onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
        except onnx.shape_inference.InferenceError as error:
            raise UnsuitedError from error


#: How often each is drawn.
Operations = dict[Callable[[Chain], None], int]


def unary(c: Chain) -> None:
    names = "Relu Sigmoid Tanh Exp Abs Neg Floor Erf Sin Gelu HardSwish Softplus Sign Not"
    c.add(c.draw.choice(names.split()))


def binary(c: Chain) -> None:
    names = "Add Sub Mul Div Div Max Min Mod Less Equal And BitwiseAnd"
    name = c.draw.choice(names.split())
    need(name != "Mod" or c.dtype.kind != "f")
    keeps = c.draw.choice([0, 0.5, 0.5, 1])
    shape = [extent if c.draw.random() < keeps else 1 for extent in c.shape]
    c.add(name, c.value, c.input(shape), note=shape)


def where(c: Chain) -> None:
    shape = [extent if c.draw.random() < 0.7 else 1 for extent in c.shape]
    c.add("Where", c.input(shape, bool), c.value, c.input(c.draw.choice([[], c.shape])), note=shape)


def cast(c: Chain) -> None:
    to = np.dtype(c.draw.choice(TYPES))
    # ONNX leaves open what a float that is out of range becomes.
    need(to != c.dtype and (to != np.uint8 or c.dtype.kind != "f"))
    c.add("Cast", note=to, to=helper.np_dtype_to_tensor_dtype(to))


def reduce(c: Chain) -> None:
    name = "Reduce" + c.draw.choice(["Sum", "Sum", "Mean", "Max", "Max", "Min", "L2"])
    need(c.dtype.kind == "f" or name in ("ReduceSum", "ReduceMax", "ReduceMin"))
    axes = sorted({c.axis() for _ in range(c.draw.choice([1, 1, 1, 2, 3]))})
    c.add(name, c.value, c.constant(axes), note=axes)


def along_axis(c: Chain) -> None:
    name = c.draw.choice(["ArgMax", "ArgMin", "Softmax", "Softmax", "LogSoftmax"])
    c.add(name, axis=c.axis())


def running_sum(c: Chain) -> None:
    axis = c.axis()
    c.add("CumSum", c.value, c.constant(axis), note=axis)


def normalise(c: Chain) -> None:
    if len(c.shape) > 2 and c.draw.random() < 0.4:
        c.add("InstanceNormalization", c.value, c.input(c.shape[1:2]), c.input(c.shape[1:2]))
    else:
        c.add("LayerNormalization", c.value, c.input(c.shape[-1:]), c.input(c.shape[-1:]))


def transpose(c: Chain) -> None:
    order = c.draw.sample(range(len(c.shape)), len(c.shape))
    need(order != sorted(order))
    c.add("Transpose", perm=order)
    if c.draw.random() < 0.3:
        shape = c.draw.choice([[-1], [0, -1], [-1, c.shape[-1]], c.shape[::-1]])
        c.add("Reshape", c.value, c.constant(shape), note=shape)


def reshape(c: Chain) -> None:
    """Joins some neighbouring axes, and may cut the joined one up in another way."""
    first = c.axis()
    last = c.draw.randrange(first, len(c.shape)) + 1
    count = math.prod(c.shape[first:last])
    rows = c.draw.choice([1, c.draw.choice([n for n in (*SHORT, *LONG) if count % n == 0])])
    parts = [count] if rows == 1 else c.draw.sample([rows, count // rows], 2)
    shape = [*c.shape[:first], *parts, *c.shape[last:]]
    need(shape != c.shape)
    c.add("Reshape", c.value, c.constant(shape), note=shape)


def concat(c: Chain) -> None:
    axis = c.axis()
    lengths = [c.draw.choice([c.shape[axis], 1, 3]) for _ in range(c.draw.choice([1, 1, 2, 4]))]
    parts = [c.input([*c.shape[:axis], length, *c.shape[axis + 1 :]]) for length in lengths]
    c.add("Concat", c.value, *parts, note=lengths, axis=axis)


def cut(c: Chain) -> None:
    axis = c.axis()
    length = c.shape[axis]
    ways = [
        (1, length, 1),
        (0, length // 2, 1),
        (0, length, 2),
        (1, length, 3),
        (-1, -length - 1, -1),
    ]
    start, stop, step = c.draw.choice(ways)
    operands = [c.constant([number]) for number in (start, stop, axis, step)]
    c.add("Slice", c.value, *operands, note=f"{start}:{stop}:{step} of {axis}")


def pad(c: Chain) -> None:
    amounts = [min(c.draw.choice([0, 0, 1, 2, 3]), extent - 1) for extent in c.shape] * 2
    need(any(amounts))
    mode = c.draw.choice(["constant", "constant", "reflect", "edge", "wrap"])
    c.add("Pad", c.value, c.constant(amounts), note=amounts, mode=mode)


def repeat(c: Chain) -> None:
    counts = [1] * len(c.shape)
    counts[c.axis()] = c.draw.choice([2, 3, 4])
    c.add("Tile", c.value, c.constant(counts), note=counts)


def gather(c: Chain) -> None:
    axis = c.axis()
    count = min(c.shape[axis], 5000)
    c.add("Gather", c.value, c.constant(c.draw.choices(range(c.shape[axis]), k=count)), axis=axis)


def triangle(c: Chain) -> None:
    c.add("Trilu", upper=c.draw.randrange(2))


def pool(c: Chain) -> None:
    size, stride, padding = c.draw.choice(
        [(2, 2, 0), (3, 2, 1), (3, 1, 1), (3, 3, 0), (4, 4, 0), (5, 1, 2), (7, 7, 0), (8, 8, 0)]
    )
    axes = len(c.shape) - 2
    need(axes > 0 and min(c.shape[2:]) >= size)
    name = c.draw.choice(["MaxPool", "AveragePool"])
    c.add(name, kernel_shape=[size] * axes, strides=[stride] * axes, pads=[padding] * 2 * axes)


def resize(c: Chain) -> None:
    need(len(c.shape) == 4 and c.dtype.kind != "b")
    first = c.draw.choice([1, 2, 2])
    factor = c.draw.choice([2, 2, 3, 0.5, 1.5, 0.375])
    sizes = [*c.shape]
    sizes[first : first + 2] = [round(extent * factor) for extent in c.shape[first : first + 2]]
    mode = c.draw.choice(["nearest", "linear"])
    c.add("Resize", c.value, "", "", c.constant(sizes), note=sizes, mode=mode)


def shuffle_pixels(c: Chain) -> None:
    need(len(c.shape) == 4)
    if c.shape[1] % 4 == 0:
        c.add("DepthToSpace", blocksize=2, mode=c.draw.choice(["DCR", "CRD"]))
    else:
        need(c.shape[2] % 2 == 0 and c.shape[3] % 2 == 0)
        c.add("SpaceToDepth", blocksize=2)


PLAIN: Operations = {
    unary: 3,
    binary: 5,
    where: 1,
    cast: 2,
    reduce: 6,
    along_axis: 5,
    running_sum: 1,
    normalise: 2,
    transpose: 6,
    concat: 3,
    cut: 2,
    pad: 2,
    repeat: 1,
    gather: 2,
    triangle: 1,
    pool: 6,
    resize: 6,
    shuffle_pixels: 4,
}


def draw_long_chain(draw: random.Random, operations: Operations) -> Chain:
    """A chain of four to ten operations, none of which leaves a tiny tensor."""
    chain = draw_chain(draw, operations)
    count = draw.randint(4, 10)
    for operation in draw.choices(list(operations), list(operations.values()), k=200):
        if len(chain.graph.node) >= count:
            break
        longer = copy.deepcopy(chain, {id(draw): draw})
        try:
            operation(longer)
            need(SIZES[0] <= math.prod(longer.shape) <= SIZES[-2])
        except UnsuitedError:
            continue
        chain = longer
    return chain


def draw_reshaped_chain(draw: random.Random, operations: Operations) -> Chain:
    """Two operations with a reshape between them."""
    while True:
        first, second = draw.choices(list(operations), list(operations.values()), k=2)
        try:
            chain = Chain(draw)
            for operation in (first, reshape, second):
                operation(chain)
        except UnsuitedError:
            continue
        return chain


def draw_chain(draw: random.Random, operations: Operations) -> Chain:
    count = draw.choice([1, 1, 1, 2, 2, 3])
    while True:
        try:
            chain = Chain(draw)
            for operation in draw.choices(list(operations), list(operations.values()), k=count):
                operation(chain)
        except UnsuitedError:
            continue
        return chain
