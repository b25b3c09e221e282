// Each case loads an OpenMP runtime in a child, outside the global scope, as Python does.
#include "runtime/threads/affinity.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <latch>

#include "runtime/threads/cpu_count.h"
#include "runtime/threads/thread_pool.h"
#include "tests/runtime/checks.h"
#include "tests/runtime/concurrency.h"

namespace braze::testing {
namespace {

constexpr std::array openmp_runtimes = {"libgomp.so.1", "libomp.so.5"};

std::vector<int> list(const cpu_set_t& mask) {
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  return cpus;
}

std::vector<int> own_cpus() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  return list(mask);
}

void pin_to(int cpu) {
  cpu_set_t mask = {};
  CPU_SET(cpu, &mask);
  runtime::run_on(mask);
}

std::vector<int> cpus_of_a_worker() {
  std::vector<int> cpus;
  std::latch both_began(2);
  runtime::run_with_helpers(2, [&](int thread) {
    if (thread == 1) cpus = own_cpus();
    both_began.arrive_and_wait();
  });
  return cpus;
}

template <class... Arguments>
int ask(void* openmp, const char* function, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(openmp, function))(arguments...);
}

void* load(const char* name) {
  unsetenv("BRAZE_THREADS");
  setenv("OMP_PROC_BIND", "true", 1);
  setenv("OMP_PLACES", "threads", 1);
  void* const openmp = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (openmp == nullptr) throw std::runtime_error(dlerror());
  return openmp;
}

/// Whether the runtime has pinned this thread to one CPU.
bool start(const char* name) {
  return ask(load(name), "omp_get_num_places") > 0 && own_cpus().size() == 1;
}

bool has_two_cpus(boost::unit_test::test_unit_id /*test*/) { return own_cpus().size() > 1; }

BOOST_AUTO_TEST_SUITE(affinity, *boost::unit_test::precondition(has_two_cpus))

BOOST_AUTO_TEST_CASE(the_count_and_the_workers_see_past_a_main_thread_that_openmp_has_bound) {
  const std::vector<int> all = own_cpus();
  const int count = std::min<int>(all.size(), runtime::cgroup_cpu_limit("").value_or(max_threads));
  for (const char* name : openmp_runtimes) {
    BOOST_TEST(holds_in_child([&] {
                 return start(name) && default_thread_count() == count &&
                        cpus_of_a_worker() == all && own_cpus().size() == 1;
               }),
               name);
  }
}

BOOST_AUTO_TEST_CASE(a_mask_from_before_or_after_openmp_started_holds) {
  const std::vector<int> last = {own_cpus().back()};
  const auto is_confined = [&] {
    return default_thread_count() == 1 && cpus_of_a_worker() == last;
  };
  for (const char* name : openmp_runtimes) {
    BOOST_TEST(holds_in_child([&] {
                 pin_to(last[0]);
                 return start(name) && is_confined();
               }),
               name);
    BOOST_TEST(holds_in_child([&] {
                 const bool has_started = start(name);
                 pin_to(last[0]);
                 return has_started && is_confined();
               }),
               name);
  }
}

BOOST_AUTO_TEST_CASE(places_beyond_the_original_mask_are_not_used) {
  BOOST_TEST(holds_in_child([] {
    const std::vector<int> all = own_cpus();
    pin_to(all[0]);
    setenv("GOMP_CPU_AFFINITY", fmt::format("{} {}", all[0], all[1]).c_str(), 1);
    return dlopen("libgomp.so.1", RTLD_NOW) != nullptr && cpus_of_a_worker() == std::vector{all[0]};
  }));
}

BOOST_AUTO_TEST_CASE(the_thread_that_asks_keeps_its_own_mask) {
  const cpu_set_t all = runtime::process_cpus();
  for (const char* name : openmp_runtimes) {
    BOOST_TEST(holds_in_child([&] {
                 bool holds = start(name);
                 on_threads(1, [&](int /*thread*/) {
                   runtime::run_on(all);
                   holds &= list(runtime::process_cpus()) == list(all) && own_cpus() == list(all);
                 });
                 return holds;
               }),
               name);
  }
}

BOOST_AUTO_TEST_CASE(an_openmp_runtime_that_has_not_started_is_left_so) {
  BOOST_TEST(holds_in_child([] {
    pin_to(own_cpus().front());
    void* const openmp = load("libomp.so.5");
    return default_thread_count() == 1 && ask(openmp, "__kmpc_global_num_threads", nullptr) == 0;
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
