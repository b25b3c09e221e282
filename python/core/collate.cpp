#include "casters.h"
#include "gil.h"
#include "module.h"

namespace braze::python {

void define_collator(nb::module_& module) {
  nb::class_<Collator>(module, "Collator")
      .def(
          "__init__",
          [](Collator* collator, CollateMode mode, nb::handle pad_value, const PerAxis& max_length,
             PadSide side, std::int64_t multiple_of, const PerAxis& ragged_axes, bool mask,
             int threads) {
            new (collator) Collator({.mode = mode,
                                     .pad_value = to_number(pad_value),
                                     .max_length = max_length,
                                     .side = side,
                                     .multiple_of = multiple_of,
                                     .ragged_axes = ragged_axes,
                                     .mask = mask,
                                     .threads = threads});
          },
          "mode"_a, "pad_value"_a, "max_length"_a, "side"_a, "multiple_of"_a, "ragged_axes"_a,
          "mask"_a, "threads"_a)
      .def("__call__", [](const Collator& collator, nb::handle samples) {
        const ArgumentList arguments(samples);
        const auto [values, lengths, mask] = without_gil([&] { return collator(arguments); });
        List fields;
        fields.append(to_python(values));
        fields.append(to_python(lengths));
        fields.append(mask ? to_python(*mask) : nb::none());
        return fields;
      });
}

}  // namespace braze::python
