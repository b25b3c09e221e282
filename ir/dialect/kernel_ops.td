// What fusion produces: kernels made of stages, whose bodies compute one element.
//
// Index variables are numbered across a whole stage. The first are the stage's own coordinates;
// `fold` and `bind` declare the rest. Every `load` is inside its tensor for every value of the
// variables, so code may be run speculatively.
//
// The code generators hoist loads, issue them early, and run some positions twice. The verifiers
// make that safe, by checking these rules against the operations' memory effects:
//
//   - Nothing reads a `destination`. A tensor is read only as a stage's result, so after it is written.
//   - A stage makes all of its reads before its first write.
//   - No data decides where a stage writes, and each of its positions writes somewhere else.
//   - The tiles of a kernel write disjoint parts of memory.
//   - An output shares memory with an input only where its `destination` says so. A stage that reads
//     an input and overwrites it is marked `in_place`, and none of its positions may run twice.
//
// The exceptions run in loops of their own, from which no load is hoisted: a stage's pass over its
// rows, and the ordered positions of a stage that ends in a `put`.
#ifndef BRAZE_IR_KERNEL_OPS_TD
#define BRAZE_IR_KERNEL_OPS_TD

include "ir/dialect/dialect.td"

class Braze_KernelLevelOp<string mnemonic, list<Trait> traits>
    : Braze_Op<mnemonic, !listconcat([Braze_Internal], traits)>;

class Braze_RegionOp<string mnemonic, list<Trait> traits = []>
    : Braze_KernelLevelOp<mnemonic,
          !listconcat([SingleBlock, NoRegionArguments, RecursiveMemoryEffects], traits)> {
  let hasRegionVerifier = 1;
}

def Braze_KernelOp : Braze_RegionOp<"kernel", [HasParent<"GraphOp">]> {
  let summary = "One pass over memory: a grid of independent tiles, each running every stage";
  let description = [{
    The stages whose tensors the kernel yields write them to memory. The other stages' tensors exist
    only in scratch, which holds what one tile needs. `cycles` estimates the whole kernel's time on
    one core, and `bytes` its memory traffic, both for the call being planned.
  }];
  let arguments = (ins Braze_SizesAttr:$grid, I64Attr:$cycles, I64Attr:$bytes);
  let results = (outs Variadic<Braze_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `grid` $grid `cycles` $cycles `bytes` $bytes attr-dict-with-keyword (`->` type($results)^)?
    $region
  }];
}

def Braze_StageOp : Braze_RegionOp<"stage", [ParentOneOf<["GraphOp", "KernelOp"]>]> {
  let summary = "Runs its body at every position of `shape`";
  let description = [{
    A stage either stores into destinations, or yields the elements of a tensor. `reason` says why
    the tensor's users do not recompute it. With `into`, the tensor lives in a destination, or in a
    view of one, and its users read it there.

    In a kernel, one tile runs only the part of the box at `origin`, of size `tile`, that is inside
    `shape`. The variables of `origin` are the tile's coordinates in the grid. `order` lists the
    axes from the outermost loop to the innermost. It is also the layout of the stage's tensor,
    unless that lives in a destination.

    A stage is `in_place` if it reads an input that it may overwrite.

    Once its tensor is filled, a stage may pass over each row of the last axis, which is then whole
    in every tile. It either `scans` the row or `sorts` it. To sort, it has two copies of each row,
    along the axis before the last, and the result is the first.
  }];
  let arguments = (ins Braze_SizesAttr:$shape, OptionalAttr<StrAttr>:$reason,
                       OptionalAttr<DenseI64ArrayAttr>:$order,
                       OptionalAttr<Braze_SizesAttr>:$tile,
                       OptionalAttr<Braze_IndexMapAttr>:$origin, UnitAttr:$in_place,
                       OptionalAttr<Braze_CombinerAttr>:$scans, UnitAttr:$sorts,
                       Arg<Optional<Braze_Tensor>, "where the tensor lives", [MemWrite]>:$into);
  let results = (outs Optional<Braze_Tensor>:$result);
  let regions = (region SizedRegion<1>:$region);
  let builders = [
    OpBuilder<(ins "::mlir::Type":$result, "::braze::ir::Sizes":$shape,
                   "::mlir::StringAttr":$reason), [{
      build($_builder, $_state, result, shape, reason, /*order=*/nullptr, /*tile=*/nullptr,
            /*origin=*/nullptr, /*in_place=*/false, /*scans=*/nullptr, /*sorts=*/false,
            /*into=*/nullptr);
    }]>
  ];
  let assemblyFormat = [{
    `over` $shape (`order` $order^)? (`tile` $tile^ `at` $origin)? (`in_place` $in_place^)?
    (`scans` $scans^)? (`sorts` $sorts^)? (`into` $into^ `:` type($into))? (`because` $reason^)?
    attr-dict-with-keyword (`->` type($result)^)? $region
  }];
}

def Braze_DestinationOp : Braze_KernelLevelOp<"destination",
    [HasParent<"GraphOp">, Braze_CallerMemory]> {
  let summary = "The memory of an `output`, which stages write";
  let description = [{
    `overwrites` lists the inputs whose very elements the caller may pass for this output, by their
    ascending positions among the graph's inputs. A call copies any other input that it overlaps.
  }];
  let arguments = (ins StrAttr:$name, OptionalAttr<Braze_IndexMapAttr>:$layout,
                       OptionalAttr<DenseI64ArrayAttr>:$overwrites);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = [{
    $name (`layout` $layout^)? (`overwrites` $overwrites^)? attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def Braze_SubviewOp : Braze_KernelLevelOp<"subview", [HasParent<"GraphOp">, Pure]> {
  let summary = "A part of a tensor's memory, as a tensor of its own";
  let description = [{
    `map` takes the result's coordinates to the source's. A kernel is given the address at which the
    part starts, so kernels that differ only in which parts they touch have the same code.

    ```mlir
    %row = braze.subview %x [7, d0] : tensor<400x64xf32> -> tensor<64xf32>
    ```
  }];
  let arguments = (ins Braze_Tensor:$source, Braze_IndexMapAttr:$map);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "$source $map attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

class Braze_IsElementOf<string tensor, string element> : TypesMatchWith<
    "the scalar is an element of the tensor", tensor, element,
    "::llvm::cast<::mlir::ShapedType>($_self).getElementType()">;

def Braze_InBody : ParentOneOf<["StageOp", "FoldOp", "SwitchOp"]>;

def Braze_LoadOp : Braze_KernelLevelOp<"load",
    [Braze_InBody, AlwaysSpeculatable, Braze_ElementAccess, Braze_Costly,
     Braze_IsElementOf<"source", "result">]> {
  let summary = "One element of a tensor";
  let arguments = (ins Arg<Braze_Tensor, "the tensor", [MemRead]>:$source, Braze_IndexMapAttr:$at);
  let results = (outs Braze_Scalar:$result);
  let assemblyFormat = "$source $at attr-dict `:` type($source)";
  let extraClassDeclaration =
      Braze_Takes<1>.declaration # "::mlir::Value tensor() { return getSource(); }";
  let hasVerifier = 1;
}

def Braze_StoreOp : Braze_KernelLevelOp<"store",
    [HasParent<"StageOp">, Braze_ElementAccess, Braze_Costly,
     Braze_IsElementOf<"destination", "value">]> {
  let summary = "Writes one element, if no expression of `condition` is negative";
  let arguments = (ins Braze_Scalar:$value,
                       Arg<Braze_Tensor, "a destination", [MemWrite]>:$destination,
                       Braze_IndexMapAttr:$at, Braze_IndexMapAttr:$condition);
  let assemblyFormat = [{
    $value `,` $destination $at `if` $condition attr-dict `:` type($destination)
  }];
  let extraClassDeclaration =
      Braze_Takes<1>.declaration # "::mlir::Value tensor() { return getDestination(); }";
  let hasVerifier = 1;
}

def Braze_PutOp : Braze_KernelLevelOp<"put",
    [HasParent<"StageOp">, Braze_ElementAccess, Braze_Costly, Braze_AddressedByData,
     Braze_IsElementOf<"target", "value">]> {
  let summary = "Changes one element of an earlier kernel's result, if `valid`, as `update` does";
  let description = [{
    Two positions of the stage may meet in one element only if they differ along no axes but the
    `ordered` ones. Those are whole in every tile, and run in row-major order. The stage has no
    folds, and every reader of `target` comes after it.

    With `follows`, there is one ordered axis, which tiles may cut. A run belongs to the tile that it
    starts in, so that tile may read beyond its end.
  }];
  let arguments = (ins Braze_Scalar:$value,
                       Arg<Braze_Tensor, "the tensor", [MemRead, MemWrite]>:$target,
                       Braze_IndexMapAttr:$at, I1:$valid, Optional<I1>:$follows,
                       DenseI64ArrayAttr:$ordered,
                       OptionalAttr<Braze_CombinerAttr>:$combiner);
  let assemblyFormat = [{
    $value `,` $target $at `if` $valid (`follows` $follows^)? `ordered` $ordered
    (`combiner` $combiner^)? attr-dict `:` type($target)
  }];
  let extraClassDeclaration =
      Braze_Takes<2>.declaration # "::mlir::Value tensor() { return getTarget(); }";
  let hasVerifier = 1;
}

def Braze_HoldsOp : Braze_KernelLevelOp<"holds", [Braze_InBody, Pure]> {
  let summary = "Whether no expression of `condition` is negative";
  let arguments = (ins Braze_IndexMapAttr:$condition);
  let results = (outs I1:$result);
  let assemblyFormat = "$condition attr-dict";
}

def Braze_BindOp : Braze_KernelLevelOp<"bind",
    [Braze_InBody, Braze_Costly, Braze_AddressedByData,
     MemoryEffects<[MemWrite<Braze_CallStatus>]>]> {
  let summary = "Declares an index variable: `value`, clamped to `[0, extent)`, as for `gather`";
  let arguments = (ins I64Attr:$variable, I64:$value, Braze_SizeAttr:$extent,
                       OptionalAttr<StrAttr>:$fault, OptionalAttr<Braze_SizesAttr>:$details);
  let assemblyFormat = [{
    `d` $variable `=` $value `below` $extent (`else` $fault^)? (`with` $details^)? attr-dict
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = Braze_Takes<4>.declaration;
}

def Braze_FoldOp : Braze_RegionOp<"fold", [Braze_InBody]> {
  let summary = "Combines what its body yields, over new variables from d`first` on";
  let description = [{
    A fold carries as many values as its combiner joins. `argmax` and `argmin` join two: a term,
    and an integer position that starts at 0 and grows in row-major order of the variables.

    ```mlir
    %peak, %where = braze.fold argmax d1 over [1000] if [] : f32, i64 {
      %x = braze.load %logits [d0, d1] : tensor<4x1000xf32>
      %i = braze.iota [d1] : i64
      braze.yield %x, %i : f32, i64
    }
    ```

    Where an expression of `support` is negative the body yields the combiner's identity, so those
    positions may be skipped. `ways` is as for `reduce`.

    A fold that `contracts` is all that its stage does. It sums the products of two loads, floats by
    fused multiply-adds, and the stage's last axis is the one for lanes.
  }];
  let arguments = (ins Braze_CombinerAttr:$combiner, I64Attr:$first, Braze_SizesAttr:$shape,
                       OptionalAttr<I64Attr>:$ways, Braze_IndexMapAttr:$support,
                       UnitAttr:$contracts);
  let results = (outs Variadic<Braze_Scalar>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $combiner `d` $first `over` $shape (`ways` $ways^)? (`contracts` $contracts^)? `if` $support
    attr-dict `:` type($results) $region
  }];
}

def Braze_SwitchOp : Braze_RegionOp<"switch", [Braze_InBody]> {
  let summary = "The value of arm `i`, where `starts[i] <= selector < starts[i + 1]`";
  let arguments = (ins Braze_IndexMapAttr:$selector, Braze_SizesAttr:$starts);
  let results = (outs Braze_Scalar:$result);
  let regions = (region VariadicRegion<SizedRegion<1>>:$arms);
  let assemblyFormat = "$selector `from` $starts attr-dict `:` type($result) $arms";
}

def Braze_YieldOp : Braze_KernelLevelOp<"yield",
    [Pure, Terminator, Braze_Costly, ParentOneOf<["KernelOp", "StageOp", "FoldOp", "SwitchOp"]>]> {
  let summary = "Ends a region with its values";
  let arguments = (ins Variadic<Braze_TensorOrScalar>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let extraClassDeclaration = Braze_Takes<1>.declaration;
}

#endif
