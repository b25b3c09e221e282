// Throwing with a formatted message, and fmt's formatters for the value types.
#pragma once

#include <braze/error.h>
#include <braze/view.h>
#include <fmt/format.h>

#include <string>
#include <string_view>

namespace braze {

/// The message names the operation, the offending value and what would work.
template <class Kind = UsageError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Kind(fmt::format(format, std::forward<Args>(args)...));
}

/// Text from a user or a file, in quotes, with control characters escaped so that it is one line.
std::string quote(std::string_view text);

template <class T>
struct ToStringFormatter : fmt::formatter<fmt::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(to_string(value), context);
  }
};

}  // namespace braze

template <>
struct fmt::formatter<braze::DType> : braze::ToStringFormatter<braze::DType> {};
template <>
struct fmt::formatter<braze::Scalar> : braze::ToStringFormatter<braze::Scalar> {};
template <>
struct fmt::formatter<braze::PerAxis> : braze::ToStringFormatter<braze::PerAxis> {};
template <>
struct fmt::formatter<braze::Shape> : braze::ToStringFormatter<braze::Shape> {};
template <>
struct fmt::formatter<braze::Layout> : braze::ToStringFormatter<braze::Layout> {};
template <>
struct fmt::formatter<braze::Device> : braze::ToStringFormatter<braze::Device> {};
