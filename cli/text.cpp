#include "text.h"

#include <strings.h>

#include <cctype>
#include <cerrno>
#include <cstdio>
#include <new>
#include <system_error>

namespace braze::cli {

std::string quote(std::string_view text) { return fmt::format("{:?}", text); }

std::string one_line(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    line += std::iscntrl(code) != 0 ? fmt::format("\\x{:02x}", code) : std::string(1, c);
  }
  return line;
}

bool has_ending(std::string_view path, std::string_view ending) {
  return path.size() >= ending.size() &&
         strncasecmp(&path[path.size() - ending.size()], ending.data(), ending.size()) == 0;
}

std::string cause_of(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "out of memory";
  return one_line(error.what());
}

void write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw RuntimeError("cannot write to standard output: " +
                       std::generic_category().message(errno));
}

}  // namespace braze::cli
