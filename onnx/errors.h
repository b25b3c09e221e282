// How the importer words its refusals.
#pragma once

#include <braze/error.h>
#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

namespace braze::importer {

/// Text from a model, in quotes and on one line.
inline std::string quote(std::string_view text) { return fmt::format("{:?}", text); }

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw UsageError(fmt::format(format, std::forward<Args>(args)...));
}

/// Calls `action`, and puts `subject` in front of any refusal.
template <class Action>
auto concerning(std::string_view subject, const Action& action) {
  try {
    return action();
  } catch (const UsageError& error) {
    refuse("{}: {}", subject, error.what());
  }
}

}  // namespace braze::importer
