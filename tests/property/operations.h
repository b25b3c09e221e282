// The operations that random graphs are made of, each with a way to draw its parameters at random.
#pragma once

#include "tests/property/builder.h"

namespace braze::test {

/// Families are drawn first, so that a large one does not crowd out the others.
enum class Family : std::uint8_t { source, elementwise, view, window, reduction };

struct Operation {
  std::string_view name;
  Family family;
  /// An operand of any other type is cast first.
  bool (*takes)(DType);
  /// Gives nothing if the operand's shape does not suit.
  std::function<std::optional<Named>(Builder&, const Named&)> make;
  /// How often it is drawn within its family.
  int weight = 1;
};

const std::vector<Operation>& operations();
const Operation& find_operation(std::string_view name);

/// The parts of `operations()`.
std::vector<Operation> elementwise_operations();
std::vector<Operation> view_operations();
std::vector<Operation> reducing_operations();
std::vector<Operation> contracting_operations();
std::vector<Operation> ordered_operations();
std::vector<Operation> composed_operations();

inline bool any_type(DType /*dtype*/) { return true; }
inline bool is_number(DType dtype) { return dtype != DType::boolean; }
inline bool is_boolean(DType dtype) { return dtype == DType::boolean; }

/// An axis of `x`, which must have one. It is often the last, and may count from the end.
int random_axis(Random& random, const Twin& x);
/// Any of the axes of `x`, and seldom none.
PerAxis random_axes(Random& random, const Twin& x);

}  // namespace braze::test
