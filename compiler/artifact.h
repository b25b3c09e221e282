#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/cache/digest.h"
#include "runtime/exec/machine.h"
#include "runtime/exec/program.h"

namespace braze::compiler {

/// The code of one kernel, or of several that differ only in their arguments.
struct Object {
  /// A hash of all that the code was compiled from.
  runtime::Digest key;
  /// What profilers and debuggers should call it.
  std::string name;
  /// An object file or PTX, which defines one entry point and refers to no other symbol.
  std::shared_ptr<const std::string> bytes;
};

/// A compiled graph, as plain data: it holds no loaded code and nothing of a device's.
struct Artifact {
  /// Its constants are in the host's memory, and are shared with the graph.
  runtime::Plan plan;
  /// Each launch names one by its position. No two have the same key.
  std::vector<Object> objects;
  runtime::Machine machine;
};

}  // namespace braze::compiler
