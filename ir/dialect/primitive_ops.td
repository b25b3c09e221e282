// The primitives that move or combine elements. With the elementwise ones, they are all that
// fusion sees.
#ifndef BRAZE_IR_PRIMITIVE_OPS_TD
#define BRAZE_IR_PRIMITIVE_OPS_TD

include "ir/dialect/dialect.td"

class Braze_PrimitiveOp<string mnemonic, list<Trait> traits>
    : Braze_Op<mnemonic, !listconcat([Pure, Braze_Primitive], traits)>;

def Braze_ReindexOp : Braze_PrimitiveOp<"reindex", [Braze_MovesElements, Braze_ViewLike]> {
  let summary = "Reads a tensor at a function of the result's coordinates";
  let description = [{
    A position outside the source gives `fill`, a tensor of rank 0. Without a fill, each coordinate
    is clamped to its axis.

    ```mlir
    %padded = braze.reindex %x [d0, d1 - 1] else %zero : tensor<f32>
        : tensor<4x8xf32> -> tensor<4x10xf32>
    ```
  }];
  let arguments = (ins Braze_Tensor:$source, Braze_IndexMapAttr:$map, Optional<Braze_Tensor>:$fill);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = [{
    $source $map (`else` $fill^ `:` type($fill))? attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Braze_ReduceOp : Braze_PrimitiveOp<"reduce", []> {
  let summary = "Combines elements along `axes`, which ascend, and drops those axes";
  let description = [{
    `argmax` and `argmin` give the position of the element that `max` or `min` would give, as an
    `i64` that counts row-major over `axes`. A NaN beats every number, and of equals the first wins.

    The terms of a sum or a product of floats go, in row-major order and in turn, to `ways` partial
    results. Each target joins those in an order of its own.
  }];
  let arguments = (ins Braze_CombinerAttr:$combiner, Braze_Tensor:$source, DenseI64ArrayAttr:$axes,
                       OptionalAttr<I64Attr>:$ways);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = [{
    $combiner $source `over` $axes (`ways` $ways^)? attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Braze_ContractOp : Braze_PrimitiveOp<"contract", []> {
  let summary = "Sums the products of two tensors' elements, over further variables";
  let description = [{
    Each operand is read through a map, whose coordinates are clamped as those of a `reindex` are.
    The maps' variables are the result's coordinates, and then one for each extent in `summed`.
    Beside an `f32` result, an operand may have a half type. If each `i32` holds 2 or 4 `packed`
    terms, the product of two elements is their `dot_pairs` or `dot_quads`. With `all_signed`, it is
    their `dot_signed_quads`.

    ```mlir
    %y = braze.contract %a [d0, d2], %b [d2, d1] over [64]
        : (tensor<8x64xf32>, tensor<64x16xf32>) -> tensor<8x16xf32>
    ```
  }];
  let arguments = (ins Braze_Tensor:$a, Braze_IndexMapAttr:$a_map, Braze_Tensor:$b,
                       Braze_IndexMapAttr:$b_map, Braze_SizesAttr:$summed,
                       OptionalAttr<I64Attr>:$packed, UnitAttr:$all_signed);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = [{
    $a $a_map `,` $b $b_map `over` $summed (`packed` $packed^)? (`all_signed` $all_signed^)? attr-dict
    `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    /// The extent of each variable.
    ::braze::ir::Extents extents();
  }];
  let hasVerifier = 1;
}

def Braze_ConcatOp : Braze_PrimitiveOp<"concat", [Braze_MovesElements, Braze_ViewLike]> {
  let summary = "Joins tensors along an axis";
  let arguments = (ins Variadic<Braze_Tensor>:$parts, I64Attr:$axis);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "$parts `along` $axis attr-dict `:` functional-type($parts, $result)";
  let hasVerifier = 1;
}

def Braze_IotaOp : Braze_PrimitiveOp<"iota", [Braze_Costly]> {
  let summary = "One index expression of the coordinates, as `i64` elements";
  let arguments = (ins Braze_IndexMapAttr:$map);
  let results = (outs Braze_TensorOrScalar:$result);
  let assemblyFormat = "$map attr-dict `:` type($result)";
  let extraClassDeclaration = Braze_Takes<1>.declaration;
  let hasVerifier = 1;
}

def Braze_NumberOp : Braze_PrimitiveOp<"number", [Braze_Internal]> {
  let summary = "A constant of rank 0 that is an argument of its kernel, given by its bits";
  let arguments = (ins Braze_SizeAttr:$bits);
  let results = (outs Braze_TensorOrScalar:$result);
  let assemblyFormat = "$bits attr-dict `:` type($result)";
}

def Braze_GatherOp : Braze_PrimitiveOp<"gather", [Braze_MovesElements, Braze_Costly]> {
  let summary = "A `reindex` with one coordinate that is data";
  let description = [{
    `indices` is `i64` and broadcasts to the result's shape. For a result of rank `n`, `map` may
    use d`n`: the index at that position, clamped to `[0, extent)`. With a `fault`, an index that
    needs clamping also makes the call fail with that message. Where the message mentions
    formulas, `details` lists them, and each has the character 1 in its place.

    ```mlir
    %rows = braze.gather %table [d2, d1] by %ids below 100
        : (tensor<100x8xf32>, tensor<5x1xi64>) -> tensor<5x8xf32>
    ```
  }];
  let arguments = (ins Braze_Tensor:$source, Braze_IndexMapAttr:$map, Braze_Tensor:$indices,
                       Braze_SizeAttr:$extent, OptionalAttr<StrAttr>:$fault,
                       OptionalAttr<Braze_SizesAttr>:$details);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = [{
    $source $map `by` $indices `below` $extent (`else` $fault^)? (`with` $details^)?
    attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = Braze_Takes<4>.declaration;
  let hasVerifier = 1;
}

def Braze_ScatterOp : Braze_PrimitiveOp<"scatter", [Braze_MovesElements]> {
  let summary = "Writes each element at a one-to-one function of its coordinates";
  let description = [{
    Only an `output` may use the result. Writes outside it are dropped, and elements that nothing
    writes keep what the caller's memory held.
  }];
  let arguments = (ins Braze_Tensor:$source, Braze_IndexMapAttr:$map);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "$source `to` $map attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def Braze_UpdateOp : Braze_PrimitiveOp<"update",
    [Braze_MovesElements, Braze_InOrder, AllTypesMatch<["base", "result"]>]> {
  let summary = "`base`, with `values` written where a `gather` of their shape would read";
  let description = [{
    `map`, `indices` and `extent` are as for `gather`. The positions of `values` take their turns in
    row-major order, except those where `valid` is false. Each replaces an element or, with a
    `combiner`, is joined to it.

    With `follows`, positions meet only in runs of neighbours along one axis, so different runs may
    go in any order. It is true at each position of a run but the first.

    ```mlir
    %y = braze.update %table [d2, d1] by %ids below 100 to %rows if %all combiner sum
        : (tensor<100x8xf32>, tensor<5x1xi64>, tensor<5x8xf32>, tensor<i1>) -> tensor<100x8xf32>
    ```
  }];
  let arguments = (ins Braze_Tensor:$base, Braze_IndexMapAttr:$map, Braze_Tensor:$indices,
                       Braze_SizeAttr:$extent, Braze_Tensor:$values, Braze_Tensor:$valid,
                       Optional<Braze_Tensor>:$follows,
                       OptionalAttr<Braze_CombinerAttr>:$combiner);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = [{
    $base $map `by` $indices `below` $extent `to` $values `if` $valid (`follows` $follows^)?
    (`combiner` $combiner^)? attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Braze_ScanOp : Braze_PrimitiveOp<"scan", [Braze_InOrder, AllTypesMatch<["source", "result"]>]> {
  let summary = "Joins each element to all before it along the last axis";
  let description = [{
    The terms are joined one after another. The running value of `f32` terms is an `f64`.
  }];
  let arguments = (ins Braze_CombinerAttr:$combiner, Braze_Tensor:$source);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "$combiner $source attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Braze_SortOp : Braze_PrimitiveOp<"sort", [Braze_InOrder, AllTypesMatch<["source", "result"]>]> {
  let summary = "Puts the `ui64` elements along the last axis in ascending order";
  let arguments = (ins Braze_Tensor:$source);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "$source attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Braze_FetchOp : Braze_PrimitiveOp<"fetch",
    [Braze_MovesElements, Braze_Costly, Braze_Internal, Braze_AddressedByData]> {
  let summary = "Reads memory whose address is data, as the samples of a ragged batch are";
  let description = [{
    Each element is at `address`, an `i64` count of bytes, plus `offset` elements. Where `valid` is
    false, nothing is read and the element is zero. Both operands broadcast to the result's shape.

    The operation is pure because no kernel writes that memory: a call copies any sample that an
    output overlaps.
  }];
  let arguments = (ins Braze_TensorOrScalar:$address, Braze_IndexMapAttr:$offset,
                       Braze_TensorOrScalar:$valid);
  let results = (outs Braze_TensorOrScalar:$result);
  let assemblyFormat = [{
    $address $offset `if` $valid attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = Braze_Takes<1>.declaration;
  let hasVerifier = 1;
}

#endif
