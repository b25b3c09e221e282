#ifndef BRAZE_IR_DIALECT_TD
#define BRAZE_IR_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Braze_Dialect : Dialect {
  let name = "braze";
  let cppNamespace = "::braze::ir";
  let summary = "Tensor graphs, the primitives that they lower to, and fused kernels";
  let description = [{
    A tensor's shape is that of the call being planned. If any extent is a formula, the type's
    encoding lists them all. `i8` to `i64` are signed, `ui8` to `ui64` unsigned, and `i1` is
    the boolean.
  }];
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    /// The extents of each static type that has been asked for.
    ::llvm::DenseMap<::mlir::Type, Sizes> static_shapes;
  }];
}

class Braze_Op<string mnemonic, list<Trait> traits = []> : Op<Braze_Dialect, mnemonic, traits>;

def Braze_Scalar : AnyTypeOf<
    [F16, BF16, F32, F64, I1, I8, I16, I32, I64, UI8, UI16, UI32, UI64], "element">;
def Braze_Tensor : StaticShapeTensorOf<[Braze_Scalar]>;
def Braze_TensorOrScalar : AnyTypeOf<[Braze_Tensor, Braze_Scalar]>;

def Braze_IndexExprsParameter
    : AttrOrTypeParameter<"::braze::ir::Coordinates", "index expressions"> {
  let cppAccessorType = "::llvm::ArrayRef<::braze::ir::IndexExpr>";
}

def Braze_IndexMapAttr : AttrDef<Braze_Dialect, "IndexMap"> {
  let mnemonic = "map";
  let summary = "A list of index expressions, such as `[d0, max(d1 * 2 - 1, 0)]`";
  // The storage owns its expressions: the context's arena would never run their destructors.
  let parameters = (ins Braze_IndexExprsParameter:$exprs);
  let skipDefaultBuilders = 1;
  let builders = [AttrBuilder<(ins "::llvm::ArrayRef<::braze::ir::IndexExpr>":$exprs), [{
    return $_get($_ctxt, Coordinates(exprs));
  }]>];
  let hasCustomAssemblyFormat = 1;
  let returnType = "::llvm::ArrayRef<::braze::ir::IndexExpr>";
  let convertFromStorage = "$_self.getExprs()";
  let constBuilderCall = "::braze::ir::IndexMapAttr::get($_builder.getContext(), $0)";
}

def Braze_SizesParameter : AttrOrTypeParameter<"::braze::ir::Extents", "sizes"> {
  let cppAccessorType = "::braze::ir::Sizes";
  let comparator = "::braze::ir::same($_lhs, $_rhs)";
}

def Braze_SizesAttr : AttrDef<Braze_Dialect, "Sizes"> {
  let mnemonic = "sizes";
  let summary = "A list of numbers or formulas, such as `[12, s0 + 1]`";
  let parameters = (ins Braze_SizesParameter:$sizes);
  let skipDefaultBuilders = 1;
  let builders = [AttrBuilder<(ins "::braze::ir::Sizes":$sizes), [{
    return $_get($_ctxt, Extents(sizes));
  }]>];
  let hasCustomAssemblyFormat = 1;
  let returnType = "::braze::ir::Sizes";
  let convertFromStorage = "$_self.getSizes()";
  let constBuilderCall = "::braze::ir::SizesAttr::get($_builder.getContext(), $0)";
}

def Braze_SizeParameter : AttrOrTypeParameter<"::braze::ir::Size", "a size"> {
  let comparator = "same($_lhs, $_rhs)";
}

def Braze_SizeAttr : AttrDef<Braze_Dialect, "Size"> {
  let mnemonic = "size";
  let summary = "A number or a formula";
  let parameters = (ins Braze_SizeParameter:$size);
  let hasCustomAssemblyFormat = 1;
  let returnType = "::braze::ir::Size";
  let convertFromStorage = "$_self.getSize()";
  let constBuilderCall = "::braze::ir::SizeAttr::get($_builder.getContext(), $0)";
}

// `loose_max` is `max`, but may give any value if a term is NaN. That takes a third of the
// instructions, and does where the NaN spoils the result by another way, as in a softmax.
def Braze_Combiner : I32Enum<"Combiner", "how a reduction joins two elements", [
    I32EnumCase<"sum", 0>, I32EnumCase<"product", 1>, I32EnumCase<"max", 2>, I32EnumCase<"min", 3>,
    I32EnumCase<"argmax", 4>, I32EnumCase<"argmin", 5>, I32EnumCase<"loose_max", 6>
  ]> {
  let cppNamespace = "::braze::ir";
}
def Braze_CombinerAttr : EnumAttr<Braze_Dialect, Braze_Combiner, "combiner">;

// See ir/dialect/pointwise.h.
class Braze_Pointwise<string accepted, string signature = "uniform">
    : ParamNativeOpTrait<"Pointwise", "::braze::ir::Elements::" # accepted #
                                      ", ::braze::ir::Signature::" # signature> {
  let cppNamespace = "::braze::ir";
}

// See ir/dialect/traits.h.
class Braze_Trait<string name> : NativeOpTrait<name> {
  let cppNamespace = "::braze::ir";
}
def Braze_Primitive : Braze_Trait<"Primitive">;
def Braze_Given : Braze_Trait<"Given">;
def Braze_MovesElements : Braze_Trait<"MovesElements">;
def Braze_ViewLike : Braze_Trait<"ViewLike">;
def Braze_InOrder : Braze_Trait<"InOrder">;
def Braze_Internal : Braze_Trait<"Internal">;
def Braze_AddressedByData : Braze_Trait<"AddressedByData">;
def Braze_CallStatus : Resource<"::braze::ir::CallStatus">;

class Braze_Interface<string name, string meaning> : OpInterface<name> {
  let cppNamespace = "::braze::ir";
  let description = meaning;
}

def Braze_Elementwise : Braze_Interface<"Elementwise", [{
  A primitive whose result at a position depends only on its operands at that position. On tensors
  the operands broadcast as in NumPy; inside a stage the same operation takes scalars.
}]>;

def Braze_Costly : Braze_Interface<"Costly", "An operation that becomes instructions."> {
  let methods = [
    InterfaceMethod<"Roughly how many vector instructions it takes.", "int", "cost">
  ];
}
class Braze_Takes<int instructions> {
  string declaration = "int cost() { return " # instructions # "; }";
}

def Braze_CallerMemory : Braze_Interface<"CallerMemory", "A tensor in the caller's memory."> {
  let methods = [
    InterfaceMethod<"The offset of an element, or null if the tensor is row-major.",
                    "::braze::ir::IndexMapAttr", "getLayoutAttr">
  ];
}

def Braze_ElementAccess
    : Braze_Interface<"ElementAccess", "A read or a write of one element of a tensor."> {
  let methods = [
    InterfaceMethod<"The tensor.", "::mlir::Value", "tensor">,
    InterfaceMethod<"The element's coordinates.", "::llvm::ArrayRef<::braze::ir::IndexExpr>",
                    "getAt">,
    InterfaceMethod<"Moves the access to other coordinates.", "void", "setAt",
                    (ins "::llvm::ArrayRef<::braze::ir::IndexExpr>":$at)>
  ];
}

#endif
