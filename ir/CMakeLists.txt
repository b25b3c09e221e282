braze_tablegen(ops.td dialect.h.inc -gen-dialect-decls)
braze_tablegen(ops.td dialect.cpp.inc -gen-dialect-defs)
braze_tablegen(ops.td enums.h.inc -gen-enum-decls)
braze_tablegen(ops.td enums.cpp.inc -gen-enum-defs)
braze_tablegen(ops.td attributes.h.inc -gen-attrdef-decls)
braze_tablegen(ops.td attributes.cpp.inc -gen-attrdef-defs)
braze_tablegen(dialect.td interfaces.h.inc -gen-op-interface-decls)
braze_tablegen(dialect.td interfaces.cpp.inc -gen-op-interface-defs)
braze_tablegen(ops.td ops.h.inc -gen-op-decls)
braze_tablegen(ops.td ops.cpp.inc -gen-op-defs)

add_library(braze_ir STATIC
  ${generated}
  activations.cpp
  combiners.cpp
  dialect.cpp
  domain.cpp
  dot.cpp
  index_expr.cpp
  index_syntax.cpp
  injectivity.cpp
  ops.cpp
  pool_geometry.cpp
  stages.cpp
  tensor_builder.cpp
  type_rules.cpp
  verifiers.cpp)
braze_use_mlir(braze_ir)
target_link_libraries(braze_ir PUBLIC MLIRInferTypeOpInterface MLIRSideEffectInterfaces)
