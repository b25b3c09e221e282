// Linked into tests and benchmarks, so that they neither see nor change the user's cached kernels.
#include <cstdlib>

namespace {

[[maybe_unused]] const int disk_cache_is_off = setenv("BRAZE_CACHE_DIR", "", /*replace=*/1);

}  // namespace
