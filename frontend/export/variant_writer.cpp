#include "frontend/export/variant_writer.h"

#include <cmath>

#include "compiler/export/formula_text.h"
#include "compiler/tape.h"
#include "frontend/ports.h"
#include "runtime/standalone/tile_job.h"

namespace braze::frontend {
namespace {

namespace tables = compiler::tables;
using compiler::Tape;
using compiler::TapeCopier;
using runtime::BufferRef;
using runtime::Number;
using runtime::Operation;
using runtime::Port;
using tables::Place;

/// The JIT makes a plan for each length of a short row that it meets. An export has to make them
/// all, which is worthwhile only if they are much of the range.
constexpr std::int64_t narrow_range = 64;

class VariantWriter {
 public:
  VariantWriter(const Route& route, const compiler::Point& point, const codegen::BackEnd& back_end,
                const compiler::Signature& signature, compiler::LibraryWriter& library)
      : route_(route),
        path_(*route.path),
        back_end_(back_end),
        library_(library),
        tables_(library.table_writer()),
        slot_names_(slot_names(signature.symbols)),
        checks_(slot_names_.size()),
        steps_(slot_names_.size()),
        threads_(Tape::symbol(point.size())),
        from_path_(steps_, path_.ports.formulas.steps, route.symbols) {
    const std::vector<std::int64_t> values = runtime::first_values(point);
    for (const Number symbol : route.symbols) {
      const auto [least, most] = signature.symbols[symbol.slot - 1].range;
      if (most - least > narrow_range) wide_symbols_.push_back(lengths_.size());
      lengths_.push_back(symbol.at(values));
    }
    for (const Slot input : llvm::seq(path_.ports.inputs.size()))
      places_[input] = tables::first_port_place + input;
  }

  WrittenVariant write() && {
    const auto own_symbols = llvm::map_to_vector(llvm::seq(slot_names_.size()), Tape::symbol);
    TapeCopier(checks_, route_.tests, own_symbols).copy_tests();

    std::vector<tables::Leg> legs;
    for (const Leg& leg : llvm::drop_end(path_.legs)) legs.push_back(write_leg(leg));
    WrittenVariant written;
    std::vector<tables::Port> ports;
    ports.reserve(path_.ports.inputs.size() + path_.ports.outputs.size());
    for (const Port& input : path_.ports.inputs) ports.push_back(write_port(input));
    if (const Segment* last = path_.legs.back().segment.get()) {
      const compiler::Artifact artifact = compile(*last);
      std::vector<Place> results;
      for (const auto [output, planned] :
           llvm::zip_equal(path_.ports.outputs, artifact.plan.outputs)) {
        results.push_back(tables::first_port_place + ports.size());
        const std::vector<std::size_t> inputs = overwritten_inputs(output, planned, *last);
        std::vector<Place> places;
        places.reserve(inputs.size());
        for (const std::size_t input : inputs) places.push_back(places_.at(input));
        ports.emplace_back(write_port(output)).overwrites = tables_.list(places);
        const bool is_empty = llvm::is_contained(planned.extents, Number(0));
        written.overwrites.push_back(is_empty ? std::nullopt : std::optional(inputs));
      }
      legs.push_back({write_launches(*last, artifact, results)});
    }

    tables::Variant& variant = written.variant;
    lay_out_workspace(variant);
    Tape sizing(slot_names_.size());
    variant.sizing_result =
        TapeCopier(sizing, steps_.steps(), own_symbols)(variant.workspace_bytes);
    variant.sizing_steps = tables_.list(written.sizing_steps = sizing.steps());
    variant.checks = tables_.list(written.checks = checks_.steps());
    variant.steps = tables_.list(steps_.steps());
    variant.ports = tables_.list(ports);
    variant.legs = tables_.list(legs);
    return written;
  }

 private:
  std::span<const Number> symbols_of(const Segment& segment) const {
    return std::span(route_.symbols).first(segment.symbol_count);
  }

  /// Adds the plan's conditions to the variant's.
  compiler::Artifact compile(const Segment& segment) {
    const runtime::Interface& interface = segment.planner->interface();
    const auto lengths = std::span(lengths_).first(segment.symbol_count);
    std::vector<std::int64_t> values = runtime::first_values(lengths);
    if (interface.formulas.evaluate(values)) fail("export: a size overflows");
    compiler::Artifact artifact = segment.planner->compiler().compile(
        back_end_, {.symbols = lengths,
                    .inputs = dense_layouts(interface.inputs, values),
                    .outputs = dense_layouts(interface.outputs, values),
                    .wide_symbols = wide_symbols_});
    TapeCopier(checks_, artifact.plan.formulas.checks, symbols_of(segment)).copy_tests();
    return artifact;
  }

  Number bytes_of(const Port& port, TapeCopier& copy) {
    Number bytes = static_cast<std::int64_t>(size_of(port.dtype));
    for (const Number extent : port.extents) bytes = steps_.multiply(copy(extent), bytes);
    return bytes;
  }

  std::vector<Number> output_bytes(const Segment& segment) {
    const runtime::Interface& interface = segment.planner->interface();
    TapeCopier copy(steps_, interface.formulas.steps, symbols_of(segment));
    std::vector<Number> bytes;
    bytes.reserve(interface.outputs.size());
    for (const Port& output : interface.outputs) bytes.push_back(bytes_of(output, copy));
    return bytes;
  }

  tables::Port write_port(const Port& port) {
    std::vector<Number> extents;
    extents.reserve(port.extents.size());
    for (const Number extent : port.extents) extents.push_back(from_path_(extent));
    return {tables_.list(extents), bytes_of(port, from_path_)};
  }

  /// The function's inputs that `output` may be, which the plan of `segment` has as `planned`.
  std::vector<std::size_t> overwritten_inputs(const Port& output, const Port& planned,
                                              const Segment& segment) const {
    std::vector<std::size_t> inputs;
    for (const std::size_t position : planned.overwrites) {
      const Slot slot = segment.inputs[position];
      if (slot >= path_.ports.inputs.size()) continue;
      const Port& input = path_.ports.inputs[slot];
      if (input.extents == output.extents && size_of(input.dtype) == size_of(output.dtype))
        inputs.push_back(slot);
    }
    llvm::sort(inputs);
    return inputs;
  }

  /// A new place, with this much of the workspace.
  Place allocate(Number bytes) {
    place_bytes_.push_back(bytes);
    return first_workspace_place() + place_bytes_.size() - 1;
  }
  Place first_workspace_place() const {
    return tables::first_port_place + path_.ports.inputs.size() + path_.ports.outputs.size();
  }

  tables::Leg write_leg(const Leg& leg) {
    tables::Leg written;
    if (leg.segment) {
      std::vector<Slot> slots = leg.kept;
      if (leg.loop) llvm::append_range(slots, leg.loop->state);
      std::vector<Place> outputs;
      for (const auto [slot, bytes] : llvm::zip_equal(slots, output_bytes(*leg.segment)))
        outputs.push_back(places_[slot] = allocate(bytes));
      written.launches = write_launches(*leg.segment, compile(*leg.segment), outputs);
    }
    if (leg.loop && leg.loop->body.back().segment)
      written.loop = tables_.list(std::vector{write_loop(*leg.loop)});
    return written;
  }

  tables::Loop write_loop(const Loop& loop) {
    tables::Loop written{
        .steps = from_path_(loop.steps),
        .step = places_[loop.step] = allocate(sizeof(std::int64_t)),
        .condition = loop.may_stop ? places_.at(loop.state.front()) : tables::null_place};
    std::vector<tables::Leg> body;
    for (const Leg& leg : llvm::drop_end(loop.body)) body.push_back(write_leg(leg));

    const Segment& last = *loop.body.back().segment;
    const compiler::Artifact artifact = compile(last);
    const std::vector<Number> bytes = output_bytes(last);
    std::vector<Place> outputs;
    std::vector<tables::Swap> swaps;
    for (const Slot slot : loop.state) {
      const std::size_t input = llvm::find(last.inputs, slot) - last.inputs.begin();
      const bool is_in_place =
          llvm::is_contained(artifact.plan.outputs[outputs.size()].overwrites, input);
      outputs.push_back(is_in_place ? places_.at(slot) : allocate(bytes[outputs.size()]));
      if (!is_in_place) swaps.push_back({places_.at(slot), outputs.back()});
    }
    std::vector<tables::Stack> stacks;
    for (const Slot slot : loop.stacks) {
      const Number item_bytes = bytes[outputs.size()];
      places_[slot] = allocate(steps_.multiply(written.steps, item_bytes));
      stacks.push_back({places_[slot], outputs.emplace_back(allocate(0)), item_bytes});
    }
    body.push_back({write_launches(last, artifact, outputs)});
    written.body = tables_.list(body);
    written.swaps = tables_.list(swaps);
    written.stacks = tables_.list(stacks);
    return written;
  }

  tables::List<tables::Launch> write_launches(const Segment& segment,
                                              const compiler::Artifact& artifact,
                                              const std::vector<Place>& outputs) {
    const runtime::Plan& plan = artifact.plan;
    TapeCopier copy(steps_, plan.formulas.steps, symbols_of(segment));
    place_bytes_.front() = steps_.max(place_bytes_.front(), copy(plan.temporary_bytes));
    const auto argument = [](Place place, Number number) {
      return tables::Argument{number.constant, static_cast<std::uint32_t>(number.slot), place};
    };
    const auto address = [&](BufferRef buffer) {
      const Number offset = copy(buffer.byte_offset);
      switch (buffer.kind) {
      case BufferRef::Kind::input:
        return argument(places_.at(segment.inputs[buffer.index]), offset);
      case BufferRef::Kind::output: return argument(outputs[buffer.index], offset);
      case BufferRef::Kind::constant:
        return argument(tables::weights_place,
                        steps_.add(offset, library_.weights().add(plan.constants[buffer.index])));
      default: return argument(first_workspace_place(), offset);
      }
    };

    std::vector<tables::Launch> launches;
    for (const runtime::Launch& launch : plan.launches) {
      std::vector<tables::Argument> arguments;
      llvm::append_range(arguments, llvm::map_range(launch.buffers, address));
      for (const Number parameter : launch.parameters)
        arguments.push_back(argument(tables::null_place, copy(parameter)));
      most_arguments_ = std::max(most_arguments_, arguments.size());

      const Number threads = threads_for(launch, copy);
      const Number scratch_bytes = aligned(copy(launch.scratch_bytes));
      scratch_bytes_ = steps_.max(scratch_bytes_, steps_.multiply(scratch_bytes, threads));
      launches.push_back({.kernel = library_.add_kernel(artifact.objects[launch.code]),
                          .only_copies = launch.only_copies,
                          .arguments = tables_.list(arguments),
                          .tiles = copy(launch.tiles),
                          .threads = threads,
                          .scratch_bytes = scratch_bytes,
                          .faults = write_faults(launch, copy)});
    }
    return tables_.list(launches);
  }

  /// As `Threading::threads_for`, in integers.
  Number threads_for(const runtime::Launch& launch, TapeCopier& copy) {
    const double per_unit = std::clamp(launch.cycles.factor / runtime::least_cycles_per_thread,
                                       0x1p-60, 1.0 * max_threads);
    const Number measure = copy(launch.cycles.measure);
    const Number worthwhile =
        per_unit < 1 ? steps_.compute(Operation::floor_div, measure, std::llround(1 / per_unit))
                     : steps_.multiply(steps_.min(measure, max_threads), std::llround(per_unit));
    const Number useful = steps_.max(steps_.min(worthwhile, copy(launch.tiles)), 1);
    return useful == 1 ? useful : steps_.min(useful, threads_);
  }

  /// An export writes no text, so a message has the formulas of the sizes that it mentions.
  tables::List<tables::Text> write_faults(const runtime::Launch& launch, TapeCopier& copy) {
    std::vector<tables::Text> messages;
    messages.reserve(launch.faults.size());
    for (const runtime::Fault& fault : launch.faults) {
      messages.push_back(tables_.text(fault.message_with([&](Number detail) {
        const Number own = copy(detail);
        const std::string text = compiler::formula_text(own, steps_.steps(), slot_names_);
        return text.empty() ? "?" : text;
      })));
    }
    return tables_.list(messages);
  }

  Number aligned(Number bytes) {
    constexpr std::int64_t unit = runtime::buffer_alignment;
    return steps_.multiply(steps_.compute(Operation::floor_div, steps_.add(bytes, unit - 1), unit),
                           unit);
  }

  void lay_out_workspace(tables::Variant& variant) {
    Number end;
    const auto take = [&](Number bytes) {
      return std::exchange(end, steps_.add(end, aligned(bytes)));
    };
    take((first_workspace_place() + place_bytes_.size()) * sizeof(std::uintptr_t));
    variant.arguments = take(most_arguments_ * sizeof(std::int64_t));
    std::vector<Number> offsets;
    offsets.reserve(place_bytes_.size());
    for (const Number bytes : place_bytes_) offsets.push_back(take(bytes));
    variant.places = tables_.list(offsets);
    variant.runs = take(steps_.multiply(threads_, sizeof(runtime::TileRun)));
    variant.scratch = take(scratch_bytes_);
    variant.workspace_bytes = end;
  }

  const Route& route_;
  const Path& path_;
  const codegen::BackEnd& back_end_;
  compiler::LibraryWriter& library_;
  compiler::TableWriter& tables_;
  const std::vector<std::string> slot_names_;
  /// The value of each of the path's symbols.
  std::vector<std::int64_t> lengths_;
  std::vector<unsigned> wide_symbols_;

  Tape checks_;
  Tape steps_;
  const Number threads_;
  TapeCopier from_path_;

  std::map<Slot, Place> places_;
  /// The size of each place in the workspace. The first holds every segment's temporaries.
  std::vector<Number> place_bytes_ = {0};
  Number scratch_bytes_;
  std::size_t most_arguments_ = 0;
};

}  // namespace

WrittenVariant write_variant(const Route& route, const compiler::Point& point,
                             const codegen::BackEnd& back_end, const compiler::Signature& signature,
                             compiler::LibraryWriter& library) {
  return VariantWriter(route, point, back_end, signature, library).write();
}

}  // namespace braze::frontend
