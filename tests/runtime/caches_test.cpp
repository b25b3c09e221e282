// The caches in memory, with values that stand in for programs and code.
#include <atomic>
#include <latch>
#include <random>

#include "runtime/cache/kernel_cache.h"
#include "runtime/cache/signature_cache.h"
#include "runtime/threads/fork.h"
#include "tests/runtime/checks.h"
#include "tests/runtime/concurrency.h"
#include "tests/runtime/scratch_folder.h"

namespace braze::testing {
namespace {

using Cache = runtime::SignatureCache<int>;
using Key = std::vector<std::int64_t>;
using runtime::HazardPointer;
using runtime::KernelCache;

std::shared_ptr<const int> put(Cache& cache, int key) {
  return cache.find_or_make(Key{key}, [=] { return std::make_shared<int>(key); });
}

bool has(const Cache& cache, int key) {
  HazardPointer hazard;
  return cache.find(Key{key}, hazard) != nullptr;
}

BOOST_AUTO_TEST_SUITE(signature_cache)

BOOST_AUTO_TEST_CASE(each_value_is_made_once_while_threads_race_and_the_table_grows) {
  Cache cache(1000);
  std::atomic<int> made = 0;
  std::atomic<int> wrong = 0;
  on_threads(16, [&](int /*thread*/) {
    for (int i = 0; i < 500; ++i) {
      const Key key(i % 7, i / 7 + 1);
      const int expected = key.empty() ? 0 : i;
      wrong += expected != *cache.find_or_make(key, [&] {
        ++made;
        std::this_thread::yield();
        return std::make_shared<int>(expected);
      });
    }
  });
  BOOST_TEST(wrong == 0);
  // Every seventh key is the empty one.
  BOOST_TEST(made == 500 - 71);
}

BOOST_AUTO_TEST_CASE(making_one_value_stalls_no_other) {
  Cache cache(8);
  const auto made = cache.find_or_make(Key{1}, [&] {
    on_threads(1, [&](int /*thread*/) { put(cache, 2); });
    return std::make_shared<int>(has(cache, 2) ? 21 : 0);
  });
  BOOST_TEST(*made == 21);
}

BOOST_AUTO_TEST_CASE(a_failure_reaches_every_waiter_and_poisons_nothing) {
  Cache cache(8);
  std::atomic<int> failures = 0;
  std::latch all_began(8);
  on_threads(8, [&](int /*thread*/) {
    all_began.count_down();
    try {
      cache.find_or_make(Key{1}, [&]() -> std::shared_ptr<int> {
        all_began.wait();
        throw std::bad_alloc();
      });
    } catch (const std::bad_alloc&) {
      ++failures;
    }
  });
  BOOST_TEST(failures == 8);
  BOOST_TEST(!has(cache, 1));
  BOOST_TEST(*put(cache, 1) == 1);
}

BOOST_AUTO_TEST_CASE(a_value_that_needs_itself_is_an_error) {
  Cache cache(8);
  const std::function<std::shared_ptr<const int>()> make = [&] {
    return cache.find_or_make(Key{1}, make);
  };
  CHECK_REFUSED(make(), "the signature that it is being built for");
}

BOOST_AUTO_TEST_CASE(the_least_recently_used_values_make_way) {
  Cache cache(100);
  for (int key = 0; key < 3000; ++key) {
    put(cache, key);
    BOOST_TEST_REQUIRE(has(cache, 0));
  }
  for (int key = 1; key < 3000; ++key) BOOST_TEST_REQUIRE(has(cache, key) == (key > 2900), key);
  BOOST_TEST(cache.evictions() == 2900);
}

BOOST_AUTO_TEST_CASE(an_evicted_value_lives_until_its_call_ends) {
  Cache cache(1);
  const std::weak_ptr<const int> first = put(cache, 1);
  HazardPointer hazard;
  const int* in_use = cache.find(Key{1}, hazard);
  const std::weak_ptr<const int> second = put(cache, 2);
  put(cache, 3);
  BOOST_TEST((!first.expired() && second.expired()));
  BOOST_TEST(*in_use == 1);
  hazard.release();
  put(cache, 4);
  BOOST_TEST(first.expired());
}

BOOST_AUTO_TEST_CASE(threads_read_values_while_others_evict_them) {
  Cache cache(6);
  std::atomic<int> wrong = 0;
  std::atomic<int> hits = 0;
  on_threads(4, [&](int thread) {
    std::minstd_rand engine(thread + 1);
    HazardPointer hazard;
    for (int i = 0; i < 20'000; ++i) {
      const int key = static_cast<int>(engine() % 8);
      const int* value = cache.find(Key{key}, hazard);
      hits += value != nullptr;
      if (value == nullptr) value = &hazard.own(put(cache, key));
      if (i % 64 == 0) std::this_thread::yield();
      wrong += *value != key;
      hazard.release();
    }
  });
  BOOST_TEST(wrong == 0);
  BOOST_TEST((hits > 0 && cache.evictions() > 0));
}

BOOST_AUTO_TEST_CASE(a_child_of_fork_makes_what_its_parent_was_making) {
  Cache cache(8);
  bool child_made_it = false;
  cache.find_or_make(Key{1}, [&] {
    on_threads(1, [&](int /*thread*/) {
      child_made_it = holds_in_child([&] { return *put(cache, 1) == 1; });
    });
    return std::make_shared<int>(0);
  });
  BOOST_TEST(child_made_it);
}

BOOST_AUTO_TEST_CASE(fork_waits_for_a_thread_that_holds_a_lock) {
  std::mutex mutex;
  std::latch locked(1);
  const std::jthread holder([&] {
    const runtime::Lock lock(mutex);
    locked.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    const runtime::ForkDelay nested;
  });
  locked.wait();
  BOOST_TEST(holds_in_child([&] {
    const runtime::ForkDelay delay;
    return mutex.try_lock();
  }));
}

BOOST_AUTO_TEST_CASE(threads_that_take_turns_to_delay_fork_do_not_stop_it) {
  // Each thread keeps its delay until the other has one too, unless the other is being kept out.
  std::atomic<int> turns = 0;
  const auto take_turns = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const runtime::ForkDelay delay;
      const int mine = ++turns;
      for (int i = 0; i < 50 && turns == mine; ++i)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  };
  const std::array threads = {std::jthread(take_turns), std::jthread(take_turns)};
  while (turns < 4) std::this_thread::yield();
  const int before = turns;
  BOOST_TEST(holds_in_child([&] { return turns - before < 1000; }));
}

BOOST_AUTO_TEST_CASE(a_thread_that_delays_fork_can_itself_fork) {
  const runtime::ForkDelay delay;
  BOOST_TEST(holds_in_child([] { return true; }));
}

BOOST_AUTO_TEST_SUITE_END()

/// The code for a source is the same text.
KernelCache::Code code_for(KernelCache& cache, const std::string& source) {
  const KernelCache::Key key = KernelCache::key_of(source);
  const KernelCache::Object object = cache.find_or_compile(key, [&] { return source; });
  return cache.find_or_load(key, Device::cpu,
                            [&] { return std::make_shared<std::string>(*object); });
}

BOOST_AUTO_TEST_SUITE(kernel_cache)

BOOST_AUTO_TEST_CASE(eviction_frees_the_least_recently_used_code_that_nothing_holds) {
  KernelCache cache({.memory_entries = 2, .folder = ""});
  const std::weak_ptr a = code_for(cache, "a");
  const std::weak_ptr b = code_for(cache, "bb");
  code_for(cache, "a");
  const KernelCache::Code held = code_for(cache, "cccc");
  BOOST_TEST((!a.expired() && b.expired()));
  BOOST_TEST(cache.stats().bytes == 5U);

  cache.set_options({.memory_bytes = 3, .folder = ""});
  BOOST_TEST(a.expired());
  BOOST_TEST(*static_cast<const std::string*>(held.get()) == "cccc");
  const KernelCacheStats stats = cache.stats();
  BOOST_TEST((stats.hits == 1 && stats.compilations == 3 && stats.evictions == 3));
  BOOST_TEST((stats.entries == 0 && stats.bytes == 0));
}

BOOST_AUTO_TEST_CASE(threads_share_one_compilation_and_a_failed_one_is_forgotten) {
  KernelCache cache({.folder = ""});
  const auto fail = []() -> std::string { throw InternalError("no"); };
  BOOST_CHECK_THROW(cache.find_or_compile(KernelCache::key_of("a"), fail), InternalError);
  on_threads(16, [&](int /*thread*/) { code_for(cache, "a"); });
  BOOST_TEST(cache.stats().compilations == 1U);
  BOOST_TEST(cache.stats().hits == 15U);
}

BOOST_FIXTURE_TEST_CASE(an_entry_on_disk_that_does_not_load_is_replaced, ScratchFolder) {
  const KernelCacheOptions only_disk = {.memory_entries = 0, .folder = path()};
  KernelCache cache(only_disk);
  code_for(cache, "old");
  const KernelCache::Key key = KernelCache::key_of("old");
  const auto refuse = []() -> KernelCache::Code { throw RuntimeError("cannot be loaded"); };
  BOOST_CHECK_THROW(cache.find_or_load(key, Device::cpu, refuse), RuntimeError);
  for (int i = 0; i < 2; ++i)
    BOOST_TEST(*cache.find_or_compile(key, [] { return "new"; }) == "new");
  BOOST_TEST(cache.stats().compilations == 2U);
  BOOST_TEST(cache.stats().disk_hits == 1U);
}

BOOST_AUTO_TEST_CASE(an_object_is_loaded_once_on_each_device) {
  KernelCache cache({.folder = ""});
  const KernelCache::Code on_cpu = code_for(cache, "a");
  BOOST_TEST(code_for(cache, "a") == on_cpu);
  const auto load = [] { return std::make_shared<int>(); };
  const KernelCache::Code on_gpu =
      cache.find_or_load(KernelCache::key_of("a"), Device::cuda_emulator, load);
  BOOST_TEST(on_gpu != on_cpu);
  BOOST_TEST(cache.find_or_load(KernelCache::key_of("a"), Device::cuda_emulator, load) == on_gpu);
}

BOOST_AUTO_TEST_CASE(keys_depend_on_the_build) {
  BOOST_TEST((KernelCache::key_of("a") != runtime::digest_of("a")));
}

BOOST_AUTO_TEST_CASE(the_folder_follows_the_environment) {
  const auto folder_is = [](const char* expected, const char* chosen, const char* xdg) {
    return holds_in_child([&] {
      clearenv();
      setenv("HOME", "/home/me", 1);
      if (chosen != nullptr) setenv("BRAZE_CACHE_DIR", chosen, 1);
      if (xdg != nullptr) setenv("XDG_CACHE_HOME", xdg, 1);
      return default_cache_folder() == expected;
    });
  };
  BOOST_TEST(folder_is("/home/me/.cache/braze", nullptr, nullptr));
  BOOST_TEST(folder_is("/home/me/.cache/braze", nullptr, "relative"));
  BOOST_TEST(folder_is("/xdg/braze", nullptr, "/xdg"));
  BOOST_TEST(folder_is("here", "here", "/xdg"));
  BOOST_TEST(folder_is("", "", "/xdg"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
