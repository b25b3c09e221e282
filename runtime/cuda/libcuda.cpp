#include "runtime/cuda/libcuda.h"

#include <dlfcn.h>

#include "runtime/fail.h"

namespace braze::runtime::cuda {
namespace {

template <class Function>
void resolve(Function& function, void* library, const char* symbol) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  if (function == nullptr) fail<RuntimeError>("the CUDA driver lacks {}", symbol);
}

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

/// The toolkit has a `libcuda` to link against, whose functions all fail, even those that name
/// errors.
void require_real_driver(int result, const Libcuda& api) {
  if (result != cu::error_stub_library) return;
  Dl_info found{.dli_fname = "libcuda.so.1"};
  dladdr(reinterpret_cast<void*>(api.driver_version), &found);
  fail<RuntimeError>(
      "there is no CUDA driver: {} is the toolkit's stub; take its folder off the library path",
      quote(found.dli_fname));
}

Libcuda load() {
  void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail<RuntimeError>("there is no CUDA driver: {}", dlerror());

  // An old driver lacks some of the functions, so its age is asked first.
  Libcuda api;
  int version = 0;
  resolve(api.driver_version, library, "cuDriverGetVersion");
  const int answer = api.driver_version(&version);
  require_real_driver(answer, api);
  if (answer == cu::success && version < oldest_driver) {
    fail<RuntimeError>("the CUDA driver is too old: it has CUDA {}; expected {} or later",
                       version_text(version), version_text(oldest_driver));
  }
#define BRAZE_RESOLVE(member, function, version, ...) \
  resolve(api.member, library, #function version);
  BRAZE_LIBCUDA_FUNCTIONS(BRAZE_RESOLVE)
#undef BRAZE_RESOLVE

  const int result = api.init(0);
  require_real_driver(result, api);
  if (result == cu::error_no_device) fail<RuntimeError>("the CUDA driver finds no device");
  api.check(result, "start");
  return api;
}

}  // namespace

const Libcuda& Libcuda::get() {
  static const Libcuda api = load();
  return api;
}

void Libcuda::check(int result, const char* doing) const {
  if (result == cu::success) return;
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (error_name(result, &name) != cu::success || error_string(result, &meaning) != cu::success)
    fail<RuntimeError>("CUDA cannot {}: error {}", doing, result);
  fail<RuntimeError>("CUDA cannot {}: {} ({})", doing, meaning, name);
}

}  // namespace braze::runtime::cuda
