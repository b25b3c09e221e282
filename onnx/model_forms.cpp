#include "model_forms.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <onnx/defs/parser.h>

#include <algorithm>
#include <array>
#include <climits>
#include <stdexcept>

#include "errors.h"
#include "files.h"
#include "runtime/threads/fork.h"

namespace braze::importer {
namespace {

namespace protobuf = google::protobuf;

// How deeply text may nest. Protobuf has the same limit for the binary form and for JSON.
constexpr int nesting_limit = 100;

// What is wrong with a text, or nothing if it was read.
using Fault = std::string;

Fault parse_json(const std::string& text, onnx::ModelProto& model) {
  const auto status = protobuf::util::JsonStringToMessage(text, &model);
  return status.ok() ? "" : status.ToString();
}

Fault parse_text_format(const std::string& text, onnx::ModelProto& model) {
  struct FirstError : protobuf::io::ErrorCollector {
    void AddError(int line, int column, const std::string& message) override {
      if (fault.empty())
        fault = fmt::format("line {}, column {}: {}", line + 1, column + 1, message);
    }
    Fault fault;
  } errors;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.SetRecursionLimit(nesting_limit);
  parser.ParseFromString(text, &model);
  return errors.fault;
}

// ONNX's parser recurses for each bracket, without a limit of its own.
bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size() && depth <= nesting_limit; ++i) {
    if (text[i] == '"' || text[i] == '#') {
      i = std::min(text.find(text[i] == '"' ? '"' : '\n', i + 1), text.size());
    } else if (text[i] == '(' || text[i] == '{') {
      ++depth;
    } else if (text[i] == ')' || text[i] == '}') {
      --depth;
    }
  }
  return depth > nesting_limit;
}

Fault parse_onnx_syntax(const std::string& text, onnx::ModelProto& model) {
  if (nests_too_deeply(text)) return "brackets are nested too deeply";
  try {
    const onnx::Common::Status status = onnx::OnnxParser::Parse(model, text.c_str());
    return status.IsOK() ? "" : status.ErrorMessage();
  } catch (const std::logic_error&) {
    // The parser lets the exceptions of `std::stof` and its kin through.
    return "a number is malformed or out of range";
  }
}

struct TextForm {
  std::string_view name;
  std::vector<std::string_view> endings;
  Fault (*parse)(const std::string&, onnx::ModelProto&);
};

std::array<TextForm, 3> text_forms() {
  return {{{"JSON", {".json", ".onnxjson"}, parse_json},
           {"protobuf's text format",
            {".txtpb", ".textproto", ".prototxt", ".pbtxt"},
            parse_text_format},
           {"ONNX's text syntax", {".onnxtxt", ".onnxtext"}, parse_onnx_syntax}}};
}

onnx::ModelProto read_text(OpenFile file, const TextForm& form) {
  std::string text(file.size, '\0');
  if (!file.stream.read(text.data(), std::ssize(text))) refuse("cannot be read");
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());

  onnx::ModelProto model;
  // The parsers of text take locks inside protobuf and ONNX.
  const runtime::ForkDelay delay;
  const Fault fault = form.parse(text, model);
  if (fault.empty()) return model;
  refuse(
      "cannot be read as a model in {}: {}; braze reads the UTF-8 text of IR version {}, so save a "
      "newer model in binary form",
      form.name, quote(fault), static_cast<int>(onnx::IR_VERSION));
}

// Text can happen to be well-formed protobuf, but it then holds neither of these.
bool is_model(const onnx::ModelProto& model) {
  return model.has_graph() && !model.opset_import().empty();
}

}  // namespace

onnx::ModelProto read_model(const std::filesystem::path& path) {
  OpenFile file = open_message(path);
  for (const TextForm& form : text_forms()) {
    if (std::ranges::count(form.endings, path.extension().string()) == 0) continue;
    onnx::ModelProto model = read_text(std::move(file), form);
    if (!is_model(model)) refuse("is not an ONNX model: it needs a graph and an opset");
    return model;
  }
  onnx::ModelProto model;
  if (model.ParseFromIstream(&file.stream) && is_model(model)) return model;
  refuse(
      "is truncated, or is not an ONNX model in binary form; if it is text or JSON, its name must "
      "end in .onnxtxt, .txtpb or .json");
}

onnx::ModelProto parse_model(std::span<const std::byte> contents) {
  if (contents.size() > INT_MAX)
    refuse("has {} bytes; the limit of an ONNX model is 2 GiB", contents.size());
  onnx::ModelProto model;
  if (model.ParseFromArray(contents.data(), static_cast<int>(contents.size())) && is_model(model))
    return model;
  refuse("is truncated, or is not an ONNX model in binary form; load text or JSON from its file");
}

}  // namespace braze::importer
