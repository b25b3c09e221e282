// The two kinds of file that the commands take as a model.
#pragma once

#include <braze/aot.h>
#include <braze/graph.h>
#include <braze/onnx.h>

#include <string>
#include <variant>
#include <vector>

namespace braze::cli {

using Input = OnnxModel::Input;

/// Loads a model with its external data mapped, as every command does.
OnnxModel load_onnx(const std::string& path);

/// Returns `tensors` on `device`, copying those that are elsewhere.
std::vector<Tensor> moved_to(Device device, std::vector<Tensor> tensors);
/// Returns `arguments` on `device`, except that static ones stay on the CPU.
std::vector<Tensor> moved_to(Device device, std::vector<Tensor> arguments,
                             const std::vector<Input>& inputs);

/// An executable, and the arguments to call it with, which leave out the static ones.
struct BoundExecutable {
  Executable executable;
  std::vector<Tensor> arguments;
};

/// An ONNX model or, if its name ends in `.mlir`, a `graph` dump.
class Model {
 public:
  explicit Model(const std::string& path);

  /// Throws unless it is an ONNX model with that input.
  void make_static(const std::string& input);

  std::vector<Input> inputs() const;
  /// Compiles for `arguments`, one for each input. Only static ones are read, and the others must
  /// be on the device.
  BoundExecutable compile(const std::vector<Tensor>& arguments,
                          const CompileOptions& options) const;
  /// Compiles no further than `stage`.
  std::string dump(Stage stage, const std::vector<Tensor>& arguments,
                   const CompileOptions& options) const;
  ExportedLibrary export_library(const std::vector<Tensor>& arguments, const ExportOptions& where,
                                 const CompileOptions& options) const;

 private:
  std::variant<OnnxModel, Graph> source_;
};

}  // namespace braze::cli
