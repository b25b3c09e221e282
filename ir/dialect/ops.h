// The `braze` dialect.
#pragma once

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "ir/dialect/pointwise.h"
#include "ir/dialect/traits.h"
#include "ir/index/index_expr.h"

// clang-format off
#include "ir/dialect.h.inc"
#include "ir/enums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "ir/attributes.h.inc"
#include "ir/interfaces.h.inc"
#define GET_OP_CLASSES
#include "ir/ops.h.inc"
// clang-format on
