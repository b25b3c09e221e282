// Which CPUs braze's threads may run on.
#pragma once

#include <sched.h>

namespace braze::runtime {

/// The affinity mask of the main thread, since the caller may be pinned. If OpenMP has bound the
/// main thread to its first place, the CPUs of all its places. On a machine with more CPUs than a
/// mask can hold, the mask is empty.
cpu_set_t process_cpus();

/// Replaces the mask that the calling thread inherited from its creator, unless `cpus` is empty.
void run_on(const cpu_set_t& cpus);

}  // namespace braze::runtime
