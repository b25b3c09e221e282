// Loops, and sizes that depend on data. No pass meets these: the frontend cuts a graph at them, into
// segments that are compiled on their own.
#ifndef BRAZE_IR_CONTROL_OPS_TD
#define BRAZE_IR_CONTROL_OPS_TD

include "ir/dialect/dialect.td"

def Braze_MeasureOp : Braze_Op<"measure", [HasParent<"GraphOp">, Braze_Internal]> {
  let summary = "Gives each of `symbols` the value of an element of an `i64` vector";
  let arguments = (ins Braze_Tensor:$values, Braze_SizesAttr:$symbols);
  let assemblyFormat = "$symbols `=` $values attr-dict `:` type($values)";
}

def Braze_LoopBeginOp : Braze_Op<"loop_begin", [HasParent<"GraphOp">]> {
  let summary = "The number of a step, and the state before it";
  let description = [{
    The loop's body is all that depends on these results.

    ```mlir
    %step, %total = braze.loop_begin %zero : (tensor<8xf32>) -> (tensor<i64>, tensor<8xf32>)
    %next = braze.add %total, %x : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    %last, %each = braze.loop_end %step, %next, %total steps 5
        : (tensor<i64>, tensor<8xf32>, tensor<8xf32>) -> (tensor<8xf32>, tensor<5x8xf32>)
    ```
  }];
  let arguments = (ins Variadic<Braze_Tensor>:$initial);
  let results = (outs Braze_Tensor:$step, Variadic<Braze_Tensor>:$state);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Braze_LoopEndOp : Braze_Op<"loop_end", [HasParent<"GraphOp">]> {
  let summary = "The last state of a loop, and then the further `values` of all its steps, stacked";
  let description = [{
    `values` starts with the next state. A loop that `may_stop` ends before any step at which its
    first state is false. The length of its stacks is then a symbol, which it gives a value.
  }];
  let arguments = (ins Braze_Tensor:$step, Variadic<Braze_Tensor>:$values, Braze_SizeAttr:$steps,
                       UnitAttr:$may_stop);
  let results = (outs Variadic<Braze_Tensor>:$results);
  let assemblyFormat = [{
    operands `steps` $steps (`may_stop` $may_stop^)? attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    static constexpr std::int64_t most_steps = std::int64_t{1} << 30;
    LoopBeginOp getBegin() { return getStep().getDefiningOp<LoopBeginOp>(); }
    ::mlir::ResultRange getStacks() { return getResults().drop_front(getBegin().getState().size()); }
  }];
  let hasVerifier = 1;
}

#endif
