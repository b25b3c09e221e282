#pragma once

#include <regex>
#include <string>

namespace braze::testing {

/// How often the regular expression `pattern` matches in `text`.
inline std::ptrdiff_t count_matches(const std::string& text, const std::string& pattern) {
  const std::regex wanted(pattern);
  return std::distance(std::sregex_iterator(text.begin(), text.end(), wanted), {});
}

}  // namespace braze::testing
