// With `OMP_PROC_BIND`, an OpenMP runtime narrows the main thread's affinity mask to one place.
// libgomp does so as it is loaded, which can be before any code of braze has run. The runtime's
// list of places, which it made from the original mask, is then the only record of that mask.
#include "runtime/threads/affinity.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <vector>

#include "runtime/threads/fork.h"

namespace braze::runtime {
namespace {

cpu_set_t mask_of(pid_t thread) {
  cpu_set_t mask = {};
  sched_getaffinity(thread, sizeof mask, &mask);
  return mask;
}

/// The program and all its libraries. An OpenMP runtime need not be in the global scope, and
/// Python's packages bring copies under names of their own.
std::vector<std::string> loaded_objects() {
  // A child of `fork` would inherit the loader's lock on the list.
  const ForkDelay delay;
  std::vector<std::string> names;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* names) {
        static_cast<std::vector<std::string>*>(names)->emplace_back(object->dlpi_name);
        return 0;
      },
      &names);
  return names;
}

template <class Function>
Function* find(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

/// The CPUs of all the places of the OpenMP runtime that a loaded object is or depends on. Empty if
/// there is no such runtime, or if `main_mask` is not its doing.
cpu_set_t openmp_cpus(const std::string& object, const cpu_set_t& main_mask) {
  const std::unique_ptr<void, int (*)(void*)> library(
      dlopen(object.c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose);
  if (library == nullptr) return {};
  auto* const original_count = find<int()>(library.get(), "omp_get_num_procs");
  auto* const place_count = find<int()>(library.get(), "omp_get_num_places");
  auto* const place_size = find<int(int)>(library.get(), "omp_get_place_num_procs");
  auto* const list_place = find<void(int, int*)>(library.get(), "omp_get_place_proc_ids");
  if (!original_count || !place_count || !place_size || !list_place) return {};
  // LLVM's and Intel's runtimes start on first use, and have bound nothing until then. Asking for
  // places would start them, but asking for their number of threads does not.
  auto* const thread_count = find<int(void*)>(library.get(), "__kmpc_global_num_threads");
  if (thread_count != nullptr && thread_count(nullptr) == 0) return {};

  cpu_set_t cpus = {};
  for (int place = 0; place < place_count(); ++place) {
    std::vector<int> members(place_size(place));
    list_place(place, members.data());
    for (const int cpu : members) CPU_SET(cpu, &cpus);
    // Any mask but the first place is the program's own choice.
    if (place == 0 && !CPU_EQUAL(&cpus, &main_mask)) return {};
  }
  // libgomp takes `GOMP_CPU_AFFINITY` as it is, even where it goes beyond the original mask.
  return CPU_COUNT(&cpus) <= original_count() ? cpus : cpu_set_t{};
}

}  // namespace

cpu_set_t process_cpus() {
  const cpu_set_t main_mask = mask_of(getpid());
  if (CPU_COUNT(&main_mask) == sysconf(_SC_NPROCESSORS_ONLN)) return main_mask;

  const cpu_set_t caller_mask = mask_of(gettid());
  cpu_set_t cpus = main_mask;
  for (const std::string& object : loaded_objects()) {
    const cpu_set_t more = openmp_cpus(object, main_mask);
    CPU_OR(&cpus, &cpus, &more);
  }
  // LLVM's runtime binds whichever thread asks it for places.
  if (gettid() != getpid()) run_on(caller_mask);
  return cpus;
}

void run_on(const cpu_set_t& cpus) { sched_setaffinity(0, sizeof cpus, &cpus); }

}  // namespace braze::runtime
