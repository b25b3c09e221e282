#include "ir/index/index_expr.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <tuple>

namespace braze::ir {

struct IndexExpr::Node {
  Kind kind = Kind::sum;
  unsigned id = 0;
  IndexExpr lhs, rhs;
  llvm::SmallVector<Term, 4> terms;
  std::uint64_t hash = 0;
  std::int64_t size = 0;
  /// Bit `id % 64` of each variable inside.
  std::uint64_t variables = 0;
  bool has_symbols = false;
};

namespace {

// Linear forms wrap, as the machine code does: a sum is right whenever its total fits.
std::int64_t wrapping_add(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

std::int64_t wrapping_mul(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

// LLVM's hashes may differ between processes, and these order the terms of a sum.
std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  const std::uint64_t product = (seed ^ value) * 0x9e3779b97f4a7c15;
  return (product ^ (product >> 29)) + 1;
}

bool precedes(const IndexExpr& a, const IndexExpr& b) {
  const auto key = [](const IndexExpr& atom) {
    return std::tuple(atom.kind(),
                      atom.kind() == IndexExpr::Kind::variable ? atom.id() : atom.hash());
  };
  return key(a) < key(b);
}

}  // namespace

/// Gathers the terms of a sum, so that only the whole is allocated.
class IndexExpr::Sum {
 public:
  void add(const IndexExpr& e, const Size& factor) {
    constant_ = constant_ + (e.constant_ * factor);
    for (const Term& term : e.terms()) add_term(term.atom, term.coefficient * factor);
  }

  IndexExpr finish() && {
    if (terms_.empty()) return constant_;
    if (terms_.size() == 1 && terms_[0].coefficient.is(1)) {
      return {std::move(terms_[0].atom.node_), constant_};
    }
    auto node = std::make_shared<Node>();
    for (const auto& [atom, coefficient] : terms_) {
      node->hash = mix(mix(node->hash, atom.hash()), coefficient.hash());
      node->has_symbols |= atom.has_symbols() || !coefficient.is_constant();
      node->size += atom.size();
      node->variables |= atom.node_->variables;
    }
    node->terms = std::move(terms_);
    return {std::move(node), constant_};
  }

 private:
  void add_term(const IndexExpr& atom, const Size& coefficient) {
    auto* place = llvm::find_if(terms_, [&](const Term& other) {
      return other.atom == atom || precedes(atom, other.atom);
    });
    if (place != terms_.end() && place->atom == atom) {
      place->coefficient += coefficient;
      if (place->coefficient.is(0)) terms_.erase(place);
    } else if (!coefficient.is(0)) {
      terms_.insert(place, {atom, coefficient});
    }
  }

  llvm::SmallVector<Term, 4> terms_;
  Size constant_;
};

IndexExpr::Terms::Terms(const IndexExpr& e) : whole_{{e.node_, 0}, 1} {
  if (!e.node_) return;
  const bool is_sum = e.node_->kind == Kind::sum;
  if (is_sum) listed_ = e.node_->terms.data();
  size_ = is_sum ? e.node_->terms.size() : 1;
}

IndexExpr IndexExpr::variable(unsigned id) {
  const auto node_of = [](unsigned n) {
    return Node{.kind = Kind::variable,
                .id = n,
                .hash = mix(0, n),
                .size = 1,
                .variables = std::uint64_t{1} << (n % 64)};
  };
  // The first few live for ever and have no owner, so that a copy counts no references.
  static const auto* const lasting = new auto(llvm::map_to_vector<0>(llvm::seq(64U), node_of));
  if (id >= lasting->size()) return {std::make_shared<const Node>(node_of(id)), 0};
  return {{std::shared_ptr<const Node>(), &(*lasting)[id]}, 0};
}

IndexExpr IndexExpr::make_atom(Kind kind, IndexExpr lhs, IndexExpr rhs) {
  auto node = std::make_shared<Node>();
  node->kind = kind;
  node->hash = mix(mix(static_cast<std::uint64_t>(kind), lhs.hash()), rhs.hash());
  node->has_symbols = lhs.has_symbols() || rhs.has_symbols();
  node->size = 1 + lhs.size() + rhs.size();
  for (const IndexExpr* operand : {&lhs, &rhs}) {
    if (operand->node_) node->variables |= operand->node_->variables;
  }
  node->lhs = std::move(lhs);
  node->rhs = std::move(rhs);
  return {std::move(node), 0};
}

IndexExpr::Kind IndexExpr::kind() const {
  return node_ && constant_.is(0) ? node_->kind : Kind::sum;
}

unsigned IndexExpr::id() const { return node_->id; }
const IndexExpr& IndexExpr::lhs() const { return node_->lhs; }
const IndexExpr& IndexExpr::rhs() const { return node_->rhs; }
std::int64_t IndexExpr::size() const { return node_ ? node_->size : 0; }
std::uint64_t IndexExpr::hash() const { return mix(node_ ? node_->hash : 0, constant_.hash()); }

bool IndexExpr::has_symbols() const {
  return !constant_.is_constant() || (node_ && node_->has_symbols);
}

Size IndexExpr::coefficient(const IndexExpr& atom) const {
  for (const Term& term : terms()) {
    if (term.atom == atom) return term.coefficient;
  }
  return 0;
}

bool IndexExpr::depends_on(unsigned variable) const {
  if (!node_ || ((node_->variables >> (variable % 64)) & 1) == 0) return false;
  if (node_->kind == Kind::variable) return node_->id == variable;
  return node_->lhs.depends_on(variable) || node_->rhs.depends_on(variable) ||
         llvm::any_of(node_->terms, [&](const Term& t) { return t.atom.depends_on(variable); });
}

void IndexExpr::for_each_atom(llvm::function_ref<void(const IndexExpr&)> visit) const {
  for (const Term& term : terms()) {
    term.atom.lhs().for_each_atom(visit);
    term.atom.rhs().for_each_atom(visit);
    visit(term.atom);
  }
}

IndexExpr IndexExpr::map_operands(llvm::function_ref<IndexExpr(const IndexExpr&)> replace) const {
  switch (kind()) {
  case Kind::variable: return *this;
  case Kind::floor_div: return floor_div(replace(lhs()), divisor());
  case Kind::mod: return mod(replace(lhs()), divisor());
  case Kind::min: return min(replace(lhs()), replace(rhs()));
  case Kind::max: return max(replace(lhs()), replace(rhs()));
  case Kind::abs: return abs(replace(lhs()));
  case Kind::sum: break;
  }
  const Terms all = terms();
  const auto atoms = llvm::map_to_vector<6>(all, [&](const Term& t) { return replace(t.atom); });
  if (std::ranges::equal(atoms, all, {}, {}, &Term::atom)) return *this;
  Sum sum;
  sum.add(constant_, 1);
  for (const auto& [atom, term] : llvm::zip_equal(atoms, all)) sum.add(atom, term.coefficient);
  return std::move(sum).finish();
}

IndexExpr IndexExpr::substitute(llvm::ArrayRef<IndexExpr> values) const {
  if (kind() == Kind::variable) return id() < values.size() ? values[id()] : *this;
  return map_operands([&](const IndexExpr& operand) { return operand.substitute(values); });
}

IndexExpr IndexExpr::substitute(unsigned variable, const IndexExpr& value) const {
  if (!depends_on(variable)) return *this;
  if (kind() == Kind::variable) return value;
  return map_operands([&](const IndexExpr& e) { return e.substitute(variable, value); });
}

IndexExpr IndexExpr::map_sizes(llvm::function_ref<Size(const Size&)> replace) const {
  Sum sum;
  sum.add(replace(constant_), 1);
  for (const auto& [atom, coefficient] : terms()) {
    IndexExpr mapped;
    if (atom.kind() == Kind::floor_div || atom.kind() == Kind::mod) {
      const IndexExpr dividend = atom.lhs().map_sizes(replace);
      // A divisor of 0 occurs only where a tensor has no elements.
      const Size divisor = replace(atom.divisor());
      const Size positive = divisor.is_constant() ? max(divisor, 1) : divisor;
      mapped = atom.kind() == Kind::mod ? mod(dividend, positive) : floor_div(dividend, positive);
    } else {
      mapped = atom.map_operands([&](const IndexExpr& e) { return e.map_sizes(replace); });
    }
    sum.add(mapped, replace(coefficient));
  }
  return std::move(sum).finish();
}

Size IndexExpr::evaluate(Sizes values) const {
  if (!has_symbols() && are_constant(values)) return example_at(examples_of(values));
  return substitute(Coordinates(values.begin(), values.end())).constant_term();
}

std::int64_t IndexExpr::example_at(llvm::ArrayRef<std::int64_t> values) const {
  const std::int64_t constant = constant_.example();
  if (!node_) return constant;
  if (node_->kind == Kind::variable) return wrapping_add(constant, values[node_->id]);
  if (node_->kind == Kind::sum) {
    std::int64_t total = constant;
    for (const auto& [atom, coefficient] : node_->terms) {
      total = wrapping_add(total, wrapping_mul(atom.example_at(values), coefficient.example()));
    }
    return total;
  }
  const std::int64_t a = node_->lhs.example_at(values);
  const std::int64_t b = node_->rhs.example_at(values);
  switch (node_->kind) {
  case Kind::floor_div: return constant + llvm::divideFloorSigned(a, b);
  case Kind::mod: return constant + llvm::mod(a, b);
  case Kind::min: return constant + std::min(a, b);
  case Kind::max: return constant + std::max(a, b);
  default: return constant + std::abs(a);
  }
}

bool operator==(const IndexExpr& a, const IndexExpr& b) {
  if (!same(a.constant_, b.constant_)) return false;
  if (a.node_ == b.node_) return true;
  if (!a.node_ || !b.node_) return false;
  const IndexExpr::Node& x = *a.node_;
  const IndexExpr::Node& y = *b.node_;
  return x.hash == y.hash && x.kind == y.kind && x.id == y.id && x.lhs == y.lhs && x.rhs == y.rhs &&
         std::ranges::equal(x.terms, y.terms, [](const auto& s, const auto& t) {
           return same(s.coefficient, t.coefficient) && s.atom == t.atom;
         });
}

IndexExpr add_multiple(const IndexExpr& a, const IndexExpr& b, const Size& factor) {
  const Size constant = a.constant_ + (b.constant_ * factor);
  if (!b.node_) return {a.node_, constant};
  if (!a.node_ && factor.is(1)) return {b.node_, constant};
  if (a.node_ == b.node_ && factor.is(-1)) return constant;
  IndexExpr::Sum sum;
  sum.add(a, 1);
  sum.add(b, factor);
  return std::move(sum).finish();
}

IndexExpr floor_div(const IndexExpr& a, const Size& divisor) {
  if (divisor.is(1)) return a;
  if (!a.node_) return floor_div(a.constant_, divisor);
  return IndexExpr::make_atom(IndexExpr::Kind::floor_div, a, divisor);
}

IndexExpr mod(const IndexExpr& a, const Size& divisor) {
  if (divisor.is(1) || !a.node_) return mod(a.constant_, divisor);
  return IndexExpr::make_atom(IndexExpr::Kind::mod, a, divisor);
}

IndexExpr min(const IndexExpr& a, const IndexExpr& b) {
  if (a.node_ == b.node_) return a - a.constant_ + min(a.constant_, b.constant_);
  if (!a.node_) return min(b, a);
  return IndexExpr::make_atom(IndexExpr::Kind::min, a, b);
}

IndexExpr max(const IndexExpr& a, const IndexExpr& b) {
  if (a.node_ == b.node_) return a - a.constant_ + max(a.constant_, b.constant_);
  if (!a.node_) return max(b, a);
  return IndexExpr::make_atom(IndexExpr::Kind::max, a, b);
}

IndexExpr abs(const IndexExpr& a) {
  if (!a.node_) return max(a.constant_, -a.constant_);
  return IndexExpr::make_atom(IndexExpr::Kind::abs, a, 0);
}

bool is_multiple(const IndexExpr& e, const Size& factor) {
  return always_divides(factor, e.constant_term()) &&
         llvm::all_of(e.terms(), [&](auto& t) { return always_divides(factor, t.coefficient); });
}

bool all_variables(const IndexExpr& e, llvm::function_ref<bool(unsigned)> test) {
  bool all = true;
  e.for_each_atom([&](const IndexExpr& atom) {
    all = all && (atom.kind() != IndexExpr::Kind::variable || test(atom.id()));
  });
  return all;
}

Coordinates identity_coordinates(std::size_t rank, unsigned first) {
  Coordinates result;
  for (unsigned axis = 0; axis < rank; ++axis) result.push_back(IndexExpr::variable(first + axis));
  return result;
}

Coordinates compose(llvm::ArrayRef<IndexExpr> map, llvm::ArrayRef<IndexExpr> at) {
  return llvm::map_to_vector<6>(map, [&](const IndexExpr& e) { return e.substitute(at); });
}

IndexExpr linearize(llvm::ArrayRef<IndexExpr> at, Sizes shape) {
  IndexExpr offset;
  for (const auto& [coordinate, extent] : llvm::zip_equal(at, shape)) {
    offset = add_multiple(coordinate, offset, extent);
  }
  return offset;
}

Coordinates delinearize(const IndexExpr& offset, Sizes shape) {
  Coordinates at(shape.size());
  Size stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const IndexExpr quotient = floor_div(offset, stride);
    at[axis] = axis == 0 ? quotient : mod(quotient, shape[axis]);
    stride *= shape[axis];
  }
  return at;
}

}  // namespace braze::ir
