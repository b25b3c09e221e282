// Models and tensors in ONNX's formats. Link `braze::onnx` to use them.
#pragma once

#include <braze/function.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace braze {

namespace importer {
struct Network;
}

/// How `OnnxModel::load_with` reads a model.
struct OnnxLoadOptions {
  /// Whether to memory-map external data instead of reading it. The caller promises not to modify
  /// or truncate those files while the model, or any function made from it, exists.
  bool map_external_data = false;
};

/// A model that has been read and checked. It is immutable, and copies share it.
class BRAZE_API OnnxModel {
 public:
  /// An axis of an input, as the model declares it. An axis without a length is dynamic. Axes that
  /// share a symbol must be equally long.
  struct Dimension {
    std::optional<std::int64_t> length = {};
    std::string symbol = {};
  };

  /// An argument of the model.
  struct Input {
    std::string name;
    DType dtype = DType::f32;
    /// Absent if the model takes any rank.
    std::optional<std::vector<Dimension>> shape = {};
    /// Whether the input is static in `function()`, because a shape depends on its value. An
    /// argument past `Function::max_static_elements` is taken as data all the same.
    bool is_static = false;
  };

  /// A result, as the model declares it. A call checks the type, but not the shape.
  struct Output {
    std::string name;
    std::optional<DType> dtype = {};
    std::optional<std::vector<Dimension>> shape = {};
  };

  /// Reads a model, and any external data, which must lie in the model's folder or in that of its
  /// real path. The file is binary, unless its name has one of ONNX's endings for text or JSON.
  /// Throws a `UsageError` if it is malformed, or one that lists every operator and mode that braze
  /// lacks. By default, the loaded model does not depend on its files.
  static OnnxModel load(const std::string& path);
  /// Loads with options. It is no overload, so that `&OnnxModel::load` still names one function.
  static OnnxModel load_with(const std::string& path, const OnnxLoadOptions& options);
  /// Reads a model from the contents of a binary file. The model cannot have external data.
  static OnnxModel parse(std::span<const std::byte> contents);
  /// A move is a copy, so a moved-from `OnnxModel` stays usable.
  OnnxModel(const OnnxModel&) = default;
  OnnxModel& operator=(const OnnxModel&) = default;

  /// The inputs, in order. An input that has an initializer is a constant, and is left out.
  const std::vector<Input>& inputs() const;
  /// The outputs, and their names alone, in order. One repeats if the model lists it again.
  std::vector<Output> outputs() const;
  std::vector<std::string> output_names() const;

  /// The same model, in which the input of this name `is_static`. An If or a Loop that reads it is
  /// then decided while the graph is built, and an export takes it as a constant.
  OnnxModel with_static_input(const std::string& name) const;

  /// A function from `inputs()` to the outputs, which may outlive the model. A call throws if an
  /// argument is not as declared, or if a node rejects its inputs' shapes. The error names it.
  Function function(const CompileOptions& options = {}) const;

  /// Builds the model in the graph of `inputs`, so that what surrounds it fuses with it. Returns
  /// the outputs. It throws as a call of `function()` does. An input that `is_static` is measured.
  std::vector<Expr> apply(const std::vector<Expr>& inputs) const;

 private:
  explicit OnnxModel(importer::Network network);

  std::shared_ptr<const importer::Network> network_;
};

/// Reads a serialised `TensorProto`, such as the `input_0.pb` of an ONNX test case.
BRAZE_API Tensor load_onnx_tensor(const std::string& path);

}  // namespace braze
