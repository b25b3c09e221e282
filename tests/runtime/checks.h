// Assertions and samples that the runtime's tests share.
#pragma once

#include <braze/error.h>
#include <braze/tensor.h>

#include <boost/test/unit_test.hpp>
#include <numeric>
#include <string>
#include <vector>

namespace braze::testing {

/// The message of the `Kind` that `action` throws.
template <class Kind = UsageError>
std::string message_of(const auto& action) {
  try {
    action();
  } catch (const Kind& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

inline boost::test_tools::predicate_result contains(const std::string& text,
                                                    std::string_view part) {
  boost::test_tools::predicate_result result(text.find(part) != std::string::npos);
  result.message() << '"' << text << "\" should contain \"" << part << '"';
  return result;
}

/// `first`, `first + 1` and so on.
template <class T = int>
std::vector<T> counting(std::size_t size, T first = 0) {
  std::vector<T> values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Calls `visit` with each coordinate of `shape`, in row-major order.
void for_each_coordinate(const Shape& shape, const auto& visit) {
  for (std::int64_t i = 0; i < shape.elements(); ++i) {
    PerAxis coordinates = shape;
    std::int64_t rest = i;
    for (int axis = shape.rank() - 1; axis >= 0; rest /= shape[axis--])
      coordinates[axis] = rest % shape[axis];
    visit(coordinates);
  }
}

/// In row-major order, read one at a time.
template <class T = int>
std::vector<T> elements_of(const View& view) {
  std::vector<T> values;
  for_each_coordinate(view.shape(),
                      [&](const PerAxis& at) { values.push_back(view.at(at).as<T>()); });
  return values;
}

}  // namespace braze::testing

/// Checks that `statement` throws a `UsageError` whose message contains `part`.
#define CHECK_REFUSED(statement, part) \
  BOOST_TEST(braze::testing::contains(braze::testing::message_of([&] { statement; }), part))

/// Checks the elements of a view, in row-major order.
#define CHECK_ELEMENTS(view, ...)                                                             \
  BOOST_TEST(braze::testing::elements_of<double>(view) == (std::vector<double>{__VA_ARGS__}), \
             boost::test_tools::per_element())
