// `fork` and `exit` while braze is at work. LLVM sets much up in a process's first compilation, so
// each case runs in a child, and this process itself never compiles.
#include <braze/braze.h>
#include <onnx/onnx_pb.h>

#include <atomic>
#include <boost/test/unit_test.hpp>
#include <iostream>
#include <latch>

#include "tests/onnx/models.h"
#include "tests/runtime/concurrency.h"
#include "tests/runtime/scratch_folder.h"

namespace braze::testing {
namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

/// Large enough that a call starts a worker.
constexpr std::int64_t length = 1 << 18;

/// Each value of `amount` makes a kernel of its own.
Expr add(const Expr& x, int amount) { return x + amount; }

Tensor zeros() { return {DType::i32, {length}}; }
bool is_all(const Tensor& tensor, int value) {
  return std::ranges::count(tensor.values<int>(), value) == length;
}
bool compiles_and_adds(int amount) { return is_all(jit(add)(zeros(), amount), amount); }

/// The model adds its length twice. `Shape` and the first sum are computed on the host.
bool loads_and_runs(const onnx::ModelProto& model) {
  const Function function = onnx_testing::load(model).function();
  return function(onnx_testing::i64({5})).at({0}).as<int>() == 7;
}

/// Whether a process that calls `exit(0)` after `program` ends with that status.
bool exits_cleanly(const std::function<void()>& program) {
  return holds_in_child([&]() -> bool {
    program();
    std::exit(0);
  });
}

/// Adds 1. Its lambda is running, and in this process goes on until `release` is called.
class HeldPreparation {
 public:
  HeldPreparation() { began_.wait(); }
  void release() { released_.count_down(); }

 private:
  pid_t process_ = getpid();
  std::latch began_{1};
  std::latch released_{1};

 public:
  Function function = jit(
      [this](const Expr& x) {
        if (getpid() == process_) {
          began_.count_down();
          released_.wait();
        }
        return x + 1;
      },
      {.threads = 2});
  std::future<Executable> ready = function.prepare_in_background({{DType::i32, {length}}});
};

BOOST_AUTO_TEST_SUITE(forking)

BOOST_AUTO_TEST_CASE(a_child_compiles_whenever_in_the_first_preparation_it_was_forked) {
  for (auto delay = 50us; delay < 5ms; delay = delay * 5 / 4) {
    BOOST_TEST(holds_in_child([&] {
                 const Function function = jit(add);
                 [[maybe_unused]] const auto ready =
                     function.prepare_in_background({{DType::i32, {length}}, 3});
                 sleep_for(delay);
                 return holds_in_child([&] { return is_all(function(zeros(), 3), 3); });
               }),
               "after " << delay.count() << " us");
  }
}

BOOST_AUTO_TEST_CASE(a_child_waits_for_or_drops_a_future_that_was_not_ready) {
  using Use = bool (*)(std::future<Executable>&);
  const Use get = [](auto& ready) { return is_all(ready.get()(zeros()), 1); };
  const Use poll = [](auto& ready) {
    while (ready.wait_for(0s) == std::future_status::timeout) std::this_thread::yield();
    return ready.wait_for(0s) == std::future_status::ready;
  };
  const Use drop = [](auto& ready) { return !(ready = {}).valid(); };
  for (const Use use : {get, poll, drop}) {
    BOOST_TEST(holds_in_child([&] {
      HeldPreparation held;
      // The child's worker takes over the stack of the thread that was preparing.
      const bool child_did =
          holds_in_child([&] { return is_all(held.function(zeros()), 1) && use(held.ready); });
      held.release();
      return child_did && get(held.ready);
    }));
  }
}

BOOST_AUTO_TEST_CASE(a_child_gets_a_result_that_was_ready_and_exits) {
  BOOST_TEST(holds_in_child([] {
    static HeldPreparation held;
    held.release();
    held.ready.wait();
    return exits_cleanly([] {
      const bool is_right =
          is_all(held.function(zeros()), 1) && held.ready.wait_for(0s) == std::future_status::ready;
      if (!is_right) _exit(1);
    });
  }));
}

BOOST_AUTO_TEST_CASE(a_child_exits_with_a_static_future_that_was_not_ready) {
  BOOST_TEST(holds_in_child([] {
    static const HeldPreparation held;
    return exits_cleanly([] { held.function(zeros()); });
  }));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(exiting)

BOOST_AUTO_TEST_CASE(a_static_destructor_compiles_and_loads_models) {
  struct LastUser {
    ~LastUser() { _exit(compiles_and_adds(2) && loads_and_runs(model) ? 0 : 1); }
    onnx::ModelProto model = onnx_testing::proto_of(
        "(int64[1] x) => (int64[1] y) { n = Shape(x) m = Add(n, n) y = Add(x, m) }");
  };
  BOOST_TEST(holds_in_child([]() -> bool {
    static const LastUser last_user;
    compiles_and_adds(1);
    loads_and_runs(last_user.model);
    std::exit(1);
  }));
}

BOOST_AUTO_TEST_CASE(a_thread_local_destructor_compiles) {
  static bool has_compiled = false;
  struct LastUser {
    ~LastUser() { has_compiled = compiles_and_adds(2); }
  };
  BOOST_TEST(holds_in_child([] {
    on_threads(1, [](int /*thread*/) {
      thread_local const LastUser last_user;
      compiles_and_adds(1);
    });
    return has_compiled;
  }));
}

BOOST_AUTO_TEST_CASE(other_threads_go_on_compiling_and_calling) {
  for (auto delay = 1ms; delay < 100ms; delay *= 2) {
    BOOST_TEST(exits_cleanly([&] {
                 std::atexit([] { sleep_for(20ms); });
                 std::thread([] {
                   for (int amount = 0; compiles_and_adds(amount);) ++amount;
                   _exit(1);
                 }).detach();
                 sleep_for(delay);
               }),
               "after " << delay.count() << " ms");
  }
}

BOOST_AUTO_TEST_CASE(a_lambda_in_the_background_ends_before_its_statics_are_destroyed) {
  static std::atomic<bool> has_ended = false;
  struct Weights {
    ~Weights() { _exit(has_ended ? 0 : 1); }
  };
  BOOST_TEST(holds_in_child([]() -> bool {
    // An earlier preparation must not decide when `exit` waits.
    jit(add).prepare_in_background({{DType::i32, {1}}, 1}).wait();
    static const Weights weights;
    [[maybe_unused]] const auto ready = jit([](const Expr& x) {
                                          sleep_for(20ms);
                                          has_ended = true;
                                          return x;
                                        }).prepare_in_background({{DType::i32, {1}}});
    std::exit(1);
  }));
}

BOOST_AUTO_TEST_CASE(a_lambda_that_never_ends_does_not_stop_exit) {
  BOOST_TEST(holds_in_child([]() -> bool {
    const HeldPreparation held;
    std::exit(0);
  }));
}

BOOST_FIXTURE_TEST_CASE(the_standard_streams_are_still_flushed, ScratchFolder) {
  const std::string file = path() + "/output";
  BOOST_TEST(exits_cleanly([&] {
    if (std::freopen(file.c_str(), "w", stdout) == nullptr) _exit(1);
    std::ios::sync_with_stdio(false);
    std::cout << std::nounitbuf << "buffered";
  }));
  std::string text;
  std::ifstream(file) >> text;
  BOOST_TEST(text == "buffered");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
