// The two kinds of file that the commands take as a model.
#pragma once

#include <braze/graph.h>
#include <braze/onnx.h>

#include <string>
#include <variant>
#include <vector>

namespace braze::cli {

using Input = OnnxModel::Input;

/// Copies those of `tensors` that are elsewhere.
std::vector<Tensor> moved_to(Device device, std::vector<Tensor> tensors);
/// The same for arguments, of which the static ones stay on the CPU.
std::vector<Tensor> moved_to(Device device, std::vector<Tensor> arguments,
                             const std::vector<Input>& inputs);

/// An executable, and the arguments that it takes: those that it was not specialised on.
struct BoundExecutable {
  Executable executable;
  std::vector<Tensor> arguments;
};

/// An ONNX model or, if its name ends in `.mlir`, a `graph` dump.
class Model {
 public:
  explicit Model(const std::string& path);

  std::vector<Input> inputs() const;
  /// There is an argument for each input. Only static ones are read, and the others must be on the
  /// device.
  BoundExecutable compile(const std::vector<Tensor>& arguments,
                          const CompileOptions& options) const;
  /// Compiles no further than `stage`.
  std::string dump(Stage stage, const std::vector<Tensor>& arguments,
                   const CompileOptions& options) const;

 private:
  std::variant<OnnxModel, Graph> source_;
};

}  // namespace braze::cli
