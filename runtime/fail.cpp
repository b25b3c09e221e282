#include "runtime/fail.h"

namespace braze {

std::string quote(std::string_view text) { return fmt::format("{:?}", text); }

}  // namespace braze
