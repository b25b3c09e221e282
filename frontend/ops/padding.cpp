#include <braze/ops/padding.h>

#include "frontend/graph_builder.h"

namespace braze {

using namespace frontend;

Expr pad(const Operand& x, const PerAxis& begin, const PerAxis& end, const PadOptions& options) {
  return symbolic::pad(x, Dims(begin.begin(), begin.end()), Dims(end.begin(), end.end()), options);
}

Expr symbolic::pad(const Operand& x, const Dims& begin, const Dims& end,
                   const PadOptions& options) {
  static_assert(static_cast<int>(PadMode::wrap) == static_cast<int>(ir::PadMode::wrap));
  GraphBuilder builder("pad", x);
  const Value value = builder.tensor(x);
  const auto mode = static_cast<ir::PadMode>(options.mode);
  const Extents before = builder.sizes(begin);
  const Extents after = builder.sizes(end);
  const Extents shape = builder.check(ir::padded_shape(shape_of(value), mode, before, after));
  const Value fill = mode == ir::PadMode::constant
                         ? builder.single(options.value, element_of(value), "the value")
                         : nullptr;
  return builder.finish(ir::PadOp::create(builder, ir::tensor_type(shape, element_of(value)), mode,
                                          value, before, after, fill));
}

}  // namespace braze
