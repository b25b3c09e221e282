// This program is linked as braze's libraries are, so its own static objects behave like theirs.
#include <boost/test/unit_test.hpp>
#include <chrono>
#include <latch>

#include "tests/runtime/concurrency.h"

namespace braze::testing {
namespace {

BOOST_AUTO_TEST_SUITE(statics)

BOOST_AUTO_TEST_CASE(fork_waits_for_a_static_variable_to_be_initialized) {
  std::latch began(1);
  const auto variable = [&] {
    static const int value = [&] {
      began.count_down();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return 7;
    }();
    return value;
  };
  // One of these initializes the variable, and the other waits for it.
  const std::array threads = {std::jthread(variable), std::jthread(variable)};
  began.wait();
  BOOST_TEST(holds_in_child([&] { return variable() == 7; }));
}

BOOST_AUTO_TEST_CASE(an_initializer_that_throws_does_not_stop_fork) {
  const auto variable = [] {
    static const int value = std::stoi("no number");
    return value;
  };
  BOOST_CHECK_THROW(variable(), std::invalid_argument);
  bool has_forked = false;
  on_threads(1, [&](int /*thread*/) { has_forked = holds_in_child([] { return true; }); });
  BOOST_TEST(has_forked);
}

BOOST_AUTO_TEST_CASE(a_thread_that_ends_destroys_its_objects_newest_first) {
  static std::string order;
  struct Named {
    ~Named() { order += name; }
    char name;
  };
  on_threads(1, [](int /*thread*/) {
    thread_local const Named first{'a'};
    thread_local const Named second{'b'};
  });
  BOOST_TEST(order == "ba");
}

BOOST_AUTO_TEST_CASE(exit_destroys_no_static_or_thread_local_object) {
  struct Trap {
    ~Trap() { _exit(1); }
  };
  BOOST_TEST(holds_in_child([]() -> bool {
    static const Trap of_process;
    thread_local const Trap of_thread;
    std::exit(0);
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
