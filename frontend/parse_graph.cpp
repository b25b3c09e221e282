// Reads a saved `graph` dump. The text comes from users' files, so nothing about it is assumed.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/IR/AsmState.h>
#include <mlir/IR/Verifier.h>

#include "frontend/constants.h"
#include "frontend/graph_builder.h"
#include "ir/dialect/symbols.h"
#include "runtime/tensor/memory.h"

namespace braze {

using namespace frontend;

namespace {

/// Windows editors put a byte-order mark before UTF-8, and PowerShell redirects output as UTF-16.
std::string to_utf8(llvm::StringRef bytes, std::string_view source) {
  const llvm::ArrayRef<char> array(bytes.data(), bytes.size());
  if (!llvm::hasUTF16ByteOrderMark(array)) {
    bytes.consume_front("\xEF\xBB\xBF");
    return bytes.str();
  }
  std::string text;
  if (!llvm::convertUTF16ToUTF8String(array, text)) {
    fail("parse: {}: starts as UTF-16 does, but is not valid UTF-16", quote(source));
  }
  return text;
}

/// For a use such as `%3#7`, MLIR makes room for eight results before it knows that `%3` has them.
class ResultNumbers {
 public:
  /// Each result has a type in the text, so the text's length bounds their count.
  explicit ResultNumbers(std::size_t text_length) : room_(text_length) {}

  /// Takes the text after a `%`.
  void name(llvm::StringRef rest) {
    name_ = rest.take_while(
        [](char c) { return llvm::isAlnum(c) || llvm::StringRef("$._-").contains(c); });
  }
  /// Takes the text after a `#`, and says whether the results so far can all exist.
  bool admits(llvm::StringRef rest) {
    std::size_t number = 0;
    if (rest.consumeInteger(10, number)) return false;
    std::size_t& highest = highest_[name_];
    if (number <= highest) return true;
    if (number - highest > room_) return false;
    room_ -= number - std::exchange(highest, number);
    return true;
  }

 private:
  std::size_t room_;
  llvm::StringRef name_;
  llvm::StringMap<std::size_t> highest_;
};

/// MLIR recurses, without a limit of its own, for each bracket, each sign in an affine map, and
/// each alias in a chain. Returns what in `text` could exhaust the stack or the memory, or is known
/// not to parse, or null.
const char* find_obstacle(std::string_view text) {
  constexpr int limit = 256;
  int depth = 0;
  ResultNumbers results(text.size());
  for (std::size_t i = 0; i < text.size() && depth <= limit; ++i) {
    const std::string_view rest = text.substr(i);
    if (rest.starts_with("//")) {
      i = std::min(text.find_first_of("\r\n", i), text.size());
    } else if (rest.starts_with("->") || rest.starts_with(">=")) {
      ++i;
    } else if (text[i] == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
    } else if (rest.starts_with("braze.measure")) {
      return "a size depends on data, and such a graph cannot be read from its dump";
    } else if (rest.starts_with("affine_") ||
               (depth == 0 && llvm::StringRef("#!").contains(text[i]))) {
      return "a dump of the graph stage has no aliases and no affine maps";
    } else if (text[i] == '%') {
      results.name(rest.substr(1));
    } else if (text[i] == '#' && rest.size() > 1 && llvm::isDigit(rest[1])) {
      if (!results.admits(rest.substr(1)))
        return "a result's number is past any that the graph has";
    } else if (llvm::StringRef("([{<").contains(text[i])) {
      ++depth;
    } else if (llvm::StringRef(")]}>").contains(text[i]) && depth > 0) {
      --depth;
    }
  }
  return depth > limit ? "brackets are nested too deeply" : nullptr;
}

/// A generous guess at the memory that parsing `text` takes.
std::size_t bytes_to_parse(std::string_view text) {
  // All the text is copied a few times. Text such as `0,` also grows on its way to being an
  // element, but the hexadecimal digits of weights, which come last, do not.
  constexpr std::size_t copies = 4;
  constexpr std::size_t growth = 28;
  const std::size_t before_weights = std::min(text.find("\n{-#"), text.size());
  return (copies * text.size()) + (growth * before_weights);
}

/// Refuses what the dialect allows only in later stages, and what is past a limit.
mlir::LogicalResult check_operation(mlir::Operation& op) {
  const bool has_runs = llvm::isa<ir::UpdateOp>(op) && op.getNumOperands() > 4;
  if (!llvm::isa_and_present<ir::BrazeDialect>(op.getDialect()) || op.getNumRegions() > 0 ||
      has_runs || op.hasTrait<ir::Internal>() || op.getInherentAttr("packed").value_or(nullptr)) {
    return op.emitOpError("does not belong in a graph; expected a dump of the graph stage");
  }
  if (ir::has_symbols(&op))
    return op.emitOpError("has a symbol; a dump of the graph stage has only numbers");
  for (const mlir::Type type : op.getResultTypes()) {
    const auto tensor = llvm::dyn_cast<mlir::RankedTensorType>(type);
    if (!tensor || !tensor.hasStaticShape() || tensor.getEncoding()) {
      return op.emitOpError("must give a plain tensor with a static shape");
    }
    // Compositions pass through shapes with an axis more than users' have.
    const int rank_limit = max_rank + (llvm::isa<ir::InputOp>(op) ? 0 : 1);
    if (tensor.getRank() > rank_limit) {
      return op.emitOpError() << "is past the limit of " << max_rank << " axes";
    }
    if (llvm::Error error = ir::check_size(shape_of(tensor))) {
      return op.emitOpError(llvm::toString(std::move(error)));
    }
  }
  return mlir::success();
}

/// Records a verified operation as building it would have.
mlir::LogicalResult adopt(mlir::Operation& op, GraphState& state) {
  const mlir::Attribute exact = op.getDiscardableAttr(exact_attribute);
  op.setDiscardableAttrs(llvm::ArrayRef<mlir::NamedAttribute>());
  if (exact) op.setDiscardableAttr(exact_attribute, mlir::UnitAttr::get(op.getContext()));

  if (is_counted(&op) && ++state.operation_count > operation_limit) {
    return op.emitError() << "the graph is past the limit of " << operation_limit << " operations";
  }
  const auto adopt_port = [](auto port, llvm::StringSet<>& names) -> mlir::LogicalResult {
    port.removeLayoutAttr();
    if (names.insert(port.getName()).second) return mlir::success();
    return port.emitOpError("repeats the name " + quote(port.getName()));
  };
  if (auto input = llvm::dyn_cast<ir::InputOp>(op)) return adopt_port(input, state.input_names);
  auto output = llvm::dyn_cast<ir::OutputOp>(op);
  if (!output) return mlir::success();
  if (rank_of(output.getValue()) > max_rank) {
    return op.emitOpError() << "is past the limit of " << max_rank << " axes";
  }
  return adopt_port(output, state.output_names);
}

mlir::LogicalResult load(llvm::StringRef text, llvm::StringRef source, GraphState& state) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text, source), {});
  mlir::Block file;
  const mlir::ParserConfig config(&state.context, /*verifyAfterParse=*/false);
  if (failed(mlir::parseAsmSourceFile(sources, &file, config))) return mlir::failure();

  auto graph = llvm::hasSingleElement(file) ? llvm::dyn_cast<ir::GraphOp>(file.front()) : nullptr;
  if (!graph || graph->getNumRegions() != 1) {
    return mlir::emitError(mlir::UnknownLoc::get(&state.context),
                           "expected one braze.graph, as in a dump of the graph stage");
  }
  for (mlir::Operation& op : graph->getRegion(0).getOps()) {
    if (failed(check_operation(op))) return mlir::failure();
  }
  if (failed(mlir::verify(graph))) return mlir::failure();
  for (mlir::Operation& op : graph.getOps()) {
    if (failed(adopt(op, state))) return mlir::failure();
  }
  if (failed(adopt_constants(graph, state))) return mlir::failure();
  state.graph->getRegion().takeBody(graph.getRegion());
  return mlir::success();
}

/// One line, that starts with the position in `source` if the diagnostic has one.
std::string describe(const mlir::Diagnostic& diagnostic, llvm::StringRef source) {
  std::string message = diagnostic.str();
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, ' ');
  const auto line = llvm::dyn_cast<mlir::FileLineColLoc>(diagnostic.getLocation());
  if (!line || line.getFilename() != source) return message;
  return fmt::format("line {}, column {}: {}", line.getLine(), line.getColumn(), message);
}

}  // namespace

Graph Graph::parse(std::string_view text, std::string_view source) {
  const std::string utf8 = to_utf8(text, source);
  if (const char* cause = find_obstacle(utf8)) fail("parse: {}: {}", quote(source), cause);
  runtime::require_headroom();
  const runtime::ForkDelay delay;
  const Graph graph(std::make_shared<GraphState>(compiler::SpareContext::Purpose::text));
  GraphState& state = *graph.state_;
  const runtime::Lock lock(state.mutex);
  state.reserve(bytes_to_parse(utf8));
  std::string first_error;
  const mlir::ScopedDiagnosticHandler handler(&state.context, [&](mlir::Diagnostic& diagnostic) {
    if (first_error.empty()) first_error = describe(diagnostic, source);
  });
  state.context.printOpOnDiagnostic(false);
  if (failed(load(utf8, source, state))) fail("parse: {}: {}", quote(source), first_error);
  return graph;
}

}  // namespace braze
