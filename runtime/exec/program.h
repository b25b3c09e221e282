// A compiled graph: the plan that the compiler makes, and the program that the runtime runs. One
// plan serves every call whose sizes meet its conditions, so its numbers are formulas.
#pragma once

#include <braze/tensor.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/cuda/kernel_abi.h"
#include "runtime/exec/formulas.h"
#include "runtime/standalone/kernel_call.h"

namespace braze::runtime {

namespace cuda {
class Replayer;
}

/// An argument or a result.
struct Port {
  Shape shape_at(Values values) const;
  bool has_shape(const Shape& shape, Values values) const {
    if (shape.rank() != std::ssize(extents)) return false;
    const std::int64_t* given = shape.begin();
    for (const Number extent : extents) {
      if (extent.at(values) != *given++) return false;
    }
    return true;
  }

  std::string name;
  DType dtype = DType::f32;
  std::vector<Number> extents;
  /// The layout in the call that was planned for. Other calls differ only in extents and strides.
  Layout layout;
  /// Whether the kernels may leave some elements of this result unwritten.
  bool partly_written = false;
  /// The integer and boolean types that this scalar argument is implicitly cast to. Its value must
  /// fit each of them.
  std::vector<DType> used_as;
  /// The ascending positions of the arguments whose very elements this result may be, without a
  /// copy.
  std::vector<std::size_t> overwrites;
};

/// Where one of a kernel's buffers is found.
struct BufferRef {
  enum class Kind : std::uint8_t { input, output, constant, temporary };
  Kind kind = Kind::input;
  /// A position in the program's list of that kind. All temporaries are in one block.
  std::size_t index = 0;
  /// How far into that buffer the kernel's part starts.
  Number byte_offset;
};

/// Why a kernel fails.
struct Fault {
  /// Stands for the next of the details, in a message that has any.
  static constexpr char detail_mark = 1;

  std::string message_at(Values values) const;
  std::string message_with(const std::function<std::string(Number)>& spell) const;

  std::string message;
  std::vector<Number> details;
};

/// One kernel, and what to call it with.
struct Launch {
  /// The position of the kernel's code in the program, and of its object in an artifact.
  std::size_t code = 0;
  std::vector<BufferRef> buffers;
  std::vector<Number> parameters;
  Number tiles;
  /// The scratch memory of each thread or, on a GPU, the shared memory of each block.
  Number scratch_bytes;
  /// The estimated time of all the tiles on one core.
  Estimate cycles;
  /// Fault number `n` means `faults[n - 1]`.
  std::vector<Fault> faults;
  /// Whether the kernel only copies one buffer to another. It is then skipped if both have the same
  /// address, as for a KV cache that is updated in place.
  bool only_copies = false;
  /// Only a GPU uses this. There, each tile is a block of threads.
  cuda::BlockInterface block;

  /// These are only reported, as in `KernelMetrics`.
  std::string name;
  std::string origins;
  Number elements;
  Estimate bytes;
  Estimate flops;
  int lanes = 1;
};

/// What a graph takes and gives, at any of the sizes that it holds for.
struct Interface {
  Formulas formulas;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// The layouts of a call's inputs, and then of its outputs. Those left out at the end are dense.
using Layouts = std::span<const Layout* const>;

/// What to launch, and on which memory. It is plain data, and holds no machine code.
///
/// Its symbols are its graph's, and then the strides of each port that is not dense.
struct Plan : Interface {
  /// Whether `layouts` differ from the ports' in nothing but extents and strides.
  bool suits(Layouts layouts) const;
  /// Fills `values` for a call that it `suits`. They hold the zero and the graph's symbols already.
  std::optional<Formulas::Failure> evaluate(Layouts layouts,
                                            std::vector<std::int64_t>& values) const;

  /// Only a GPU uses these.
  cuda::Assumptions assumptions;
  std::vector<Tensor> constants;
  /// The size of the one block that holds every tensor passed between kernels.
  Number temporary_bytes;
  /// The launches run in this order.
  std::vector<Launch> launches;
};

/// Machine code that is ready to run. Several launches may share it.
struct Code {
  /// Null on a GPU.
  KernelEntry entry = nullptr;
  /// Keeps `entry` loaded, or is what a GPU's driver launches.
  std::shared_ptr<const void> handle;
};

/// A plan whose code and constants have been loaded on a device.
struct Program : Plan {
  std::vector<Code> code;
  Device device;
  /// Null unless a GPU replays the launches. It follows `code`, so that it is destroyed first.
  std::shared_ptr<cuda::Replayer> replayer;
};

}  // namespace braze::runtime
