#include <braze/dtype.h>

#include <array>
#include <ostream>

namespace braze {

std::string_view to_string(DType dtype) {
  static constexpr std::array<std::string_view, 13> names = {
      "f16", "bf16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "bool"};
  return names.at(static_cast<std::size_t>(dtype));
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

}  // namespace braze
