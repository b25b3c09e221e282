#include <braze/ops/padding.h>

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;

namespace {

template <class Amounts>
Expr padded(const Operand& x, const Amounts& before, const Amounts& after,
            const PadOptions& options) {
  static_assert(static_cast<int>(PadMode::wrap) == static_cast<int>(ir::PadMode::wrap));
  GraphBuilder builder("pad", x);
  const Value value = builder.tensor(x);
  const auto mode = static_cast<ir::PadMode>(options.mode);
  const Extents begin = builder.sizes(before);
  const Extents end = builder.sizes(after);
  const Extents shape = builder.check(ir::padded_shape(shape_of(value), mode, begin, end));
  const Value fill = mode == ir::PadMode::constant
                         ? builder.single(options.value, element_of(value), "the value")
                         : nullptr;
  return builder.finish(ir::PadOp::create(builder, ir::tensor_type(shape, element_of(value)), mode,
                                          value, begin, end, fill));
}

}  // namespace

Expr pad(const Operand& x, const PerAxis& begin, const PerAxis& end, const PadOptions& options) {
  return padded(x, begin, end, options);
}

Expr symbolic::pad(const Operand& x, const Dims& begin, const Dims& end,
                   const PadOptions& options) {
  return padded(x, begin, end, options);
}

}  // namespace braze
