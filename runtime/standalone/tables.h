// What an exported library knows of its function: tables that the compiler writes and `run.cpp`
// reads. They hold no pointers and no padding, and are laid out alike on x86-64 and AArch64. The
// tables and their reader ship in one archive, so only `WeightsHeader` needs a version.
#pragma once

#include "cpu_probe.h"
#include "interval.h"
#include "kernel_call.h"

namespace braze::runtime::standalone {

/// Some items, which start `offset` bytes into the tables.
template <class Item>
struct List {
  uint32_t offset = 0;
  uint32_t count = 0;
};
/// A null-terminated string.
using Text = List<char>;

/// A call keeps a table of addresses, in *places*. These come first, then the inputs and outputs,
/// and then the places within the workspace.
using Place = uint32_t;
inline constexpr Place null_place = 0;
inline constexpr Place weights_place = 1;
inline constexpr Place first_port_place = 2;

/// A word of a kernel's arguments: a `Number`, plus the address in a place.
struct Argument {
  int64_t constant = 0;
  uint32_t slot = 0;
  Place place = null_place;
};

struct Launch {
  uint32_t kernel = 0;
  /// Whether the kernel only copies, and so is skipped if its first two arguments are equal.
  uint32_t only_copies = 0;
  List<Argument> arguments;
  Number tiles;
  Number threads;
  /// For each thread. It is a multiple of `buffer_alignment`.
  Number scratch_bytes;
  /// Fault number `n` means `faults[n - 1]`.
  List<Text> faults;
};

struct Loop;

/// Launches, and then at most one loop.
struct Leg {
  List<Launch> launches;
  List<Loop> loop;
};

/// A step reads a loop's state in one place and writes it in another, and they then swap.
struct Swap {
  Place state = null_place;
  Place spare = null_place;
};

/// Each step writes its item of `stack` at `item`.
struct Stack {
  Place stack = null_place;
  Place item = null_place;
  Number item_bytes;
};

struct Loop {
  Number steps;
  /// The first of these runs only in the first step.
  List<Leg> body;
  /// These hold the number of the step and, if the loop may stop early, whether to go on.
  Place step = null_place;
  Place condition = null_place;
  List<Swap> swaps;
  List<Stack> stacks;
};

/// An input or an output, at the sizes of a call.
struct Port {
  List<Number> extents;
  Number bytes;
  /// For an output, the inputs whose very memory it may be.
  List<Place> overwrites;
};

/// The plans for one class of sizes on one CPU. After the zero and the symbols, their formulas have
/// a slot for the number of threads.
struct Variant {
  /// It serves the sizes within these that pass its checks.
  List<Interval> ranges;
  List<Step> checks;
  List<Step> steps;
  Number workspace_bytes;
  /// That same number, as a formula of its own.
  List<Step> sizing_steps;
  Number sizing_result;
  /// The workspace starts with the table of addresses. These are offsets into it: of each place
  /// that follows the ports, of a kernel's arguments, of the `TileRun`s, and of scratch memory.
  List<Number> places;
  Number arguments;
  Number runs;
  Number scratch;
  List<Port> ports;
  List<Leg> legs;
};

struct Requirement {
  CpuProbe probe;
  Text complaint;
};

struct Cpu {
  List<Requirement> requirements;
  List<Variant> variants;
};

struct Symbol {
  Interval range;
  Text complaint;
};

/// What every variant has in common of an input or an output.
struct Parameter {
  uint64_t element_bytes = 0;
  Text misplaced;
  Text overlapped;
};

/// The first 64 bytes of a weights file. Its tensors follow, each aligned to that many.
struct WeightsHeader {
  static constexpr uint64_t current_version = 1;

  char magic[8] = {'b', 'r', 'a', 'z', 'e', 'w', 't', 's'};
  uint64_t version = current_version;
  uint64_t file_bytes = 0;
  /// A hash of the tensors.
  uint64_t digest[2] = {};
  uint64_t unused[3] = {};
};
static_assert(sizeof(WeightsHeader) == buffer_alignment);

/// The tables start with this.
struct Root {
  WeightsHeader weights;
  List<Symbol> symbols;
  List<Parameter> inputs;
  List<Parameter> outputs;
  /// The best first.
  List<Cpu> cpus;
  /// The most slots that any variant's formulas use.
  uint64_t slots = 0;
  int64_t max_threads = 0;
};

/// The only part of a library that needs the linker.
struct Library {
  const Root* root;
  const KernelEntry* kernels;
  /// The weights file, if it is built in.
  const void* weights;
};

}  // namespace braze::runtime::standalone
