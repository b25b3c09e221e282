#pragma once

#include <braze/executable.h>

#include <functional>
#include <future>

namespace braze::frontend {

/// Runs `work` on a thread of its own, and returns a future whose destructor waits. It differs from
/// `std::async` in two ways:
///
/// - A child of `fork` may use or destroy the future. If `work` had not finished, it starts again
///   when the child first waits for it.
/// - `exit` gives `work` a short time to finish before it destroys the program's static objects.
std::future<Executable> run_in_background(std::function<Executable()> work);

}  // namespace braze::frontend
