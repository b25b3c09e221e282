// The disk cache, against damaged files, a failing disk, and processes that race or die.
#include "runtime/cache/disk_cache.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>

#include "tests/runtime/checks.h"
#include "tests/runtime/concurrency.h"
#include "tests/runtime/scratch_folder.h"

namespace braze::testing {
namespace {

namespace fs = std::filesystem;
using runtime::DiskCache;

runtime::Digest key(int number) { return runtime::digest_of(std::to_string(number)); }
std::string code(int number) { return std::string(1000 + number, static_cast<char>(number)); }

/// From now on, the kernel answers this process's system call `number` with `action`.
bool intercept(std::uint32_t number, std::uint32_t action) {
  std::array<sock_filter, 4> filter = {
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, action),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program = {filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

void set_limit(int resource, rlim_t value) {
  const rlimit limit = {value, value};
  setrlimit(resource, &limit);
}

struct Disk : ScratchFolder {
  std::string name(int number) const {
    return "cache/kernels/" + runtime::to_hex(key(number)) + ".braze-kernel";
  }
  fs::path file(int number) const { return fs::path(path()) / name(number); }
  std::string contents(int number) const { return contents_of(file(number)); }
  void store(int number) const { cache.write(key(number), code(number)); }
  bool has(int number) const { return cache.read(key(number)) == code(number); }

  std::string folder = path() + "/cache/kernels";
  DiskCache cache = DiskCache({.folder = folder});
};

BOOST_FIXTURE_TEST_SUITE(disk_cache, Disk)

BOOST_AUTO_TEST_CASE(entries_and_their_folders_are_private) {
  BOOST_TEST(!has(1));
  BOOST_TEST(holds_in_child([&] {
    umask(0);
    store(1);
    return true;
  }));
  BOOST_TEST(has(1));
  BOOST_TEST((fs::status(folder).permissions() == fs::perms::owner_all));
  BOOST_TEST((fs::status(path() + "/cache").permissions() == fs::perms::owner_all));
  BOOST_TEST((fs::status(file(1)).permissions() == fs::perms(0600)));
}

BOOST_AUTO_TEST_CASE(nothing_is_read_that_others_can_write) {
  store(1);
  for (const fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
    for (const fs::path& exposed : {fs::path(folder), file(1)}) {
      fs::permissions(exposed, others, fs::perm_options::add);
      BOOST_TEST(!cache.read(key(1)));
      fs::permissions(exposed, others, fs::perm_options::remove);
      BOOST_TEST(has(1));
    }
  }
  fs::permissions(folder, fs::perms::all);
  store(2);
  BOOST_TEST(!fs::exists(file(2)));
  BOOST_TEST(contains(message_of<RuntimeError>([&] { cache.clear(); }), "other users can write"));
}

BOOST_AUTO_TEST_CASE(a_truncated_altered_or_foreign_entry_is_a_miss_and_is_replaced) {
  store(1);
  store(2);
  const std::string good = contents(1);
  const auto refuses = [&](const std::string& damaged) {
    std::fstream(file(1), std::ios::binary | std::ios::in | std::ios::out) << damaged;
    fs::resize_file(file(1), damaged.size());
    return !cache.read(key(1));
  };
  for (std::size_t i = 0; i < good.size(); i += i < 64 ? 1 : 37) {
    std::string altered = good;
    altered[i] ^= 1;
    BOOST_TEST_REQUIRE((refuses(altered) && refuses(good.substr(0, i))), "at byte " << i);
  }
  BOOST_TEST(!refuses(good));
  BOOST_TEST(refuses(good + 'x'));
  BOOST_TEST(refuses(contents(2)));
  store(1);
  BOOST_TEST(has(1));
}

BOOST_AUTO_TEST_CASE(an_entry_that_is_no_file_is_a_miss) {
  store(1);
  fs::rename(file(1), path() + "/elsewhere");
  fs::create_symlink(path() + "/elsewhere", file(1));
  mkfifo(file(2).c_str(), 0600);
  fs::create_directory(file(3));
  for (const int number : {1, 2, 3}) {
    BOOST_TEST(!cache.read(key(number)));
    store(number);
  }
  BOOST_TEST((has(1) && has(2)));
  BOOST_TEST(cache.usage().entries == 2U);
}

BOOST_AUTO_TEST_CASE(a_disk_that_refuses_loses_only_the_new_entry) {
  store(1);
  const auto survives = [&](const std::function<bool()>& break_disk) {
    return holds_in_child([&] {
      if (!break_disk()) return false;
      store(2);
      return !has(2);
    });
  };
  BOOST_TEST(survives([] { return intercept(SYS_write, SECCOMP_RET_ERRNO | ENOSPC); }));
  BOOST_TEST(survives([] { return intercept(SYS_renameat, SECCOMP_RET_ERRNO | EROFS); }));
  BOOST_TEST(survives([] { return intercept(SYS_openat, SECCOMP_RET_ERRNO | EROFS); }));
  BOOST_TEST(survives([] { return set_limit(RLIMIT_FSIZE, 0), true; }));
  BOOST_TEST(has(1));
  BOOST_TEST(cache.usage().entries == 1U);

  const DiskCache under_a_file({.folder = write("plain", "") + "/cache"});
  under_a_file.write(key(1), code(1));
  BOOST_TEST(!under_a_file.read(key(1)));
}

BOOST_AUTO_TEST_CASE(a_process_killed_while_it_writes_leaves_only_a_draft) {
  for (const int fatal_call : {SYS_write, SYS_renameat}) {
    const int status = status_of(start_child([&] {
      set_limit(RLIMIT_CORE, 0);
      std::signal(SIGSYS, SIG_DFL);
      if (intercept(fatal_call, SECCOMP_RET_KILL_PROCESS)) store(1);
      return true;
    }));
    BOOST_TEST((WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS));
    BOOST_TEST(!fs::exists(file(1)));
  }
  store(1);
  BOOST_TEST(has(1));
  BOOST_TEST(cache.clear().entries == 3U);
  BOOST_TEST(fs::is_empty(folder));
}

BOOST_AUTO_TEST_CASE(eight_processes_race_to_write_read_and_trim) {
  const DiskCache small({.folder = folder, .disk_entries = 12});
  std::array<pid_t, 8> children{};
  for (int i = 0; i < 8; ++i) {
    children[i] = start_child([&] {
      int hits = 0;
      for (int round = 0; round < 300; ++round) {
        const int number = (round * (i + 1)) % 16;
        small.write(key(number), code(number));
        const std::optional<std::string> found = small.read(key(number));
        if (found && *found != code(number)) return false;
        hits += found ? 1 : 0;
      }
      return hits > 0;
    });
  }
  for (const pid_t child : children) BOOST_TEST(status_of(child) == 0);
  BOOST_TEST(small.usage().entries <= 12U);
}

BOOST_AUTO_TEST_CASE(the_least_recently_used_entries_make_way) {
  cache = DiskCache({.folder = folder, .disk_entries = 3});
  for (const int number : {1, 2, 3}) {
    store(number);
    fs::last_write_time(file(number),
                        fs::file_time_type::clock::now() - std::chrono::hours(10 - number));
  }
  BOOST_TEST(has(1));
  store(4);
  BOOST_TEST((has(1) && !has(2) && has(3) && has(4)));
}

BOOST_AUTO_TEST_CASE(the_limits_hold_though_few_writes_trim) {
  for (const KernelCacheOptions& limits :
       {KernelCacheOptions{.folder = folder, .disk_entries = 512},
        KernelCacheOptions{.folder = folder, .disk_bytes = 20'000}}) {
    cache = DiskCache(limits);
    for (int number = 0; number < 700; ++number) {
      cache.write(key(number), "code");
      if (number % 50 != 49) continue;
      const DiskCacheUsage usage = cache.usage();
      BOOST_TEST((usage.entries <= limits.disk_entries && usage.bytes <= limits.disk_bytes));
    }
    BOOST_TEST(cache.clear().entries > 300U);
  }
}

BOOST_AUTO_TEST_CASE(clearing_and_trimming_spare_other_files) {
  store(1);
  const std::array others = {write("cache/kernels/notes.txt", "mine"),
                             write("cache/kernels/a.braze-kernel", "mine"),
                             write(name(2) + ".bak", "mine"), write(name(3) + "/inside", "mine"),
                             write("cache/kernels/" + runtime::to_hex(key(4)), "mine")};
  DiskCache({.folder = folder, .disk_entries = 1}).write(key(5), code(5));
  BOOST_TEST(cache.clear().entries == 1U);
  BOOST_TEST(cache.usage().entries == 0U);
  for (const std::string& other : others) BOOST_TEST(fs::exists(other));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
