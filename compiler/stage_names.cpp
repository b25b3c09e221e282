#include <braze/options.h>

#include <array>

#include "runtime/fail.h"

namespace braze {
namespace {

constexpr std::array<std::string_view, 7> stage_names = {"graph", "lowered", "fused", "loops",
                                                         "llvm",  "asm",     "dot"};

}  // namespace

std::string_view to_string(Stage stage) { return stage_names.at(static_cast<std::size_t>(stage)); }

Stage parse_stage(std::string_view name) {
  for (std::size_t i = 0; i < stage_names.size(); ++i)
    if (stage_names[i] == name) return static_cast<Stage>(i);
  fail("unknown stage {}; expected one of {}", quote(name), fmt::join(stage_names, ", "));
}

}  // namespace braze
