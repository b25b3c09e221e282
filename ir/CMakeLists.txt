braze_tablegen(dialect/ops.td dialect.h.inc -gen-dialect-decls)
braze_tablegen(dialect/ops.td dialect.cpp.inc -gen-dialect-defs)
braze_tablegen(dialect/ops.td enums.h.inc -gen-enum-decls)
braze_tablegen(dialect/ops.td enums.cpp.inc -gen-enum-defs)
braze_tablegen(dialect/ops.td attributes.h.inc -gen-attrdef-decls)
braze_tablegen(dialect/ops.td attributes.cpp.inc -gen-attrdef-defs)
braze_tablegen(dialect/dialect.td interfaces.h.inc -gen-op-interface-decls)
braze_tablegen(dialect/dialect.td interfaces.cpp.inc -gen-op-interface-defs)
braze_tablegen(dialect/ops.td ops.h.inc -gen-op-decls)
braze_tablegen(dialect/ops.td ops.cpp.inc -gen-op-defs)

add_library(braze_ir STATIC
  ${generated}
  analysis/accesses.cpp
  analysis/aliasing.cpp
  analysis/dot.cpp
  analysis/injectivity.cpp
  analysis/memory.cpp
  analysis/origins.cpp
  analysis/stages.cpp
  analysis/structure.cpp
  dialect/activations.cpp
  dialect/combiners.cpp
  dialect/dialect.cpp
  dialect/index_syntax.cpp
  dialect/kernel_verifiers.cpp
  dialect/ops.cpp
  dialect/pool_geometry.cpp
  dialect/symbols.cpp
  dialect/tensor_builder.cpp
  dialect/tensors.cpp
  dialect/type_rules.cpp
  dialect/verifiers.cpp
  dialect/weights.cpp
  index/conditions.cpp
  index/domain.cpp
  index/index_expr.cpp
  index/polynomial.cpp
  index/printing.cpp
  index/size.cpp)
braze_use_mlir(braze_ir)
braze_export_folder(braze_ir)
target_link_libraries(braze_ir PUBLIC MLIRInferTypeOpInterface MLIRSideEffectInterfaces)
