#pragma once

#include <braze/threads.h>

namespace braze::runtime {

/// Calls `task(0)` on this thread, and offers each of `task(1)` up to `task(count - 1)` to a
/// worker, the same one every time. Returns when all the calls that began have ended.
///
/// An offer that is not taken by the time `task(0)` returns is withdrawn, and none is made for
/// cores that other callers are using. So `task(0)` must be able to do all the work. `task` must
/// not throw.
void run_with_helpers(int count, const std::function<void(int)>& task);

}  // namespace braze::runtime
