// A graph, and where its values come from and go.
#ifndef BRAZE_IR_GRAPH_OPS_TD
#define BRAZE_IR_GRAPH_OPS_TD

include "ir/dialect/dialect.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpAsmInterface.td"

def Braze_GraphOp : Braze_Op<"graph",
    [IsolatedFromAbove, NoTerminator, SingleBlock, NoRegionArguments]> {
  let summary = "A whole computation";
  let description = [{
    Its arguments and results are its `input` and `output` operations, in order. `version` is that
    of the text format, which users save. A graph inside another has no inputs. It runs before any
    call, and its one output defines the weight of that name.

    ```mlir
    braze.graph version 1 {
      %x = braze.input "x" : tensor<8xf32>
      %y = braze.activation "relu" %x : tensor<8xf32>
      braze.output "y" %y : tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins I64Attr:$version);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`version` $version attr-dict-with-keyword $region";
  let extraClassDeclaration = "static constexpr std::int64_t current_version = 1;";
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def Braze_InputOp : Braze_Op<"input",
    [HasParent<"GraphOp">, Braze_Primitive, Braze_Given, Braze_MovesElements, Braze_CallerMemory]> {
  let summary = "Memory that the caller passes in";
  let description = [{
    `layout` maps coordinates to one offset, in elements; without it the tensor is row-major.
  }];
  let arguments = (ins StrAttr:$name, OptionalAttr<Braze_IndexMapAttr>:$layout);
  let results = (outs Braze_Tensor:$result);
  let assemblyFormat = "$name (`layout` $layout^)? attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Braze_OutputOp : Braze_Op<"output",
    [HasParent<"GraphOp">, Braze_Primitive, Braze_MovesElements]> {
  let summary = "Writes a tensor to the caller's memory, laid out as for `input`";
  let arguments = (ins StrAttr:$name, Braze_Tensor:$value,
                       OptionalAttr<Braze_IndexMapAttr>:$layout);
  let assemblyFormat = "$name $value (`layout` $layout^)? attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def Braze_ConstantOp : Braze_Op<"constant",
    [Pure, AllTypesMatch<["value", "result"]>, Braze_Primitive, Braze_Given, Braze_MovesElements]> {
  let summary = "Dense elements, the name of a weight or, inside a stage, a scalar";
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs Braze_TensorOrScalar:$result);
  let builders = [OpBuilder<(ins "::mlir::TypedAttr":$value), [{
    build($_builder, $_state, value.getType(), value);
  }]>];
  let assemblyFormat = "attr-dict $value";
  let hasVerifier = 1;
}

#endif
