#include "frontend/describe_signature.h"

#include "compiler/dense_bytes.h"
#include "runtime/cache/digest.h"
#include "runtime/fail.h"

namespace braze::frontend {
namespace {

constexpr std::int64_t most_elements_shown = 16;
constexpr std::size_t digest_digits_shown = 8;

/// On one line, and different for different values.
std::string describe_value(Arguments::Item argument) {
  if (argument.number != nullptr)
    return fmt::format("{} {}", argument.number->dtype(), *argument.number);
  const Tensor dense = Tensor::copy_of(*argument.view);
  const std::int64_t count = dense.shape().elements();
  std::string text = fmt::format("{}{} ", dense.dtype(), dense.shape());
  if (count > most_elements_shown) {
    const runtime::Digest digest = runtime::digest_of(compiler::dense_bytes(dense));
    return text + "with digest " + runtime::to_hex(digest).substr(0, digest_digits_shown);
  }
  std::vector<Scalar> elements(count);
  for (std::int64_t i = 0; i < count; ++i) elements[i] = dense.view().reshape({count}).at({i});
  return text + fmt::format("[{}]", fmt::join(elements, ", "));
}

std::string describe_layout(const Layout& layout) {
  return layout.is_dense() ? "dense" : to_string(layout);
}

void add_to_summary(runtime::Description& description, const std::string& part) {
  constexpr std::size_t longest = 160;
  std::string& summary = description.summary;
  if (summary.size() < longest) {
    summary += (summary.empty() ? "" : ", ") + part;
  } else if (!summary.ends_with("...")) {
    summary += ", ...";
  }
}

void describe_ports(runtime::Description& description, const runtime::Interface& ports,
                    std::span<const Layout> layouts) {
  std::vector<runtime::Trait>& traits = description.traits;
  auto next = layouts.begin();
  for (const runtime::Port& input : ports.inputs) {
    const Layout& layout = *next++;
    const std::string name = quote(input.name);
    traits.push_back({"the type of " + name, std::string(to_string(input.dtype))});
    traits.push_back({"the shape of " + name, to_string(layout.shape())});
    traits.push_back({"the layout of " + name, describe_layout(layout)});
    add_to_summary(description, fmt::format("{} {}{}", name, input.dtype, layout));
  }
  for (const runtime::Port& output : ports.outputs) {
    const Layout& layout = *next++;
    const std::string result = "result " + quote(output.name);
    traits.push_back({"the layout of " + result, describe_layout(layout)});
    if (!layout.is_dense()) add_to_summary(description, fmt::format("{} {}", result, layout));
  }
}

}  // namespace

void describe_argument(runtime::Description& description, const std::string& name,
                       Arguments::Item argument, bool is_static) {
  if (!is_static) {
    description.traits.push_back({quote(name), argument.view != nullptr ? "a tensor" : "a number"});
    return;
  }
  const std::string value = describe_value(argument);
  description.traits.push_back({"the value of " + quote(name), value});
  add_to_summary(description, fmt::format("{} = {}", quote(name), value));
}

runtime::Describer describer_of(runtime::Description arguments,
                                std::shared_ptr<const runtime::Interface> ports,
                                std::shared_ptr<const std::vector<Layout>> layouts,
                                runtime::cuda::Assumptions assumptions) {
  return std::make_shared<const std::function<runtime::Description()>>(
      [arguments = std::move(arguments), ports = std::move(ports), layouts = std::move(layouts),
       assumptions] {
        runtime::Description description = arguments;
        describe_ports(description, *ports, *layouts);
        description.traits.push_back(
            {"the alignment", assumptions.aligned ? "16 bytes" : "an element"});
        description.traits.push_back(
            {"the call", assumptions.disjoint ? "out of place" : "in place"});
        return description;
      });
}

}  // namespace braze::frontend
