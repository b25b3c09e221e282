// How the parameters of the C++ API are written in Python.
//
// A caster of nanobind's cannot throw while it loads an argument, so all that it can say is that
// the arguments are incompatible. These take anything, and convert when the function is called.
#pragma once

#include <braze/collate.h>
#include <braze/ops.h>
#include <braze/options.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <nanobind/typing.h>

#include "trace.h"

namespace braze::python {

using namespace nb::literals;

/// These say in the stubs that their items, or their arguments and result, may be of any type.
using List = nb::typed<nb::list, nb::any>;
using Callable = nb::typed<nb::callable, nb::any(...)>;

/// From anything with `__index__`.
std::int64_t to_integer(nb::handle source);
/// From an integer, or a sequence of them.
PerAxis to_per_axis(nb::handle source);
symbolic::Dims to_dims(nb::handle source);
/// `None` is all of them.
Axes to_axes(nb::handle source);
/// From a mode, an amount for every end, one for each axis, or a pair for each axis.
Padding to_padding(nb::handle source);
std::vector<Expr> to_exprs(nb::handle source);
std::optional<Expr> to_optional_expr(nb::handle source);
/// The position of a string among `words`, which are written as `'a', 'b'`.
int find_word(nb::handle source, std::string_view words);

template <class T>
nb::object to_python(const std::vector<T>& values) {
  nb::list items;
  for (const T& value : values) items.append(to_python(value));
  return nb::tuple(items);
}

template <class T, auto convert>
struct Caster {
  using Value = T;
  template <class>
  using Cast = T;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(nb::handle given, std::uint32_t /*flags*/,
                   nb::detail::cleanup_list* /*cleanup*/) noexcept {
    source = given;
    return true;
  }
  explicit operator T() const { return static_cast<T>(convert(source)); }

  template <class Result>
  static nb::handle from_cpp(const Result& value, nb::rv_policy /*policy*/,
                             nb::detail::cleanup_list* /*cleanup*/) noexcept {
    return to_python(value).release();
  }

  nb::handle source;
};

template <class Enum>
int to_word(nb::handle source) {
  return find_word(source, nb::detail::type_caster<Enum>::words);
}

}  // namespace braze::python

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)

/// `taken` and `given` are the types in the stubs, of a parameter and of a result.
#define BRAZE_CASTER(T, convert, taken, given)                                                 \
  template <>                                                                                  \
  struct nanobind::detail::type_caster<T> : braze::python::Caster<T, braze::python::convert> { \
    static constexpr auto Name = io_name(taken, given);                                        \
  }

/// An enum is a string. `list` names its enumerators in order.
#define BRAZE_WORDS(Enum, list)                                                   \
  template <>                                                                     \
  struct nanobind::detail::type_caster<braze::Enum>                               \
      : braze::python::Caster<braze::Enum, braze::python::to_word<braze::Enum>> { \
    static constexpr auto Name = const_name("typing.Literal[" list "]");          \
    static constexpr const char* words = list;                                    \
  }

BRAZE_CASTER(braze::Expr, to_expr, "braze.typing.Operand", "braze.Expr");
BRAZE_CASTER(braze::Operand, to_operand, "braze.typing.Operand", "");
BRAZE_CASTER(std::optional<braze::Expr>, to_optional_expr, "braze.typing.Operand | None", "");
BRAZE_CASTER(std::vector<braze::Expr>, to_exprs, "collections.abc.Sequence[braze.typing.Operand]",
             "tuple[braze.Expr, ...]");
BRAZE_CASTER(braze::symbolic::Dim, to_dim, "typing.SupportsIndex", "braze.typing.Size");
BRAZE_CASTER(braze::symbolic::Dims, to_dims, "braze.typing.Integers",
             "tuple[braze.typing.Size, ...]");
BRAZE_CASTER(braze::PerAxis, to_per_axis, "braze.typing.Integers", "");
BRAZE_CASTER(braze::Axes, to_axes, "braze.typing.Integers", "");
BRAZE_CASTER(braze::Padding, to_padding, "braze.typing.Padding", "");
BRAZE_CASTER(braze::DType, to_dtype, "braze.typing.DTypeLike", "braze.typing.DType");

BRAZE_WORDS(BlockOrder, "'channels_inner', 'channels_outer'");
BRAZE_WORDS(CollateMode, "'stack', 'pad_to_longest', 'pad_to_fixed'");
BRAZE_WORDS(CombineMode, "'replace', 'add', 'multiply', 'max', 'min', 'mean'");
BRAZE_WORDS(Gelu, "'none', 'tanh'");
BRAZE_WORDS(Interpolation, "'nearest', 'linear', 'cubic'");
BRAZE_WORDS(Math, "'strict', 'fast'");
BRAZE_WORDS(NearestRounding, "'half_down', 'half_up', 'floor', 'ceil'");
BRAZE_WORDS(OutOfRange, "'error', 'clamp', 'fill'");
BRAZE_WORDS(GridPadding, "'zeros', 'border', 'reflection'");
BRAZE_WORDS(PadMode, "'constant', 'edge', 'reflect', 'symmetric', 'wrap'");
BRAZE_WORDS(PadSide, "'right', 'left'");
BRAZE_WORDS(ResizeCoordinates, "'half_pixel', 'pytorch_half_pixel', 'align_corners', 'asymmetric'");

// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
