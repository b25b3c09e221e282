#include <braze/onnx.h>

#include "casters.h"
#include "gil.h"
#include "module.h"

namespace braze::python {
namespace {

/// As ONNX Runtime gives it: an `int`, a symbol's name or `None` for each axis.
nb::object describe(const std::optional<std::vector<OnnxModel::Dimension>>& shape) {
  nb::list axes;
  for (const auto& [length, symbol] : shape.value_or(std::vector<OnnxModel::Dimension>())) {
    axes.append(length ? nb::cast(*length) : symbol.empty() ? nb::none() : nb::cast(symbol));
  }
  return axes;
}

template <class Port>
List describe(const std::vector<Port>& ports) {
  nb::list described;
  for (const Port& port : ports) {
    const std::optional<DType> dtype = port.dtype;
    described.append(
        nb::make_tuple(port.name, dtype ? to_python(*dtype) : nb::none(), describe(port.shape)));
  }
  return described;
}

}  // namespace

void define_onnx(nb::module_& module) {
  nb::class_<OnnxModel>(module, "OnnxModel")
      .def_static("load",
                  [](const nb::bytes& path, bool map_external_data) {
                    const std::string name(path.c_str(), path.size());
                    return without_gil([&] {
                      return OnnxModel::load_with(name, {.map_external_data = map_external_data});
                    });
                  })
      .def_static("parse",
                  [](const nb::bytes& contents) {
                    const std::span bytes(static_cast<const std::byte*>(contents.data()),
                                          contents.size());
                    return without_gil([&] { return OnnxModel::parse(bytes); });
                  })
      .def("inputs", [](const OnnxModel& model) { return describe(model.inputs()); })
      .def(
          "most_static_elements",
          [](const OnnxModel& model) {
            std::vector<std::int64_t> counts;
            for (const OnnxModel::Input& input : model.inputs())
              counts.push_back(input.is_static ? Function::max_static_elements : -1);
            return counts;
          },
          "For each input, the most elements with which it is static, or -1.")
      .def("outputs", [](const OnnxModel& model) { return describe(model.outputs()); })
      .def("with_static_input", &OnnxModel::with_static_input)
      .def("function", &OnnxModel::function)
      .def("apply", &OnnxModel::apply, nb::call_guard<AtCallersLine>());
}

}  // namespace braze::python
