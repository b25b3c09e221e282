// Notices most writes to some vectors of bytes, at a cost that does not grow with their size.
#include <cstring>

#include "casters.h"
#include "module.h"

namespace braze::python {
namespace {

/// An array of up to this many bytes is compared whole.
constexpr std::size_t most_whole_bytes = 4096;
/// A larger one is compared at this many places, which include its two ends.
constexpr std::size_t places = 32;
constexpr std::size_t bytes_per_place = 32;

class Samples {
 public:
  explicit Samples(nb::handle arrays) {
    for (const nb::handle array : arrays) {
      arrays_.push_back(Array::to_read(array));
      for_each_sample(arrays_.back().view, [&](const std::uint8_t* at, std::size_t size) {
        bytes_.insert(bytes_.end(), at, at + size);
      });
    }
  }

  std::vector<std::size_t> changed() const {
    std::vector<std::size_t> positions;
    const std::uint8_t* kept = bytes_.data();
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      bool differs = false;
      for_each_sample(arrays_[i].view, [&](const std::uint8_t* at, auto size) {
        differs |= std::memcmp(at, kept, size) != 0;
        kept += size;
      });
      if (differs) positions.push_back(i);
    }
    return positions;
  }

 private:
  static void for_each_sample(const View& view, auto visit) {
    const auto* const first = view.values<std::uint8_t>().data();
    const std::size_t size = view.shape().elements();
    if (size == 0) return;
    if (size <= most_whole_bytes) return visit(first, size);
    for (std::size_t i = 0; i < places; ++i) {
      visit(first + ((size - bytes_per_place) * i / (places - 1)),
            std::integral_constant<std::size_t, bytes_per_place>());
    }
  }

  std::vector<Array> arrays_;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace

void define_samples(nb::module_& module) {
  nb::class_<Samples>(module, "Samples")
      .def(nb::init<nb::handle>())
      .def("changed", &Samples::changed, "The positions of the arrays whose samples differ now.");
}

}  // namespace braze::python
