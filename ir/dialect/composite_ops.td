// Operations that a graph shows by name, and that the first passes lower to primitives.
#ifndef BRAZE_IR_COMPOSITE_OPS_TD
#define BRAZE_IR_COMPOSITE_OPS_TD

include "ir/dialect/dialect.td"

def Braze_CarryOp : Braze_Op<"carry", [Pure]> {
  let summary = "Gives `f32` elements the type `f16` or `bf16` without rounding them";
  let description = [{
    Arithmetic on half types is carried in `f32`, and a `cast` from them starts from that `f32`.
    This is the way back, for numbers beside a half tensor and for the results of compositions.
  }];
  let arguments = (ins StaticShapeTensorOf<[F32]>:$x);
  let results = (outs StaticShapeTensorOf<[F16, BF16]>:$result);
  let assemblyFormat = "$x attr-dict `:` type($x) `->` type($result)";
  let hasVerifier = 1;
}

def Braze_ActivationOp : Braze_Op<"activation", [Pure, AllTypesMatch<["x", "result"]>]> {
  let summary = "One of the functions that ir/dialect/activations.cpp lists, of each element";
  let description = [{
    ```mlir
    %y = braze.activation "elu" %x with {alpha = 1.0} : tensor<8xf32>
    ```
  }];
  let arguments = (ins StrAttr:$function, Braze_Tensor:$x,
                       DefaultValuedAttr<DictionaryAttr, "{}">:$parameters);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "$function $x (`with` $parameters^)? attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Braze_PreluOp : Braze_Op<"prelu", [Pure, Braze_Pointwise<"numbers">]> {
  let summary = "x if not negative, else slope * x; the operands broadcast";
  let arguments = (ins Braze_Tensor:$x, Braze_Tensor:$slope);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def Braze_ClipOp : Braze_Op<"clip", [Pure, Braze_Pointwise<"any">]> {
  let summary = "minimum(maximum(x, low), high); the operands broadcast";
  let arguments = (ins Braze_Tensor:$x, Braze_Tensor:$low, Braze_Tensor:$high);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def Braze_PadMode : I32Enum<"PadMode", "what lies beyond the ends of an axis", [
    I32EnumCase<"constant", 0>, I32EnumCase<"edge", 1>, I32EnumCase<"reflect", 2>,
    I32EnumCase<"symmetric", 3>, I32EnumCase<"wrap", 4>
  ]> {
  let cppNamespace = "::braze::ir";
}
def Braze_PadModeAttr : EnumAttr<Braze_Dialect, Braze_PadMode, "pad_mode">;

def Braze_PadOp : Braze_Op<"pad", [Pure, Braze_MovesElements]> {
  let summary = "Crops each axis by its negative amounts, then extends it by the positive ones";
  let description = [{
    The `constant` mode, and no other, has a `fill` of rank 0.

    ```mlir
    %padded = braze.pad reflect %x begin [0, 1] end [0, 2] : tensor<4x8xf32> -> tensor<4x11xf32>
    ```
  }];
  let arguments = (ins Braze_PadModeAttr:$mode, Braze_Tensor:$source, Braze_SizesAttr:$begin,
                       Braze_SizesAttr:$end, Optional<Braze_Tensor>:$fill);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = [{
    $mode $source `begin` $begin `end` $end (`with` $fill^ `:` type($fill))? attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Braze_AutoPad : I32Enum<"AutoPad", "padding that follows from the input's size", [
    I32EnumCase<"notset", 0, "NOTSET">, I32EnumCase<"valid", 1, "VALID">,
    I32EnumCase<"same_upper", 2, "SAME_UPPER">, I32EnumCase<"same_lower", 3, "SAME_LOWER">
  ]> {
  let cppNamespace = "::braze::ir";
}
def Braze_AutoPadAttr : EnumAttr<Braze_Dialect, Braze_AutoPad, "auto_pad">;

class Braze_PoolOp<string mnemonic, string meaning, dag parameters = (ins)>
    : Braze_Op<mnemonic, [Pure]> {
  let summary = meaning;
  let description = [{
    The windows lie along the last axes or, with `channels_last`, those before the last. Missing
    lists mean strides and dilations of 1, and no padding.

    ```mlir
    %y = braze.max_pool %x kernel [3, 3] strides [2, 2] padding SAME_UPPER
        : tensor<1x8x12x12xf32> -> tensor<1x8x6x6xf32>
    ```
  }];
  let arguments = !con((ins Braze_Tensor:$source, DenseI64ArrayAttr:$kernel,
                            OptionalAttr<DenseI64ArrayAttr>:$strides,
                            OptionalAttr<DenseI64ArrayAttr>:$dilations, Braze_AutoPadAttr:$padding,
                            OptionalAttr<DenseI64ArrayAttr>:$begin,
                            OptionalAttr<DenseI64ArrayAttr>:$end, UnitAttr:$ceil_mode,
                            UnitAttr:$channels_last), parameters);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = [{
    $source `kernel` $kernel (`strides` $strides^)? (`dilations` $dilations^)? `padding` $padding
    (`begin` $begin^)? (`end` $end^)? (`ceil_mode` $ceil_mode^)? (`channels_last` $channels_last^)?
    attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Braze_MaxPoolOp : Braze_PoolOp<"max_pool", "The greatest element of each window">;
def Braze_MaxPoolIndicesOp : Braze_PoolOp<"max_pool_indices",
    "The row-major position in the source of each window's first NaN, or first greatest element">;
def Braze_AvgPoolOp : Braze_PoolOp<"avg_pool", "The mean of each window",
    (ins UnitAttr:$count_include_pad)>;
def Braze_LpPoolOp : Braze_PoolOp<"lp_pool", "The Lp norm of each window", (ins F64Attr:$p)>;

#endif
