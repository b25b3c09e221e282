#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>

#include "ir/dialect/ops.h"

// clang-format off
#include "ir/dialect.cpp.inc"
#include "ir/enums.cpp.inc"
#include "ir/interfaces.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "ir/attributes.cpp.inc"
// clang-format on

namespace braze::ir {

void BrazeDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "ir/attributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "ir/ops.cpp.inc"
      >();
}

}  // namespace braze::ir
