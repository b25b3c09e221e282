#include "cli/progress.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <unistd.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <regex>

namespace braze::cli {
namespace {

/// What arrives at `reader` within `milliseconds`, while a step runs with `writer` as its standard
/// error. It closes both.
std::string first_output(int reader, int writer, int milliseconds) {
  const int saved = dup(STDERR_FILENO);
  dup2(writer, STDERR_FILENO);
  std::string text(64, '\0');
  {
    const Progress progress("loading");
    pollfd wanted{.fd = reader, .events = POLLIN};
    text.resize(poll(&wanted, 1, milliseconds) > 0 ? read(reader, text.data(), text.size()) : 0);
  }
  dup2(saved, STDERR_FILENO);
  for (const int file : {saved, reader, writer}) close(file);
  return text;
}

BOOST_AUTO_TEST_SUITE(progress)

BOOST_AUTO_TEST_CASE(a_terminal_is_told_of_a_step_once_it_is_long) {
  int reader = 0;
  int writer = 0;
  BOOST_TEST_REQUIRE(openpty(&reader, &writer, nullptr, nullptr, nullptr) == 0);
  const std::string text = first_output(reader, writer, 60'000);
  BOOST_TEST(std::regex_search(text, std::regex("loading: [1-9]")), text);
}

BOOST_AUTO_TEST_CASE(a_pipe_is_told_nothing) {
  std::array<int, 2> ends{};
  BOOST_TEST_REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
  BOOST_TEST(first_output(ends[0], ends[1], 1500) == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::cli
