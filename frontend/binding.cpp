#include "frontend/binding.h"

#include "runtime/fail.h"

namespace braze::frontend {
namespace {

using runtime::Port;
using runtime::Workspace;

[[noreturn]] void fail_count(const char* kind, std::size_t count, const std::vector<Port>& ports) {
  constexpr std::size_t most_named = 8;
  std::vector<std::string> names;
  for (const Port& port : std::span(ports).first(std::min(ports.size(), most_named)))
    names.push_back(quote(port.name));
  if (ports.size() > most_named) names.emplace_back("...");
  fail("run: got {} {}{}; expected {} ({})", count, kind, count == 1 ? "" : "s", ports.size(),
       fmt::join(names, ", "));
}

[[noreturn]] void fail_view(const Binder& binder, const char* kind, const View& view,
                            const Port& port) {
  if (const Device device = binder.device.value_or(view.device()); view.device() != device)
    fail("run: {} {} is on {}; expected {}", kind, quote(port.name), view.device(), device);
  fail("run: {} {} is {}{}; expected {}{}", kind, quote(port.name), view.dtype(), view.shape(),
       port.dtype, port.shape_at(binder.values));
}

void bind(Workspace& call, const void* data, const Layout& layout) {
  call.addresses.push_back(reinterpret_cast<std::uintptr_t>(data));
  call.layouts.push_back(&layout);
}

void bind(const Binder& binder, Workspace& call, const char* kind, const View& view,
          const Port& port) {
  if (view.dtype() != port.dtype || !port.has_shape(view.shape(), binder.values) ||
      (binder.device && view.device() != *binder.device)) {
    fail_view(binder, kind, view, port);
  }
  bind(call, view.data(), view.layout());
}

Scalar convert_number(const Port& port, Scalar number, runtime::Values values) {
  if (!port.extents.empty()) {
    fail("run: argument {} is the number {}; expected {}{}", quote(port.name), number, port.dtype,
         port.shape_at(values));
  }
  const auto require_fit = [&](DType dtype) {
    if (dtype != number.dtype() && !number.fits(dtype))
      fail("run: argument {} is {}, but is used as {}, which cannot hold it", quote(port.name),
           number, dtype);
  };
  require_fit(port.dtype);
  for (const DType dtype : port.used_as) require_fit(dtype);
  return number.to(port.dtype);
}

}  // namespace

void Binder::bind_inputs(Workspace& call) const {
  const std::vector<Port>& inputs = ports.inputs;
  if (call.inputs.size() != inputs.size()) fail_count("argument", call.inputs.size(), inputs);
  // Kernels read the numbers where they are, so the vector must not move as it is filled.
  if (call.numbers.size() < inputs.size()) call.numbers.resize(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto [view, number] = call.inputs[i];
    const Port& port = inputs[i];
    if (view == nullptr) {
      call.numbers[i] = convert_number(port, *number, values);
      bind(call, call.numbers[i].data(), port.layout);
      continue;
    }
    bind(*this, call, "argument", *view, port);
    if (port.used_as.empty()) continue;
    if (view->device() != Device::cpu) {
      fail("run: argument {} is on {}, where it cannot be checked to fit {}; pass it as a number",
           quote(port.name), view->device(), port.used_as.front());
    }
    convert_number(port, view->at({}), values);
  }
}

void Binder::bind_results(Workspace& call, Results results) const {
  const std::vector<Port>& outputs = ports.outputs;
  if (results.size() != outputs.size()) fail_count("result", results.size(), outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    bind(*this, call, "result", results[i], outputs[i]);
}

void bind_layouts(Workspace& call, std::span<const Layout> layouts) {
  for (const Layout& layout : layouts) bind(call, nullptr, layout);
}

}  // namespace braze::frontend
