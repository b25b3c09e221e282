#include "ir/dialect/pool_geometry.h"

#include <llvm/Support/MathExtras.h>

namespace braze::ir {
namespace {

using llvm::ArrayRef;
using llvm::Error;
__extension__ using Wide = __int128;

Error check_list(const char* name, ArrayRef<std::int64_t> values, ArrayRef<std::int64_t> kernel,
                 std::int64_t least) {
  if (!values.empty() && values.size() != kernel.size()) {
    return refuse("{0} {1} does not match kernel {2}; expected {3} values or none", name,
                  describe(values), describe(kernel), kernel.size());
  }
  for (const std::int64_t value : values) {
    if (value < least) {
      return refuse("{0} {1} has the value {2}; each must be {3}", name, describe(values), value,
                    least > 0 ? "positive" : "zero or more, not negative");
    }
    if (value > element_limit) {
      return refuse("{0} {1} is past the limit of 2^46", name, describe(values));
    }
  }
  return Error::success();
}

Error check_lists(const PoolWindows& windows) {
  const ArrayRef<std::int64_t> kernel = windows.kernel;
  if (Error error = check_list("kernel", kernel, kernel, 1)) return error;
  if (Error error = check_size(Extents(kernel))) return error;
  if (Error error = check_list("strides", windows.strides, kernel, 1)) return error;
  if (Error error = check_list("dilations", windows.dilations, kernel, 1)) return error;
  if (Error error = check_list("padding", windows.begin, kernel, 0)) return error;
  if (Error error = check_list("padding", windows.end, kernel, 0)) return error;
  if (windows.padding == AutoPad::notset || (windows.begin.empty() && windows.end.empty())) {
    return Error::success();
  }
  return refuse("padding is both {0} and the amounts {1} and {2}; give one or the other",
                stringifyAutoPad(windows.padding), describe(windows.begin), describe(windows.end));
}

/// Sets the number of outputs, and the padding if that is automatic.
void place_windows(PoolAxis& a, const PoolWindows& windows) {
  if (windows.padding == AutoPad::same_upper || windows.padding == AutoPad::same_lower) {
    a.outputs = ceil_div(a.length, a.stride);
    const Size total = max(a.reach() - a.length, 0);
    a.begin = windows.padding == AutoPad::same_upper ? floor_div(total, 2) : ceil_div(total, 2);
    a.end = total - a.begin;
    return;
  }
  const Size room = a.length + a.begin + a.end - a.extent();
  if (windows.ceil_mode) {
    // The last window is dropped if it would start past the input.
    const Size others = ceil_div(room, a.stride);
    a.outputs = max(others, min(others + 1, ceil_div(a.begin + a.length, a.stride)));
  } else {
    a.outputs = floor_div(room, a.stride) + 1;
  }
}

/// The sum of `(slope * i + offset) / divisor` for `i` below `count`, in logarithmic time. It
/// counts the lattice points under a line, by rows and by columns in turn.
Wide sum_of_quotients(Wide count, Wide slope, Wide offset, Wide divisor) {
  const Wide whole = (count * (count - 1) / 2 * (slope / divisor)) + (count * (offset / divisor));
  slope %= divisor;
  const Wide height = (slope * count) + (offset % divisor);
  if (height < divisor) return whole;
  // NOLINTNEXTLINE(readability-suspicious-call-argument): the axes change places.
  return whole + sum_of_quotients(height / divisor, divisor, height % divisor, slope);
}

bool has_empty_window(const PoolAxis& a) {
  // `any` is 0 for an axis without windows. That passes the tests below, and records no condition.
  const Size any = min(a.outputs, 1);
  if (a.extent() <= any * a.begin || (a.outputs - 1) * a.stride >= a.begin + a.length) return true;
  if (any * a.dilation <= a.length) return false;
  // Taps can step over the whole input. A window hits it if its start, modulo the dilation, is less
  // than the length: that is, if adding `dilation - length` leaves the quotient as it was.
  const std::int64_t offset = mod(-a.begin, a.dilation).fixed();
  const std::int64_t outputs = a.outputs.fixed();
  return sum_of_quotients(outputs, a.stride, offset, a.dilation) !=
         sum_of_quotients(outputs, a.stride, offset + a.dilation - a.length.fixed(), a.dilation);
}

Error check_windows(const PoolAxis& a, Sizes shape) {
  if (a.outputs < 0) {
    return refuse(
        "a window spans {0} elements, but axis {1} of shape {2} has {3} with its padding; use a "
        "smaller kernel or more padding",
        a.extent(), a.axis, describe(shape), a.length + a.begin + a.end);
  }
  if (!has_empty_window(a)) return Error::success();
  return refuse(
      "a window along axis {0} of shape {1} holds only padding (kernel {2}, dilation {3}, padding "
      "{4} and {5}); use less padding",
      a.axis, describe(shape), a.kernel, a.dilation, a.begin, a.end);
}

}  // namespace

llvm::Expected<unsigned> first_pooled_axis(Sizes shape, std::size_t count, bool channels_last) {
  if (count < 1 || count > 3) return refuse("cannot pool {0} axes; expected 1 to 3 sizes", count);
  const std::size_t needed = count + (channels_last ? 1 : 0);
  if (shape.size() >= needed) return shape.size() - needed;
  return refuse("cannot pool {0} axes of shape {1}; expected a rank of at least {2}", count,
                describe(shape), needed);
}

llvm::Expected<PoolGeometry> pool_geometry(Sizes shape, const PoolWindows& windows) {
  auto first = first_pooled_axis(shape, windows.kernel.size(), windows.channels_last);
  if (!first) return first.takeError();
  if (Error error = check_lists(windows)) return error;
  if (Error error = check_size(shape)) return error;

  PoolGeometry geometry{.result = Extents(shape)};
  for (unsigned i = 0; i < windows.kernel.size(); ++i) {
    const auto entry = [&](ArrayRef<std::int64_t> list, std::int64_t otherwise) {
      return list.empty() ? otherwise : list[i];
    };
    PoolAxis a{.axis = *first + i,
               .length = shape[*first + i],
               .kernel = windows.kernel[i],
               .stride = entry(windows.strides, 1),
               .dilation = entry(windows.dilations, 1),
               .begin = entry(windows.begin, 0),
               .end = entry(windows.end, 0)};
    if (Wide{windows.kernel[i] - 1} * a.dilation >= element_limit) {
      return refuse("kernel {0} with dilation {1} is past the limit of 2^46 elements", a.kernel,
                    a.dilation);
    }
    place_windows(a, windows);
    if (Error error = check_windows(a, shape)) return error;

    // The padded input and the windows side by side become tensors, though never in memory.
    Extents padded = geometry.result;
    padded[a.axis] = max(a.reach(), 0);
    geometry.result[a.axis] = a.outputs;
    Extents taps = geometry.result;
    taps.push_back(a.kernel);
    if (llvm::errorToBool(llvm::joinErrors(check_size(padded), check_size(taps)))) {
      return refuse("the windows along axis {0} of shape {1} are past the limit of 2^46 elements",
                    a.axis, describe(shape));
    }
    geometry.axes.push_back(a);
  }
  return geometry;
}

}  // namespace braze::ir
