// The syntax of the attributes that hold index expressions and sizes:
//
//   map     ::= `[` sum (`,` sum)* `]` | `[]`
//   sum     ::= product ((`+` | `-`) product)*
//   product ::= `-`? factor ((`*` | `floordiv` | `mod`) integer)*
//   factor  ::= integer | `d` digits | `(` sum `)` | `abs(` sum `)`
//             | (`min` | `max`) `(` sum `,` sum `)`
//
// A size that is a formula is printed in parentheses, where an integer could stand. Only numbers
// are parsed.

#include <mlir/IR/DialectImplementation.h>

#include "ir/dialect/ops.h"

namespace braze::ir {
namespace {

class Parser {
 public:
  explicit Parser(mlir::AsmParser& parser) : parser_(parser) {}

  mlir::ParseResult sum(IndexExpr& result) {
    if (++depth_ > max_depth) return error("an index expression is nested too deeply");
    if (product(result)) return mlir::failure();
    for (;;) {
      const bool subtract = succeeded(parser_.parseOptionalMinus());
      if (!subtract && failed(parser_.parseOptionalPlus())) break;
      IndexExpr term;
      if (product(term)) return mlir::failure();
      result = subtract ? result - term : result + term;
    }
    --depth_;
    return mlir::success();
  }

 private:
  static constexpr int max_depth = 200;
  static constexpr unsigned max_variable = 1U << 20;

  mlir::ParseResult error(const llvm::Twine& message) {
    return parser_.emitError(parser_.getCurrentLocation(), message);
  }

  mlir::ParseResult product(IndexExpr& result) {
    const bool negate = succeeded(parser_.parseOptionalMinus());
    if (factor(result)) return mlir::failure();
    for (int count = 0;; ++count) {
      llvm::StringRef word;
      const bool times = succeeded(parser_.parseOptionalStar());
      if (!times && failed(parser_.parseOptionalKeyword(&word, {"floordiv", "mod"}))) break;
      if (count == max_depth) return error("an index expression is nested too deeply");
      std::int64_t operand = 0;
      if (parser_.parseInteger(operand)) return mlir::failure();
      if (times) {
        result = result * operand;
      } else if (operand <= 0) {
        return error("a divisor must be positive");
      } else {
        result = word == "mod" ? mod(result, operand) : floor_div(result, operand);
      }
    }
    if (negate) result = -result;
    return mlir::success();
  }

  mlir::ParseResult factor(IndexExpr& result) {
    std::int64_t constant = 0;
    if (const auto parsed = parser_.parseOptionalInteger(constant); parsed.has_value()) {
      result = constant;
      return *parsed;
    }
    if (succeeded(parser_.parseOptionalLParen())) {
      return mlir::failure(sum(result) || parser_.parseRParen());
    }
    llvm::StringRef word;
    if (parser_.parseKeyword(&word)) return mlir::failure();
    if (unsigned id = 0; word.starts_with("d") && !word.drop_front().getAsInteger(10, id)) {
      if (id >= max_variable) return error("unknown index variable " + word);
      result = IndexExpr::variable(id);
      return mlir::success();
    }
    if (word != "abs" && word != "min" && word != "max") {
      return error("expected an index expression, not '" + word + "'");
    }
    IndexExpr a;
    IndexExpr b;
    if (parser_.parseLParen() || sum(a) || (word != "abs" && (parser_.parseComma() || sum(b)))) {
      return mlir::failure();
    }
    if (word == "abs") {
      result = abs(a);
    } else {
      result = word == "min" ? min(a, b) : max(a, b);
    }
    return parser_.parseRParen();
  }

  mlir::AsmParser& parser_;
  int depth_ = 0;
};

}  // namespace

void IndexMapAttr::print(mlir::AsmPrinter& printer) const {
  printer << '[';
  llvm::interleaveComma(getExprs(), printer.getStream());
  printer << ']';
}

mlir::Attribute IndexMapAttr::parse(mlir::AsmParser& parser, mlir::Type /*type*/) {
  Coordinates exprs;
  if (parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::Square,
                                     [&] { return Parser(parser).sum(exprs.emplace_back()); })) {
    return {};
  }
  return get(parser.getContext(), exprs);
}

void SizeAttr::print(mlir::AsmPrinter& printer) const { printer.getStream() << getSize(); }

mlir::Attribute SizeAttr::parse(mlir::AsmParser& parser, mlir::Type /*type*/) {
  std::int64_t number = 0;
  return parser.parseInteger(number) ? nullptr : get(parser.getContext(), number);
}

void SizesAttr::print(mlir::AsmPrinter& printer) const {
  printer << '[';
  llvm::interleaveComma(getSizes(), printer.getStream());
  printer << ']';
}

mlir::Attribute SizesAttr::parse(mlir::AsmParser& parser, mlir::Type /*type*/) {
  llvm::SmallVector<std::int64_t> numbers;
  if (parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::Square,
                                     [&] { return parser.parseInteger(numbers.emplace_back()); })) {
    return {};
  }
  return get(parser.getContext(), Extents(llvm::ArrayRef(numbers)));
}

}  // namespace braze::ir
