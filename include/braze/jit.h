#pragma once

#include <braze/function.h>
#include <braze/graph.h>

#include <tuple>
#include <utility>

namespace braze {
namespace detail {

template <class... Types>
struct TypeList {};

template <class Result, class... Parameters>
TypeList<std::remove_cvref_t<Parameters>...> parameters_of(std::function<Result(Parameters...)>);

/// A generic lambda is given as few `Expr`s as it accepts.
template <class Body, class... Exprs>
auto parameter_types() {
  if constexpr (requires(Body body) { std::function(body); }) {
    return decltype(parameters_of(std::function(std::declval<Body>()))){};
  } else if constexpr (std::is_invocable_v<const Body&, Exprs...>) {
    return TypeList<Exprs...>{};
  } else {
    static_assert(sizeof...(Exprs) < 32, "jit takes a lambda or a function of Exprs");
    return parameter_types<Body, Exprs..., Expr>();
  }
}

/// Hands a builder's arguments to a lambda, one parameter after another.
class ParameterFeed {
 public:
  ParameterFeed(const std::vector<Expr>& inputs, const std::vector<Tensor>& statics)
      : inputs_(inputs), statics_(statics) {}

  template <class T>
  T next() {
    if constexpr (std::is_same_v<T, Expr>) {
      return inputs_[inputs_taken_++];
    } else if constexpr (std::is_same_v<T, Tensor> || std::is_same_v<T, View>) {
      return statics_[statics_taken_++];
    } else {
      static_assert(Element<T>, "a parameter is an Expr, a number, a View or a Tensor");
      const std::size_t position = inputs_taken_ + statics_taken_;
      return static_number(statics_[statics_taken_++], dtype_of<T>, position).template as<T>();
    }
  }

 private:
  /// Throws unless `value` has rank 0 and fits `dtype`.
  BRAZE_API static Scalar static_number(const Tensor& value, DType dtype, std::size_t position);

  const std::vector<Expr>& inputs_;
  const std::vector<Tensor>& statics_;
  std::size_t inputs_taken_ = 0;
  std::size_t statics_taken_ = 0;
};

template <class Result>
std::vector<Expr> flatten(const Result& result) {
  if constexpr (std::is_convertible_v<Result, Expr>) {
    return {result};
  } else if constexpr (requires { result.begin(); }) {
    return {result.begin(), result.end()};
  } else {
    return std::apply([](const auto&... each) { return std::vector<Expr>{each...}; }, result);
  }
}

using Trace = std::function<std::vector<Expr>(ParameterFeed)>;

BRAZE_API Function make_function(const std::vector<bool>& is_static, Trace trace,
                                 CompileOptions options, std::source_location where);

template <class Body, class... Parameters>
Function jit(Body body, TypeList<Parameters...> /*types*/, CompileOptions options,
             std::source_location where) {
  Trace trace = [body = std::move(body)]([[maybe_unused]] ParameterFeed feed) {
    // Braces evaluate from left to right.
    std::tuple<Parameters...> arguments{feed.next<Parameters>()...};
    return detail::flatten(std::apply(body, arguments));
  };
  return make_function({!std::is_same_v<Parameters, Expr>...}, std::move(trace), std::move(options),
                       where);
}

}  // namespace detail

/// Makes a `Function` of a lambda, which is called once for each combination of types, shapes and
/// static values, perhaps on several threads at once. What it captures is frozen then.
///
/// A parameter of type `Expr` is a run-time argument. One that is a C++ number, a `View` or a
/// `Tensor` is static. The lambda returns an `Expr`, or a vector, array, pair or tuple of them.
template <class Body>
Function jit(Body body, CompileOptions options = {},
             std::source_location where = std::source_location::current()) {
  return detail::jit(std::move(body), detail::parameter_types<Body>(), std::move(options), where);
}

}  // namespace braze
