// What the commands print. Names and paths come from users, and may hold any bytes.
#pragma once

#include <braze/error.h>
#include <fmt/format.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>

namespace braze::cli {

/// Returns `text` escaped and in quotes.
std::string quote(std::string_view text);
/// Returns `text` with its control characters escaped.
std::string one_line(std::string_view text);
/// Whether `path` ends in `ending`, ignoring case.
bool has_ending(std::string_view path, std::string_view ending);
/// One line that says what went wrong.
std::string cause_of(const std::exception& error);

/// Writes to standard output at once, and throws if that fails.
void write(std::string_view text);

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw UsageError(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace braze::cli
