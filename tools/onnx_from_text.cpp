// braze-onnx-from-text FOLDER MODEL.onnxtxt...
// Writes each model, which is in ONNX's text syntax, to FOLDER/MODEL.onnx.

#include <onnx/defs/parser.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <span>
#include <sstream>

namespace {

namespace fs = std::filesystem;

void convert(const fs::path& source, const fs::path& folder) {
  std::ostringstream text;
  if (!(text << std::ifstream(source).rdbuf())) throw std::runtime_error("cannot be read");
  onnx::ModelProto model;
  const onnx::Common::Status status = onnx::OnnxParser::Parse(model, text.str().c_str());
  if (!status.IsOK()) throw std::runtime_error(status.ErrorMessage());
  fs::create_directories(folder);
  std::ofstream target(folder / source.filename().replace_extension("onnx"), std::ios::binary);
  if (!model.SerializeToOstream(&target) || !target.flush())
    throw std::runtime_error("its model cannot be written");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: braze-onnx-from-text FOLDER MODEL.onnxtxt...\n";
    return 2;
  }
  for (const char* source : std::span(argv + 2, argv + argc)) {
    try {
      convert(source, argv[1]);
    } catch (const std::exception& error) {
      std::cerr << source << ": " << error.what() << '\n';
      return 1;
    }
  }
}
