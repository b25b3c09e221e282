#include "casters.h"

#include <fmt/format.h>

#include <algorithm>

#include "gil.h"

namespace braze::python {
namespace {

/// An array of rank 0 has `__len__`, but cannot be iterated. An `Expr` is one value.
bool is_sequence(nb::handle source) {
  if (is_numpy_array(source)) return nb::cast<int>(source.attr("ndim")) > 0;
  return PySequence_Check(source.ptr()) != 0 && PyIndex_Check(source.ptr()) == 0;
}

template <class Container>
Container to_list(nb::handle source, auto convert) {
  Container list;
  if (!is_sequence(source)) {
    list.push_back(convert(source));
  } else {
    for (const nb::handle item : source) list.push_back(convert(item));
  }
  return list;
}

}  // namespace

std::int64_t to_integer(nb::handle source) {
  const Py_ssize_t value =
      surviving_exit([&] { return PyNumber_AsSsize_t(source.ptr(), PyExc_OverflowError); });
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

PerAxis to_per_axis(nb::handle source) { return to_list<PerAxis>(source, to_integer); }

symbolic::Dims to_dims(nb::handle source) { return to_list<symbolic::Dims>(source, to_dim); }

Axes to_axes(nb::handle source) {
  return source.is_none() ? Axes::all() : Axes(to_per_axis(source));
}

Padding to_padding(nb::handle source) {
  if (nb::isinstance<nb::str>(source))
    return static_cast<AutoPad>(1 + find_word(source, "'valid', 'same_upper', 'same_lower'"));
  Padding padding;
  for (const PerAxis& ends : to_list<std::vector<PerAxis>>(source, to_per_axis)) {
    if (ends.empty() || ends.size() > 2) {
      throw UsageError(
          fmt::format("padding has {} for an axis; expected one amount or two", to_string(ends)));
    }
    padding.begin.push_back(ends[0]);
    padding.end.push_back(ends[ends.size() - 1]);
  }
  return padding;
}

std::vector<Expr> to_exprs(nb::handle source) {
  std::vector<Expr> exprs;
  for (const nb::handle item : source) exprs.push_back(to_expr(item));
  return exprs;
}

std::optional<Expr> to_optional_expr(nb::handle source) {
  return source.is_none() ? std::nullopt : std::optional(to_expr(source));
}

int find_word(nb::handle source, std::string_view words) {
  // A subclass, such as `numpy.str_` or a `StrEnum`, has a `repr` of its own.
  if (std::string word; nb::try_cast(source, word) && word.find(',') == std::string::npos) {
    if (const std::size_t at = words.find("'" + word + "'"); at != std::string_view::npos)
      return static_cast<int>(std::ranges::count(words.substr(0, at), ','));
  }
  throw UsageError(
      fmt::format("{} is unknown; expected one of {}", nb::repr(source).c_str(), words));
}

}  // namespace braze::python
