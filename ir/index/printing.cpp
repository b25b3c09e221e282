// The text of sizes and of index expressions. ir/dialect/index_syntax.cpp gives the grammar.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>

#include "ir/index/index_expr.h"
#include "ir/index/polynomial.h"

namespace braze::ir {
namespace {

using Kind = IndexExpr::Kind;

void print_operand(llvm::raw_ostream& out, const IndexExpr& e) {
  const bool bare = e.kind() != Kind::sum && e.kind() != Kind::floor_div && e.kind() != Kind::mod;
  out << (bare ? "" : "(") << e << (bare ? "" : ")");
}

void print_size(llvm::raw_ostream& out, const Size& size) {
  const bool bare = size.is_constant() || as_symbol(size);
  out << (bare ? "" : "(") << size << (bare ? "" : ")");
}

void print_sum(llvm::raw_ostream& out, const IndexExpr& e) {
  bool first = true;
  const auto print_sign = [&](std::int64_t value) {
    if (value < 0) out << (first ? "-" : " - ");
    if (value >= 0 && !first) out << " + ";
    first = false;
    return llvm::AbsoluteValue(value);
  };
  for (const auto& [atom, coefficient] : e.terms()) {
    const std::uint64_t magnitude = print_sign(coefficient.as_constant().value_or(1));
    print_operand(out, atom);
    if (magnitude != 1) out << " * " << magnitude;
    if (!coefficient.is_constant()) print_size(out << " * ", coefficient);
  }
  const Size& constant = e.constant_term();
  if (!constant.is_constant()) {
    first ? void(out << constant) : print_size(out << " + ", constant);
  } else if (first || !constant.is(0)) {
    out << print_sign(constant.example());
  }
}

void print_atom(llvm::raw_ostream& out, const Polynomial::Atom& atom, bool is_alone) {
  using AtomKind = Polynomial::Atom::Kind;
  switch (atom.kind) {
  case AtomKind::symbol: out << 's' << atom.id; return;
  case AtomKind::opaque: out << "opaque(" << atom.lhs << ')'; return;
  case AtomKind::min: out << "min(" << atom.lhs << ", " << atom.rhs << ')'; return;
  case AtomKind::max: out << "max(" << atom.lhs << ", " << atom.rhs << ')'; return;
  case AtomKind::gcd: out << "gcd(" << atom.lhs << ", " << atom.rhs << ')'; return;
  default: break;
  }
  out << (is_alone ? "" : "(");
  print_size(out, atom.lhs);
  out << (atom.kind == AtomKind::mod ? " mod " : " floordiv ");
  print_size(out, atom.rhs);
  out << (is_alone ? "" : ")");
}

}  // namespace

llvm::raw_ostream& operator<<(llvm::raw_ostream& out, const Size& size) {
  if (size.is_constant()) return out << size.example();
  const Polynomial::Terms& terms = size.formula()->terms;
  for (const auto& [coefficient, factors] : terms) {
    const bool is_first = &factors == &terms.front().factors;
    if (coefficient < 0) out << (is_first ? "-" : " - ");
    if (coefficient > 0 && !is_first) out << " + ";
    llvm::ListSeparator times(" * ");
    const bool is_alone = terms.size() == 1 && factors.size() == 1 && coefficient == 1;
    for (const auto& factor : factors) print_atom(out << times, *factor, is_alone);
    if (factors.empty() || llvm::AbsoluteValue(coefficient) != 1)
      out << times << llvm::AbsoluteValue(coefficient);
  }
  return out;
}

llvm::raw_ostream& operator<<(llvm::raw_ostream& out, const IndexExpr& e) {
  switch (e.kind()) {
  case Kind::variable: return out << 'd' << e.id();
  case Kind::floor_div:
  case Kind::mod:
    print_operand(out, e.lhs());
    print_size(out << (e.kind() == Kind::mod ? " mod " : " floordiv "), e.divisor());
    break;
  case Kind::min: return out << "min(" << e.lhs() << ", " << e.rhs() << ')';
  case Kind::max: return out << "max(" << e.lhs() << ", " << e.rhs() << ')';
  case Kind::abs: return out << "abs(" << e.lhs() << ')';
  case Kind::sum: print_sum(out, e); break;
  }
  return out;
}

}  // namespace braze::ir
