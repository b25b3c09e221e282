// The elementwise primitives.
#ifndef BRAZE_IR_ELEMENTWISE_OPS_TD
#define BRAZE_IR_ELEMENTWISE_OPS_TD

include "ir/dialect/dialect.td"

class Braze_ElementwiseOp<string mnemonic, string accepted, int instructions, string meaning,
                          string signature = "uniform">
    : Braze_Op<mnemonic, [Pure, Braze_Primitive, Braze_Elementwise, Braze_Costly,
                          Braze_Pointwise<accepted, signature>]> {
  let summary = meaning;
  let results = (outs Braze_TensorOrScalar:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let extraClassDeclaration = Braze_Takes<instructions>.declaration;
}

class Braze_UnaryOp<string mnemonic, string accepted, int instructions, string meaning,
                    string signature = "uniform">
    : Braze_ElementwiseOp<mnemonic, accepted, instructions, meaning, signature> {
  let arguments = (ins Braze_TensorOrScalar:$x);
}

class Braze_BinaryOp<string mnemonic, string accepted, int instructions, string meaning,
                     string signature = "uniform">
    : Braze_ElementwiseOp<mnemonic, accepted, instructions, meaning, signature> {
  let arguments = (ins Braze_TensorOrScalar:$a, Braze_TensorOrScalar:$b);
}

class Braze_ComparisonOp<string mnemonic, string meaning>
    : Braze_BinaryOp<mnemonic, "any", 1, meaning, "comparison">;

def Braze_NegOp : Braze_UnaryOp<"neg", "numbers", 1, "Negation">;
def Braze_AbsOp : Braze_UnaryOp<"abs", "numbers", 1, "Absolute value">;
def Braze_SignOp : Braze_UnaryOp<"sign", "numbers", 4, "-1, 0 or 1; NaN stays NaN">;
def Braze_NotOp : Braze_UnaryOp<"not", "bits", 1, "Complement of each bit, or of a boolean">;
def Braze_FloorOp : Braze_UnaryOp<"floor", "floats", 1, "Rounds down">;
def Braze_CeilOp : Braze_UnaryOp<"ceil", "floats", 1, "Rounds up">;
def Braze_TruncOp : Braze_UnaryOp<"trunc", "floats", 1, "Rounds toward zero">;
def Braze_RoundOp : Braze_UnaryOp<"round", "floats", 1, "Rounds to nearest, and ties to even">;
def Braze_SqrtOp : Braze_UnaryOp<"sqrt", "floats", 8, "Square root">;
def Braze_RsqrtOp : Braze_UnaryOp<"rsqrt", "floats", 14, "Reciprocal of the square root">;
def Braze_ExpOp : Braze_UnaryOp<"exp", "floats", 15, "Exponential">;
def Braze_BoundedExpOp
    : Braze_UnaryOp<"bounded_exp", "floats", 15, "Exponential of what is known not to exceed 64">;
def Braze_Expm1Op : Braze_UnaryOp<"expm1", "floats", 18, "exp(x) - 1">;
def Braze_LogOp : Braze_UnaryOp<"log", "floats", 30, "Natural logarithm">;
def Braze_Log1pOp : Braze_UnaryOp<"log1p", "floats", 29, "log(1 + x)">;
def Braze_TanhOp : Braze_UnaryOp<"tanh", "floats", 20, "Hyperbolic tangent">;
def Braze_LogisticOp
    : Braze_UnaryOp<"logistic", "floats", 18, "1 / (1 + exp(-x)), with no overflow">;
def Braze_ErfOp : Braze_UnaryOp<"erf", "floats", 21, "Error function">;
def Braze_SinOp : Braze_UnaryOp<"sin", "floats", 23, "Sine">;
def Braze_CosOp : Braze_UnaryOp<"cos", "floats", 23, "Cosine">;
def Braze_TanOp : Braze_UnaryOp<"tan", "floats", 36, "Tangent">;

def Braze_AddOp : Braze_BinaryOp<"add", "numbers", 1, "Sum">;
def Braze_SubOp : Braze_BinaryOp<"sub", "numbers", 1, "Difference">;
def Braze_MulOp : Braze_BinaryOp<"mul", "numbers", 1, "Product">;
def Braze_DivOp
    : Braze_BinaryOp<"div", "numbers", 6, "Quotient; for integers it truncates, and x / 0 is 0">;
def Braze_RemOp : Braze_BinaryOp<"rem", "numbers", 30, "Remainder with the dividend's sign">;
def Braze_ModOp : Braze_BinaryOp<"mod", "numbers", 37, "Remainder with the divisor's sign">;
def Braze_PowOp : Braze_BinaryOp<"pow", "numbers", 60, "Power">;
def Braze_MaximumOp
    : Braze_BinaryOp<"maximum", "any", 2, "The greater operand, or NaN if either is">;
def Braze_MinimumOp
    : Braze_BinaryOp<"minimum", "any", 2, "The lesser operand, or NaN if either is">;
def Braze_AndOp : Braze_BinaryOp<"and", "bits", 1, "Bitwise or logical and">;
def Braze_OrOp : Braze_BinaryOp<"or", "bits", 1, "Bitwise or logical or">;
def Braze_XorOp : Braze_BinaryOp<"xor", "bits", 1, "Bitwise or logical exclusive or">;
def Braze_ShiftLeftOp
    : Braze_BinaryOp<"shift_left", "integers", 2, "Left shift; 0 from the width on">;
def Braze_ShiftRightOp
    : Braze_BinaryOp<"shift_right", "integers", 2, "Right shift, arithmetic if signed">;
def Braze_DotPairsOp : Braze_BinaryOp<"dot_pairs", "integers", 1,
    "The product of the operands' low halves plus that of their high halves, all signed">;
def Braze_DotQuadsOp : Braze_BinaryOp<"dot_quads", "integers", 1,
    "The sum of the products of the operands' quarters, unsigned in `a` and signed in `b`">;
def Braze_DotSignedQuadsOp : Braze_BinaryOp<"dot_signed_quads", "integers", 1,
    "The sum of the products of the operands' quarters, all signed">;

def Braze_EqualOp : Braze_ComparisonOp<"equal", "a == b">;
def Braze_NotEqualOp : Braze_ComparisonOp<"not_equal", "a != b, which holds if either is NaN">;
def Braze_LessOp : Braze_ComparisonOp<"less", "a < b">;
def Braze_LessEqualOp : Braze_ComparisonOp<"less_equal", "a <= b">;
def Braze_GreaterOp : Braze_ComparisonOp<"greater", "a > b">;
def Braze_GreaterEqualOp : Braze_ComparisonOp<"greater_equal", "a >= b">;

def Braze_CastOp
    : Braze_UnaryOp<"cast", "any", 1, "Converts to the result's element type", "conversion">;
def Braze_BitcastOp
    : Braze_UnaryOp<"bitcast", "numbers", 0, "The same bits as another type", "conversion"> {
  let hasVerifier = 1;
}

def Braze_FmaOp
    : Braze_ElementwiseOp<"fma", "floats", 1, "a * b + c, rounded once if the target can"> {
  let arguments = (ins Braze_TensorOrScalar:$a, Braze_TensorOrScalar:$b, Braze_TensorOrScalar:$c);
}

def Braze_WhereOp
    : Braze_ElementwiseOp<"where", "any", 1, "a where the condition holds, else b", "selection"> {
  let arguments = (ins Braze_TensorOrScalar:$condition, Braze_TensorOrScalar:$a,
                       Braze_TensorOrScalar:$b);
}

#endif
