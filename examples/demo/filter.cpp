#include "examples/demo/filter.h"

#include <braze/ops.h>

namespace demo {

using namespace braze;

Expr filter(const Expr& image) {
  const Expr centred = cast(image, DType::f32) / 127.5 - 1;
  const Expr framed =
      pad(centred, {border, border, 0}, {border, border, 0}, {.mode = PadMode::reflect});
  Expr vivid = tanh(2 * framed);
  if (const std::int64_t channels = image.shape()[2]; channels % 2 == 0) {
    vivid = where(image.graph().iota({channels}, 0) == channels - 1, framed, vivid);
  }
  const Expr soft = avg_pool(vivid, {.kernel = {3, 3}, .channels_last = true});
  return cast(round((soft + 1) * 127.5), DType::u8);
}

}  // namespace demo
