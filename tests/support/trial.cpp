#include "tests/support/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "tests/support/exported.h"

namespace braze::test {
namespace {

using reference::for_each_position;
using reference::Position;
using reference::Value;

// Between the elements of an input lies NaN, which spoils whatever reads it.
constexpr std::byte input_filler{0xff};
constexpr std::byte output_filler{0xa5};

std::int64_t bytes_of(DType dtype) { return static_cast<std::int64_t>(size_of(dtype)); }

// From the start of the region's buffer.
std::int64_t byte_offset(const Trial::Region& region, const Position& at) {
  const Layout& layout = region.layout;
  std::int64_t offset = region.shift - layout.min_offset();
  for (int axis = 0; axis < at.size(); ++axis) {
    const std::int64_t tile = layout.tile(axis);
    offset += tile == 1 ? at[axis] * layout.stride(axis)
                        : (at[axis] / tile * layout.stride(axis)) +
                              (at[axis] % tile * layout.stride_in_tile(axis));
  }
  return offset * bytes_of(region.dtype);
}

void write(const Array& values, const Trial::Region& region, std::span<std::byte> image) {
  for_each_position(values.shape(), [&](const Position& at) {
    const std::int64_t offset = byte_offset(region, at);
    const Value& value = values.at(at);
    reference::store(values.dtype(), value.nan ? NAN : value.low, &image[offset]);
    if (values.dtype() == DType::boolean && value.low != 0) {
      image[offset] = static_cast<std::byte>(1 << (offset % 8));
    }
  });
}

std::string describe(DType dtype, std::uint64_t bits) {
  return fmt::format("{} ({:#x})", to_string(Value::exactly(reference::load(dtype, &bits))), bits);
}

// Checks each element, and puts back the bytes of `image` wherever one was to be written.
std::vector<std::uint64_t> collect(const std::string& name, const Array& expected,
                                   const Trial::Region& region, std::span<std::byte> memory,
                                   std::span<const std::byte> image) {
  const DType dtype = region.dtype;
  std::vector<std::uint64_t> elements;
  std::int64_t wrong = 0;
  std::string first;
  for_each_position(expected.shape(), [&](const Position& at) {
    const Value& allowed = expected.elements()[elements.size()];
    std::uint64_t& bits = elements.emplace_back();
    if (allowed.empty()) return;
    const std::int64_t offset = byte_offset(region, at);
    std::memcpy(&bits, &memory[offset], size_of(dtype));
    std::memcpy(&memory[offset], &image[offset], size_of(dtype));
    const bool is_valid = dtype != DType::boolean || bits <= 1;
    if ((!is_valid || !allowed.allows(reference::load(dtype, &bits))) && ++wrong <= 3) {
      first += fmt::format("; at {} expected {}, got {}", to_string(at), to_string(allowed),
                           describe(dtype, bits));
    }
  });
  if (wrong == 0) return elements;
  throw Mismatch(fmt::format("wrong result: {} of the elements of {}, {}{}{}", wrong, name,
                             to_string(dtype), to_string(expected.shape()), first));
}

void check_untouched(const GuardedBuffer& memory, std::span<const std::byte> image, int buffer) {
  const std::byte* start = memory.bytes().data();
  for (const std::byte& byte : memory.pages()) {
    const std::ptrdiff_t offset = &byte - start;
    if (byte != (offset >= 0 && offset < std::ssize(image) ? image[offset] : input_filler)) {
      throw Mismatch(fmt::format("stray write: byte {} of buffer {} changed", offset, buffer));
    }
  }
}

}  // namespace

Trial::Region Trial::allocate(DType dtype, const Layout& layout, std::byte filler) {
  images_.emplace_back(layout.span() * bytes_of(dtype), filler);
  return owners_.emplace_back(dtype, layout, static_cast<int>(owners_.size()), 0);
}

Trial::Region Trial::place(Array& values, const Layout& layout) {
  const Region region = allocate(values.dtype(), layout, input_filler);
  write(values, region, images_.back());
  values = Array(region.dtype, layout.shape(), [&](const Position& at) {
    return Value::exactly(reference::load(region.dtype, &images_.back()[byte_offset(region, at)]));
  });
  return region;
}

// Without a shape, it is a number.
Expr Trial::declare(DType dtype, const std::optional<Shape>& shape) {
  if (!given_.empty()) return given_.at(declared_++);
  const std::string name = fmt::format("x{}", declared_++);
  return shape ? graph_.input(name, dtype, *shape) : graph_.scalar_input(name, dtype);
}

Twin Trial::input(const Array& values, const std::optional<Layout>& layout) {
  Twin twin{.expr = declare(values.dtype(), values.shape()), .array = values};
  inputs_.push_back({.regions = {place(twin.array, layout.value_or(Layout::dense(twin.shape())))}});
  return twin;
}

Twin Trial::number(Scalar value) {
  inputs_.push_back({.number = value});
  return {.expr = declare(value.dtype(), std::nullopt), .array = value};
}

Twin Trial::constant(const Array& values) {
  const Region region{
      .dtype = values.dtype(), .layout = Layout::dense(values.shape()), .buffer = 0, .shift = 0};
  std::vector<std::byte> image(values.shape().elements() * bytes_of(values.dtype()));
  write(values, region, image);
  return {.expr = graph_.constant(View(image.data(), region.dtype, region.layout)),
          .array = values};
}

std::pair<Twin, Twin> Trial::ragged(const std::vector<Array>& samples,
                                    const std::vector<Layout>& layouts,
                                    const CollateOptions& options) {
  Input& input = inputs_.emplace_back(Input{.collation = options});
  std::vector<Array> placed = samples;
  for (std::size_t i = 0; i < placed.size(); ++i) {
    input.regions.push_back(place(placed[i], layouts[i]));
  }
  const reference::Batch batch = reference::collate(placed, options);
  const auto twin = [&](const Array& array) {
    return Twin{.expr = declare(array.dtype(), array.shape()), .array = array};
  };
  return {twin(batch.values), twin(batch.lengths)};
}

Twin Trial::output(std::string_view name, const Twin& value, const Placement& placement) {
  const DType dtype = value.dtype();
  if (value.expr.dtype() != dtype || value.expr.shape() != value.shape()) {
    throw Mismatch(fmt::format("wrong type: {} is {}{}, not {}{}", name,
                               to_string(value.expr.dtype()), to_string(value.expr.shape()),
                               to_string(dtype), to_string(value.shape())));
  }
  const std::string numbered = fmt::format("output {} ({})", outputs_.size(), name);
  graph_.output(numbered, value.expr);

  Region region{.dtype = dtype,
                .layout = placement.layout.value_or(Layout::dense(value.shape())),
                .buffer = placement.buffer,
                .shift = placement.shift};
  if (region.buffer < 0) {
    region = allocate(dtype, region.layout, output_filler);
  } else {
    // Whichever end is guarded, the start must be aligned for every type.
    std::vector<std::byte>& image = images_[region.buffer];
    const auto size =
        std::max(std::ssize(image), (region.shift + region.layout.span()) * bytes_of(dtype));
    image.resize((size + 7) / 8 * 8, output_filler);
  }
  const Array rounded = reference::carried(dtype) == dtype ? value.array : cast(value.array, dtype);
  outputs_.push_back({.name = numbered, .expected = rounded, .region = region});
  return {.expr = value.expr, .array = rounded};
}

std::vector<Array> Trial::expected() const {
  std::vector<Array> arrays;
  arrays.reserve(outputs_.size());
  for (const Output& output : outputs_) arrays.push_back(output.expected);
  return arrays;
}

Trial::Run Trial::run(CompileOptions options, End guarded) const {
  const auto call = [&](const std::vector<Argument>& arguments,
                        const std::vector<MutableView>& results) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const View* view = Arguments(arguments)[i].view;
      options.input_layouts.push_back(view != nullptr ? view->layout() : Layout());
    }
    for (const MutableView& result : results) options.output_layouts.push_back(result.layout());
    const Executable executable = compile(graph_, options);
    executable.run(arguments, results);
    return executable;
  };
  return run_with(call, options.device, guarded);
}

Trial::Run Trial::run_with(const Call& call, Device device, End guarded) const {
  std::vector<GuardedBuffer> memory;
  for (const std::vector<std::byte>& image : images_) {
    const GuardedBuffer& buffer = memory.emplace_back(image.size(), guarded);
    std::ranges::fill(buffer.pages(), input_filler);
    std::ranges::copy(image, buffer.bytes().begin());
  }
  // A real GPU works on copies of the pages. It has no guards, but a stray write still shows.
  std::vector<Tensor> mirrors;
  const auto pages_of = [](const GuardedBuffer& buffer) {
    return MutableView(buffer.pages().data(), DType::u8, Layout::dense({buffer.pages().size()}));
  };
  if (device.kind == Device::Kind::cuda) {
    for (const GuardedBuffer& buffer : memory)
      mirrors.push_back(Tensor::copy_of(pages_of(buffer), device));
  }
  const auto view_of = [&](const Region& region) {
    const GuardedBuffer& buffer = memory[region.buffer];
    std::byte* start = buffer.bytes().data();
    if (!mirrors.empty())
      start =
          static_cast<std::byte*>(mirrors[region.buffer].data()) + (start - buffer.pages().data());
    return MutableView(start + byte_offset(region, {}), region.dtype, region.layout, device);
  };

  std::vector<Argument> arguments;
  std::vector<RaggedBatch> batches;
  for (const Input& input : inputs_) {
    std::vector<View> views(input.regions.size());
    std::ranges::transform(input.regions, views.begin(), view_of);
    if (input.collation) {
      const RaggedBatch& batch = batches.emplace_back(Collator(*input.collation).borrow(views));
      arguments.emplace_back(batch.values());
      arguments.emplace_back(batch.lengths());
    } else if (views.empty()) {
      arguments.emplace_back(input.number);
    } else {
      arguments.emplace_back(views[0]);
    }
  }
  std::vector<MutableView> results;
  results.reserve(outputs_.size());
  for (const Output& output : outputs_) results.push_back(view_of(output.region));

  Run run{.executable = call(arguments, results), .outputs = {}};
  for (std::size_t i = 0; i < mirrors.size(); ++i) copy(mirrors[i], pages_of(memory[i]));
  for (const auto& [name, expected, region] : outputs_) {
    run.outputs.push_back(
        collect(name, expected, region, memory[region.buffer].bytes(), images_[region.buffer]));
  }
  for (const Region& owner : owners_) {
    check_untouched(memory[owner.buffer], images_[owner.buffer], owner.buffer);
  }
  return run;
}

void Trial::compare(const Run& a, const Run& b, Agree agree) const {
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    const Array& expected = outputs_[k].expected;
    const DType dtype = expected.dtype();
    const auto is_nan = [&](std::uint64_t bits) {
      return std::isnan(reference::load(dtype, &bits));
    };
    for (std::size_t i = 0; i < a.outputs[k].size(); ++i) {
      const std::uint64_t x = a.outputs[k][i];
      const std::uint64_t y = b.outputs[k][i];
      if (x == y) continue;
      if (agree != Agree::in_every_bit && is_nan(x) && is_nan(y)) continue;
      if (agree == Agree::but_for_sums && expected.elements()[i].varies) continue;
      throw Mismatch(fmt::format("runs differ: element {} of {} is {}, then {}", i,
                                 outputs_[k].name, describe(dtype, x), describe(dtype, y)));
    }
  }
}

Trial::Run Trial::run_exported(const std::string& cpu, const CompileOptions& options) const {
  if (std::ranges::any_of(inputs_, [](const Input& input) { return input.collation.has_value(); }))
    return run(options);
  std::optional<Exported> exported;
  try {
    exported.emplace(graph_, ExportOptions{.cpus = {cpu}}, options);
  } catch (const UsageError& error) {
    const std::string_view text = error.what();
    if (!text.starts_with("export: a size depends on data") && !text.ends_with("make it static"))
      throw;
    return run(options);
  }
  const auto call = [&](const std::vector<Argument>& arguments,
                        const std::vector<MutableView>& results) {
    std::vector<Tensor> inputs;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const auto [view, number] = Arguments(arguments)[i];
      inputs.push_back(Tensor::copy_of(
          view != nullptr ? *view : View(number->data(), number->dtype(), Layout())));
    }
    std::vector<Tensor> outputs;
    outputs.reserve(results.size());
    // A copy of booleans would make each 0 or 1, even where the export is to write nothing.
    for (const MutableView& result : results) {
      const bool is_bool = result.dtype() == DType::boolean;
      outputs.push_back(Tensor::copy_of(
          View(result.data(), is_bool ? DType::u8 : result.dtype(), result.layout())));
    }
    outputs = exported->call(inputs, outputs, {.threads = 3});
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto* next = static_cast<const std::byte*>(outputs[i].data());
      const Region& region = outputs_[i].region;
      auto* const start = static_cast<std::byte*>(results[i].data()) - byte_offset(region, {});
      for_each_position(region.layout.shape(), [&](const Position& at) {
        std::memcpy(start + byte_offset(region, at), next, size_of(region.dtype));
        next += size_of(region.dtype);
      });
    }
    return compile(Graph());
  };
  return run_with(call, Device::cpu, End::high);
}

std::string Trial::failure(const CompileOptions& options) const {
  try {
    if (const char* cpu = std::getenv("BRAZE_TEST_EXPORT");
        cpu != nullptr && options.device == Device::cpu) {
      run_exported(cpu, options);
      return "";
    }
    const Run first = run(options, End::high);
    compare(first, run(options, End::low), Agree::in_every_bit);
  } catch (const Mismatch& mismatch) {
    return mismatch.what();
  }
  return "";
}

}  // namespace braze::test
