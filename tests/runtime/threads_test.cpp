#include <atomic>
#include <chrono>
#include <latch>
#include <thread>

#include "runtime/threads/cpu_count.h"
#include "runtime/threads/parallel.h"
#include "tests/runtime/checks.h"
#include "tests/runtime/concurrency.h"
#include "tests/runtime/scratch_folder.h"

namespace braze::testing {
namespace {

using runtime::for_each_tile;

bool covers_each_tile_once(int threads, std::int64_t tiles,
                           const runtime::Threading& threading = {}) {
  std::vector<int> visits(tiles);
  for_each_tile(threading, threads, tiles, [&](int thread, std::int64_t begin, std::int64_t end) {
    for (std::int64_t tile = begin; tile < end; ++tile) visits[tile] += thread < threads ? 1 : 2;
  });
  return visits == std::vector(tiles, 1);
}

/// The first tile of each thread, none of which goes on until all have begun.
std::vector<std::int64_t> first_tiles(int threads, std::int64_t tiles) {
  std::vector<std::int64_t> first(threads, -1);
  std::latch all_began(threads);
  for_each_tile({}, threads, tiles, [&](int thread, std::int64_t begin, std::int64_t /*end*/) {
    if (first[thread] >= 0) return;
    first[thread] = begin;
    all_began.arrive_and_wait();
  });
  return first;
}

/// Whether the kernel has every worker down as sleeping.
bool workers_sleep() {
  int workers = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string id;
    std::string name;
    std::string state;
    std::ifstream(task.path() / "stat") >> id >> name >> state;
    if (name != "(braze-worker)") continue;
    if (state != "S") return false;
    ++workers;
  }
  BOOST_TEST(workers >= 2);
  return true;
}

BOOST_AUTO_TEST_SUITE(threads)

BOOST_AUTO_TEST_CASE(every_tile_runs_once) {
  for (const int threads : {1, 2, 3, 7})
    for (const std::int64_t tiles : {0, 1, 2, 7, 33, 1000, 100'003})
      BOOST_TEST(covers_each_tile_once(threads, tiles),
                 threads << " threads, " << tiles << " tiles");
}

BOOST_AUTO_TEST_CASE(the_most_threads_cover_the_most_tiles) {
  std::atomic<std::int64_t> total = 0;
  for_each_tile(
      {.parallel_for = on_threads}, max_threads, max_elements - 1,
      [&](int /*thread*/, std::int64_t begin, std::int64_t end) { total += end - begin; });
  BOOST_TEST(total == max_elements - 1);
}

BOOST_AUTO_TEST_CASE(each_thread_starts_on_the_same_run_every_time) {
  for (int i = 0; i < 20; ++i)
    BOOST_TEST((first_tiles(4, 6400) == std::vector<std::int64_t>{0, 1600, 3200, 4800}));
}

BOOST_AUTO_TEST_CASE(threads_are_used_only_when_they_pay) {
  const runtime::Threading eight = {.threads = 8};
  BOOST_TEST(eight.threads_for(1000, 10'000) == 1);
  BOOST_TEST(eight.threads_for(1000, 60'000) == 3);
  BOOST_TEST(eight.threads_for(2, 1'000'000) == 2);
  BOOST_TEST(eight.threads_for(1000, 1'000'000) == 8);
}

BOOST_AUTO_TEST_CASE(idle_workers_sleep_and_wake_again) {
  first_tiles(3, 3);
  while (!workers_sleep()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  BOOST_TEST((first_tiles(3, 3) == std::vector<std::int64_t>{0, 1, 2}));
}

BOOST_AUTO_TEST_CASE(a_nested_call_stays_on_its_thread) {
  std::atomic<int> inner_tiles = 0;
  for_each_tile({}, 3, 12, [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
    const std::thread::id outer = std::this_thread::get_id();
    for_each_tile({}, 3, 10 * (end - begin),
                  [&](int /*thread*/, std::int64_t first, std::int64_t last) {
                    if (std::this_thread::get_id() == outer)
                      inner_tiles += static_cast<int>(last - first);
                  });
  });
  BOOST_TEST(inner_tiles == 120);
}

BOOST_AUTO_TEST_CASE(many_threads_call_at_once) {
  std::atomic<int> wrong = 0;
  on_threads(4, [&](int /*caller*/) {
    for (int i = 0; i < 2000; ++i) wrong += !covers_each_tile_once(6, 50 + i);
  });
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(a_child_of_fork_gets_workers_of_its_own) {
  first_tiles(2, 2);
  BOOST_TEST(holds_in_child([] { return first_tiles(2, 2) == std::vector<std::int64_t>{0, 1}; }));
}

BOOST_AUTO_TEST_CASE(a_caller_supplies_its_own_parallel_for) {
  int tasks = 0;
  const auto backwards = [&](int count, const std::function<void(int)>& task) {
    for (tasks = count; count > 0;) task(--count);
  };
  BOOST_TEST(covers_each_tile_once(5, 99, {.parallel_for = backwards}));
  BOOST_TEST(tasks == 5);
}

BOOST_AUTO_TEST_CASE(the_default_count_follows_the_environment_and_the_affinity_mask) {
  BOOST_TEST(holds_in_child(
      [] { return setenv("BRAZE_THREADS", "5", 1) == 0 && default_thread_count() == 5; }));
  for (const char* text : {"0", "-1", "257", "2x", "many"}) {
    BOOST_TEST(
        holds_in_child([&] {
          setenv("BRAZE_THREADS", text, 1);
          return message_of(default_thread_count).ends_with("expected a number from 1 to 256");
        }),
        text);
  }
  BOOST_TEST(holds_in_child([] {
    unsetenv("BRAZE_THREADS");
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    return sched_setaffinity(0, sizeof one, &one) == 0 && default_thread_count() == 1;
  }));
}

BOOST_FIXTURE_TEST_CASE(the_tightest_cgroup_quota_is_found, ScratchFolder) {
  const auto limit = [&] { return runtime::cgroup_cpu_limit(path()).value_or(0); };
  BOOST_TEST(limit() == 0);
  write("proc/self/cgroup", "0::/pods/one\n");
  write("sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
  BOOST_TEST(limit() == 0);
  write("sys/fs/cgroup/pods/one/cpu.max", "650000 100000\n");
  BOOST_TEST(limit() == 7);
  write("sys/fs/cgroup/pods/cpu.max", "400000 100000\n");
  BOOST_TEST(limit() == 4);

  // Version 1, in a container that sees its own cgroup at the top.
  write("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  BOOST_TEST(limit() == 0);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  BOOST_TEST(limit() == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
