// Any text must be refused with a UsageError, or give a graph whose kernels can be written.
#include <braze/braze.h>

#include <ranges>
#include <regex>

#include "tests/fuzz/edges.h"

/// Few changes of bytes leave a text that parses. Half the time this replaces a number instead, in
/// one place or in all, which keeps the types that repeat it consistent.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,  // NOLINT
                                               std::size_t capacity, unsigned seed) {
  static const std::regex number(R"(([^%a-wyz\d])(\d+))");
  std::minstd_rand random(seed);
  const std::string text(data, data + size);
  const std::vector<std::smatch> found(std::sregex_iterator(text.begin(), text.end(), number), {});
  if (found.empty() || random() % 2 == 0) return LLVMFuzzerMutate(data, size, capacity);
  const std::smatch& chosen = found[random() % found.size()];
  const bool is_everywhere = random() % 2 == 0;
  const std::string replacement = std::to_string(braze::fuzz::some_number(random));
  std::string changed = text;
  for (const std::smatch& match : std::views::reverse(found)) {
    if (is_everywhere ? match.str(2) == chosen.str(2) : &match == &chosen)
      changed.replace(match.position(2), match.length(2), replacement);
  }
  return changed.copy(reinterpret_cast<char*>(data), capacity);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    dump(braze::Graph::parse({reinterpret_cast<const char*>(data), size}), braze::Stage::loops);
  } catch (const braze::UsageError&) {
    return 0;
  } catch (const std::bad_alloc&) {
    return 0;
  }
  return 0;
}
