#include "runtime/exec/aliasing.h"

#include <algorithm>

#include "runtime/cuda/driver.h"
#include "runtime/fail.h"
#include "runtime/tensor/overlap.h"
#include "runtime/tensor/ragged.h"

namespace braze::runtime {
namespace {

class Resolver {
 public:
  Resolver(const Program& program, Workspace& call)
      : program_(program),
        stream_(call.stream),
        inputs_(std::span(call.addresses).first(program.inputs.size())),
        outputs_(std::span(call.addresses).subspan(program.inputs.size())),
        input_layouts_(std::span(call.layouts).first(program.inputs.size())),
        output_layouts_(std::span(call.layouts).subspan(program.inputs.size())),
        spans_(call.output_spans) {}

  std::vector<std::shared_ptr<std::byte>> resolve() && {
    spans_.clear();
    for (std::size_t i = 0; i < outputs_.size(); ++i) spans_.add(output_span(i), i);
    spans_.sort();
    for (std::size_t a = 1; a < outputs_.size(); ++a) {
      spans_.for_each_intersecting(output_span(a), [&](std::size_t b) {
        if (b < a) check_disjoint(b, a);
      });
    }
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      if (input_layouts_[input]->is_ragged()) {
        protect_samples(input);
      } else {
        protect(input);
      }
    }
    return std::move(copies_);
  }

 private:
  ByteSpan output_span(std::size_t i) const {
    return ByteSpan::of(outputs_[i], program_.outputs[i].dtype, *output_layouts_[i]);
  }
  View output_view(std::size_t i) const {
    return {reinterpret_cast<const void*>(outputs_[i]), program_.outputs[i].dtype,
            *output_layouts_[i]};
  }

  void check_disjoint(std::size_t a, std::size_t b) const {
    const Overlap answer = overlap(output_view(a), output_view(b));
    if (answer == Overlap::no) return;
    fail("run: results {} and {} {}; give each its own elements", quote(program_.outputs[a].name),
         quote(program_.outputs[b].name),
         answer == Overlap::yes ? "share memory" : "are too entangled to be shown disjoint");
  }

  bool is_in_place(std::size_t input, std::size_t output) const {
    const Port& from = program_.inputs[input];
    const Port& to = program_.outputs[output];
    return inputs_[input] == outputs_[output] && size_of(from.dtype) == size_of(to.dtype) &&
           *input_layouts_[input] == *output_layouts_[output] &&
           std::ranges::binary_search(to.overwrites, input);
  }

  /// Copies a whole span, since the kernels were compiled for its strides, and perhaps for its
  /// alignment. Returns where `address` is in the copy.
  std::uintptr_t copy(std::uintptr_t address, ByteSpan span, Device device) {
    return copy(span, span.begin % buffer_alignment, device) + (address - span.begin);
  }

  /// Returns the start of the copy, which is `skew` bytes past an aligned address.
  std::uintptr_t copy(ByteSpan span, std::size_t skew, Device device) {
    const auto* const source = reinterpret_cast<const void*>(span.begin);
    const std::size_t bytes = span.end - span.begin;
    if (device == Device::cpu) {
      std::memcpy(copies_.emplace_back(allocate(skew + bytes)).get() + skew, source, bytes);
    } else {
      cuda::Driver& driver = cuda::Driver::of(device);
      const auto loan = std::make_shared<cuda::Loan>(driver, skew + bytes, stream_);
      driver.copy(copies_.emplace_back(loan, loan->data()).get() + skew, source, bytes, stream_);
    }
    return reinterpret_cast<std::uintptr_t>(copies_.back().get()) + skew;
  }

  void protect(std::size_t input) {
    std::uintptr_t& address = inputs_[input];
    const DType dtype = program_.inputs[input].dtype;
    const Layout& layout = *input_layouts_[input];
    const ByteSpan span = ByteSpan::of(address, dtype, layout);
    bool is_overwritten = false;
    spans_.for_each_intersecting(span, [&](std::size_t output) {
      is_overwritten |= !is_in_place(input, output) &&
                        overlap(View(reinterpret_cast<const void*>(address), dtype, layout),
                                output_view(output)) != Overlap::no;
    });
    if (is_overwritten) address = copy(address, span, program_.device);
  }

  bool is_overwritten(const RaggedSample& sample) const {
    bool found = false;
    spans_.for_each_intersecting(sample.span(), [&](std::size_t output) {
      found |= overlap(sample.view(), output_view(output)) != Overlap::no;
    });
    return found;
  }

  void protect_samples(std::size_t input) {
    const std::uintptr_t table = inputs_[input];
    const Port& port = program_.inputs[input];
    const View batch = braze::detail::RaggedView::of(reinterpret_cast<const std::int64_t*>(table),
                                                     port.dtype, *input_layouts_[input]);
    const std::int64_t samples = batch.shape()[0];
    const int row_size = ragged::row_size(batch.rank() - 1);
    const std::size_t bytes = samples * row_size * sizeof(std::int64_t);
    for (std::int64_t i = 0; i < samples; ++i) {
      const RaggedSample sample(batch, i);
      if (!is_overwritten(sample)) continue;
      // The table is the caller's, and other threads may be reading it.
      if (inputs_[input] == table)
        inputs_[input] = copy(table, {table - sizeof(std::int64_t), table + bytes}, Device::cpu);
      reinterpret_cast<std::int64_t*>(inputs_[input])[(i * row_size) + ragged::sample_address] =
          copy(reinterpret_cast<std::uintptr_t>(sample.data()), sample.span(), program_.device);
    }
    if (const std::uintptr_t own = inputs_[input]; own != table && program_.device != Device::cpu) {
      // Kernels assume that the GPU's table is aligned, although the host's is not.
      reinterpret_cast<std::int64_t*>(own)[ragged::twin_address] =
          copy({own, own + bytes}, /*skew=*/0, program_.device);
      cuda::Driver::of(program_.device).synchronize(stream_);  // Before the host's copy is freed.
    }
  }

  const Program& program_;
  Stream stream_;
  std::span<std::uintptr_t> inputs_;
  std::span<std::uintptr_t> outputs_;
  Layouts input_layouts_;
  Layouts output_layouts_;
  SpanIndex& spans_;
  std::vector<std::shared_ptr<std::byte>> copies_;
};

}  // namespace

void check_result_layout(const std::string& name, const Layout& layout) {
  if (layout.is_ragged())
    fail("result {} is {}; only an argument can be ragged", quote(name), layout);
  const Overlap answer = self_overlap(layout);
  if (answer == Overlap::no) return;
  fail("result {} is {}, whose elements {}; expected an address for each", quote(name), layout,
       answer == Overlap::yes ? "share memory" : "are too entangled to be shown disjoint");
}

std::vector<std::shared_ptr<std::byte>> resolve_aliasing(const Program& program, Workspace& call) {
  return Resolver(program, call).resolve();
}

}  // namespace braze::runtime
