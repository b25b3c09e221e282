// Small models in ONNX's text syntax, and the files and tensors that go with them.
#pragma once

#include <braze/onnx.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <limits>
#include <string>
#include <vector>

#include "tests/runtime/scratch_folder.h"

namespace onnx {
class ModelProto;
}

namespace braze::onnx_testing {

inline constexpr float inf = std::numeric_limits<float>::infinity();
inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();

using Tensors = std::vector<Tensor>;

template <class T>
Tensor tensor(const Shape& shape, std::initializer_list<T> values) {
  return Tensor::copy_of(View(values, Shape{values.size()}).reshape(shape));
}
template <class T>
Tensor list(std::initializer_list<T> values) {
  return tensor<T>({values.size()}, values);
}
template <class T>
Tensor scalar(T value) {
  return tensor<T>({}, {value});
}
template <class T>
Tensor filled(const Shape& shape, T value) {
  return Tensor::copy_of(View(&value, dtype_of<T>, Layout()).broadcast(shape));
}
inline Tensor f32(std::initializer_list<float> values) { return list(values); }
inline Tensor f32(const Shape& shape, std::initializer_list<float> values) {
  return tensor(shape, values);
}
inline Tensor i64(std::initializer_list<std::int64_t> values) { return list(values); }
inline Tensor i64(const Shape& shape, std::initializer_list<std::int64_t> values) {
  return tensor(shape, values);
}
/// 0, 1, 2 and so on, as `f32`.
Tensor counting(const Shape& shape);

/// `graph` is as in `(float[N] x) => (float[N] y) { y = Relu(x) }`.
onnx::ModelProto proto_of(const std::string& graph, int opset = 21);
OnnxModel load(const onnx::ModelProto& proto);
OnnxModel load(const std::string& graph, int opset = 21);

/// Runs a list of nodes. Its inputs are named `a`, `b` and so on, and its outputs are the values
/// whose names start with `y`.
Tensors run(const std::string& nodes, const Tensors& inputs, int opset = 21);

/// Floats may be off by a relative 1e-5, or 2e-3 for 16 bits. All else must be exact.
void expect_near(const Tensors& actual, const Tensors& expected);
/// `run`, and then `expect_near`.
void expect(const std::string& nodes, const Tensors& inputs, const Tensors& outputs,
            int opset = 21);
/// `action` must throw a `UsageError` of one line, which holds `cause`.
void expect_refusal(const std::function<void()>& action, const std::string& cause);

using testing::ScratchFolder;

/// The contents of a `.pb` file.
std::string serialize(const Tensor& tensor);

}  // namespace braze::onnx_testing
