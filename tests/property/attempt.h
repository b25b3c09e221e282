// Tries one recipe in every way that must agree.
#pragma once

#include <chrono>
#include <set>

#include "tests/property/builder.h"

namespace braze::test {

/// How a recipe is tried.
struct Manner {
  Device device;
  /// Runs it in just one of the ways, which its seed picks, and compares only with the reference.
  bool one_way = false;
  /// Starts no child for it. That is faster, but a crash or a hang ends the whole run.
  bool in_process = false;
};

struct Outcome {
  /// Empty if all went well.
  std::string failure;
  /// The phase that failed and the manner, which shrinking preserves.
  std::string kind;
  std::string script;
  std::set<std::string> reached;
  /// For `simplifications`.
  std::vector<Step> results;
  double certainty = 0;
};

/// Runs `recipe` on a device: fused, unfused, in the device's other ways, and at
/// other sizes. Throws if one is wrong.
void attempt(const Recipe& recipe, Manner manner, const Listener& listener);

/// The same in a child process, so that a crash or a hang is a failure like any other. A child
/// cannot use its parent's CUDA driver, so a real GPU runs the recipe in this process.
Outcome attempt_safely(const Recipe& recipe, Manner manner, std::chrono::seconds patience);

}  // namespace braze::test
