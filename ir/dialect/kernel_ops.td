// What fusion produces: kernels made of stages, whose bodies compute one element.
//
// Index variables are numbered across a whole stage. The first are the stage's own coordinates;
// `fold` and `bind` declare the rest. Every `load` is inside its tensor for every value of the
// variables, so code may be run speculatively.
#ifndef BRAZE_IR_KERNEL_OPS_TD
#define BRAZE_IR_KERNEL_OPS_TD

include "ir/dialect/dialect.td"

def Braze_KernelOp : Braze_Op<"kernel", [SingleBlock, NoRegionArguments]> {
  let summary = "One pass over memory: a grid of independent tiles, each running every stage";
  let description = [{
    A stage whose tensor the kernel yields writes it to memory. The others' tensors exist only in
    scratch that holds what one tile needs. `cycles` estimates the whole kernel's time on one core,
    and `bytes` its memory traffic.
  }];
  let arguments = (ins DenseI64ArrayAttr:$grid, I64Attr:$cycles, I64Attr:$bytes);
  let results = (outs Variadic<Braze_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `grid` $grid `cycles` $cycles `bytes` $bytes attr-dict-with-keyword (`->` type($results)^)?
    $region
  }];
}

def Braze_StageOp : Braze_Op<"stage", [SingleBlock, NoRegionArguments]> {
  let summary = "Runs its body at every position of `shape`";
  let description = [{
    It either yields the elements of a tensor, with the `reason` that they are not recomputed by
    their users, or stores into destinations.

    In a kernel, one tile runs only the part of the box at `origin`, of size `tile`, that is inside
    `shape`. The variables of `origin` are the tile's coordinates in the grid. `order` lists the
    axes from the outermost loop to the innermost, and is also the layout of the stage's tensor.
  }];
  let arguments = (ins DenseI64ArrayAttr:$shape, OptionalAttr<StrAttr>:$reason,
                       OptionalAttr<DenseI64ArrayAttr>:$order,
                       OptionalAttr<DenseI64ArrayAttr>:$tile,
                       OptionalAttr<Braze_IndexMapAttr>:$origin);
  let results = (outs Optional<Braze_Tensor>:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `over` $shape (`order` $order^)? (`tile` $tile^ `at` $origin)? (`because` $reason^)?
    attr-dict-with-keyword (`->` type($result)^)? $region
  }];
}

def Braze_DestinationOp : Braze_Op<"destination", [HasParent<"GraphOp">]> {
  let summary = "The memory of an `output`, once stages store into it";
  let arguments = (ins StrAttr:$name, OptionalAttr<Braze_IndexMapAttr>:$layout);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "$name (`layout` $layout^)? attr-dict `:` type($result)";
}

class Braze_IsElementOf<string tensor, string element> : TypesMatchWith<
    "the scalar is an element of the tensor", tensor, element,
    "::llvm::cast<::mlir::ShapedType>($_self).getElementType()">;

def Braze_LoadOp : Braze_Op<"load", [Pure, Braze_IsElementOf<"source", "result">]> {
  let summary = "One element of a tensor";
  let arguments = (ins Braze_Tensor:$source, Braze_IndexMapAttr:$at);
  let results = (outs Braze_Scalar:$result);
  let assemblyFormat = "$source $at attr-dict `:` type($source)";
}

def Braze_StoreOp : Braze_Op<"store",
    [HasParent<"StageOp">, Braze_IsElementOf<"destination", "value">]> {
  let summary = "Writes one element, if no expression of `condition` is negative";
  let arguments = (ins Braze_Scalar:$value, Braze_Tensor:$destination, Braze_IndexMapAttr:$at,
                       Braze_IndexMapAttr:$condition);
  let assemblyFormat = [{
    $value `,` $destination $at `if` $condition attr-dict `:` type($destination)
  }];
}

def Braze_HoldsOp : Braze_Op<"holds", [Pure]> {
  let summary = "Whether no expression of `condition` is negative";
  let arguments = (ins Braze_IndexMapAttr:$condition);
  let results = (outs I1:$result);
  let assemblyFormat = "$condition attr-dict";
}

def Braze_BindOp : Braze_Op<"bind"> {
  let summary = "Declares an index variable: `value`, clamped to `[0, extent)`, as for `gather`";
  let arguments = (ins I64Attr:$variable, I64:$value, I64Attr:$extent,
                       OptionalAttr<StrAttr>:$fault);
  let assemblyFormat = "`d` $variable `=` $value `below` $extent (`else` $fault^)? attr-dict";
}

def Braze_FoldOp : Braze_Op<"fold", [SingleBlock, NoRegionArguments]> {
  let summary = "Combines what its body yields, over new variables from d`first` on";
  let description = [{
    Where an expression of `support` is negative the body yields the combiner's identity, so those
    positions may be skipped.
  }];
  let arguments = (ins Braze_CombinerAttr:$combiner, I64Attr:$first, DenseI64ArrayAttr:$shape,
                       Braze_IndexMapAttr:$support);
  let results = (outs Braze_Scalar:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $combiner `d` $first `over` $shape `if` $support attr-dict `:` type($result) $region
  }];
}

def Braze_SwitchOp : Braze_Op<"switch", [SingleBlock, NoRegionArguments]> {
  let summary = "The value of arm `i`, where `starts[i] <= selector < starts[i + 1]`";
  let arguments = (ins Braze_IndexMapAttr:$selector, DenseI64ArrayAttr:$starts);
  let results = (outs Braze_Scalar:$result);
  let regions = (region VariadicRegion<SizedRegion<1>>:$arms);
  let assemblyFormat = "$selector `from` $starts attr-dict `:` type($result) $arms";
}

def Braze_YieldOp : Braze_Op<"yield",
    [Pure, Terminator, ParentOneOf<["KernelOp", "StageOp", "FoldOp", "SwitchOp"]>]> {
  let summary = "Ends a region with its values";
  let arguments = (ins Variadic<Braze_TensorOrScalar>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif
