#include <braze/view.h>

#include <ostream>

#include "runtime/fail.h"

namespace braze {
namespace {

constexpr std::int64_t most_printed_in_full = 1000;
constexpr std::int64_t shown_at_each_end = 3;

/// Prints the elements whose coordinates start with `outer`, as nested lists.
void print(const View& view, const PerAxis& outer, std::string& text) {
  const int axis = outer.size();
  if (axis == view.rank()) {
    text += to_string(view.at(outer));
    return;
  }
  const std::int64_t extent = view.shape()[axis];
  const bool shorten =
      view.shape().elements() > most_printed_in_full && extent > 2 * shown_at_each_end;
  const std::string separator = axis + 1 == view.rank() ? ", " : ",\n" + std::string(axis + 1, ' ');
  PerAxis coordinates = outer;
  coordinates.push_back(0);
  text += '[';
  for (std::int64_t i = 0; i < extent; ++i) {
    if (i > 0) text += separator;
    if (shorten && i == shown_at_each_end) {
      text += "..." + separator;
      i = extent - shown_at_each_end;
    }
    coordinates[axis] = i;
    print(view, coordinates, text);
  }
  text += ']';
}

}  // namespace

std::string to_string(const View& view) {
  std::string text = fmt::format("{}{}", view.dtype(), view.shape());
  if (view.device() != Device::cpu) return fmt::format("{} on {}", text, view.device());
  if (view.shape().elements() == 0) return text + " []";
  text += view.rank() > 1 ? '\n' : ' ';
  print(view, {}, text);
  return text;
}

std::ostream& operator<<(std::ostream& stream, const View& view) {
  return stream << to_string(view);
}

}  // namespace braze
