#include "ir/dialect/ops.h"

#define GET_OP_CLASSES
#include "ir/ops.cpp.inc"
