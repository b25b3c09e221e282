// The primitives that move or combine elements. With the elementwise ones, they are all that
// fusion sees.
#ifndef BRAZE_IR_PRIMITIVE_OPS_TD
#define BRAZE_IR_PRIMITIVE_OPS_TD

include "ir/dialect/dialect.td"

def Braze_ReindexOp : Braze_Op<"reindex", [Pure]> {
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

def Braze_ReduceOp : Braze_Op<"reduce", [Pure]> {
  let summary = "Combines elements along `axes`, which ascend, and drops those axes";
  let arguments = (ins Braze_CombinerAttr:$combiner, Braze_Tensor:$source, DenseI64ArrayAttr:$axes);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = [{
    $combiner $source `over` $axes attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Braze_ConcatOp : Braze_Op<"concat", [Pure]> {
  let summary = "Joins tensors along an axis";
  let arguments = (ins Variadic<Braze_Tensor>:$parts, I64Attr:$axis);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "$parts `along` $axis attr-dict `:` functional-type($parts, $result)";
  let hasVerifier = 1;
}

def Braze_IotaOp : Braze_Op<"iota", [Pure]> {
  let summary = "One index expression of the coordinates, as `i64` elements";
  let arguments = (ins Braze_IndexMapAttr:$map);
  let results = (outs Braze_TensorOrScalar:$result);
  let assemblyFormat = "$map attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Braze_GatherOp : Braze_Op<"gather", [Pure]> {
  let summary = "A `reindex` with one coordinate that is data";
  let description = [{
    `indices` is `i64` and broadcasts to the result's shape. For a result of rank `n`, `map` may
    use d`n`: the index at that position, clamped to `[0, extent)`. With a `fault`, an index that
    needs clamping also makes the call fail with that message.

    ```mlir
    %rows = braze.gather %table [d2, d1] by %ids below 100
        : (tensor<100x8xf32>, tensor<5x1xi64>) -> tensor<5x8xf32>
    ```
  }];
  let arguments = (ins Braze_Tensor:$source, Braze_IndexMapAttr:$map, Braze_Tensor:$indices,
                       I64Attr:$extent, OptionalAttr<StrAttr>:$fault);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = [{
    $source $map `by` $indices `below` $extent (`else` $fault^)? attr-dict
    `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def Braze_ScatterOp : Braze_Op<"scatter", [Pure]> {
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

def Braze_FetchOp : Braze_Op<"fetch", [Pure]> {
  let summary = "Reads memory whose address is data, as the samples of a ragged batch are";
  let description = [{
    Each element is at `address`, an `i64` count of bytes, plus `offset` elements. Where `valid` is
    false, nothing is read and the element is zero. Both operands broadcast to the result's shape.
  }];
  let arguments = (ins Braze_TensorOrScalar:$address, Braze_IndexMapAttr:$offset,
                       Braze_TensorOrScalar:$valid);
  let results = (outs Braze_TensorOrScalar:$result);
  let assemblyFormat = [{
    $address $offset `if` $valid attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

#endif
