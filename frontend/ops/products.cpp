// `matmul` and `einsum`. Both give each axis a label, and sum over the labels that the result
// lacks.
#include "frontend/ops/products.h"

#include <braze/ops/contractions.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

namespace braze {
namespace frontend {
namespace {

/// A letter or, for an axis of an ellipsis, its negative position from the ellipsis's end.
using Labels = llvm::SmallVector<int, 8>;

struct Term {
  Value tensor;
  Labels labels;
};

Labels ellipsis(std::int64_t rank) { return llvm::to_vector<8>(llvm::seq<int>(-rank, 0)); }

/// The extent of each label, in the order that they come up. An extent of 1 broadcasts.
class LabelExtents {
 public:
  LabelExtents(GraphBuilder& builder, llvm::ArrayRef<Term> terms) {
    for (const auto& [tensor, labels] : terms) {
      for (const auto [label, extent] : llvm::zip_equal(labels, shape_of(tensor))) {
        Size& known = extents_.insert({label, 1}).first->second;
        auto both = ir::broadcast_shape(known, extent);
        if (llvm::errorToBool(both.takeError())) {
          const auto shapes = llvm::map_to_vector(
              terms, [](const Term& term) { return ir::describe(shape_of(term.tensor)); });
          builder.fail("shapes {} do not match: axes that go together have the lengths {} and {}",
                       fmt::join(shapes, " and "), known.example(), extent.example());
        }
        known = both->front();
      }
    }
  }

  /// Those of `kept` that the terms have, and then the others.
  std::pair<Labels, Labels> split(const Labels& kept) const {
    return {llvm::filter_to_vector<8>(kept, [&](int label) { return extents_.contains(label); }),
            llvm::filter_to_vector<8>(extents_.keys(),
                                      [&](int label) { return !llvm::is_contained(kept, label); })};
  }
  Extents of(const Labels& labels) const {
    return llvm::map_to_vector<6>(labels, [&](int label) { return extents_.lookup(label); });
  }

  /// `term`, where the variables have the labels `variables`.
  Factor read(const Term& term, const Labels& variables) const {
    Factor factor{term.tensor};
    for (const auto [label, extent] : llvm::zip_equal(term.labels, shape_of(term.tensor))) {
      const bool moves = !extent.is(1) && assume_equal(extent, extents_.lookup(label));
      factor.map.push_back(
          moves ? IndexExpr::variable(llvm::find(variables, label) - variables.begin()) : 0);
    }
    return factor;
  }

 private:
  llvm::SmallMapVector<int, Size, 8> extents_;
};

Labels joined(Labels a, const Labels& b) {
  a.append(b);
  return a;
}

/// Takes diagonals, and sums over all but the `wanted` labels, which it puts in that order.
Term project(GraphBuilder& builder, const Term& term, const Labels& wanted) {
  const LabelExtents extents(builder, term);
  const auto [kept, summed] = extents.split(wanted);
  const Labels all = joined(kept, summed);
  const Value view = builder.reindex(term.tensor, extents.of(all), extents.read(term, all).map);
  return {builder.reduce(ir::Combiner::sum, view,
                         llvm::to_vector(llvm::seq<std::int64_t>(kept.size(), all.size()))),
          kept};
}

Term multiply(GraphBuilder& builder, const Term& a, const Term& b, const Labels& wanted) {
  const LabelExtents extents(builder, {a, b});
  const auto [kept, summed] = extents.split(wanted);
  const Labels all = joined(kept, summed);
  return {contract(builder, extents.read(a, all), extents.read(b, all), extents.of(kept),
                   extents.of(summed)),
          kept};
}

Value multiply_matrices(GraphBuilder& builder, Value a, Value b) {
  const auto term = [](Value x, const Labels& matrix) -> Term {
    return {x, rank_of(x) == 1 ? Labels{'k'} : joined(ellipsis(rank_of(x) - 2), matrix)};
  };
  if (rank_of(a) == 0 || rank_of(b) == 0 ||
      shape_of(a).back() != shape_of(b).take_back(2).front()) {
    builder.fail(
        "cannot multiply shapes {} and {}; the rows of the first must be as long as the columns of "
        "the second",
        ir::describe(shape_of(a)), ir::describe(shape_of(b)));
  }
  const Labels batch = ellipsis(std::max<std::int64_t>({rank_of(a), rank_of(b), 2}) - 2);
  return multiply(builder, term(a, {'i', 'k'}), term(b, {'k', 'j'}), joined(batch, {'i', 'j'}))
      .tensor;
}

/// The labels of one operand of `rank` axes. For the result, `rank` is that of the ellipsis.
Labels parse_labels(GraphBuilder& builder, llvm::StringRef text, std::int64_t rank,
                    bool is_result) {
  const auto [before, after] = text.split("...");
  const bool has_ellipsis = before.size() < text.size();
  if (!llvm::all_of(before, llvm::isAlpha) || !llvm::all_of(after, llvm::isAlpha))
    builder.fail("the term {} may have only letters and one \"...\"", quote(text));
  const std::int64_t rest = is_result ? rank : rank - std::ssize(before) - std::ssize(after);
  if (!is_result && (has_ellipsis ? rest < 0 : rest != 0))
    builder.fail("the term {} does not suit an operand of {} axes", quote(text), rank);
  return joined(joined(Labels(before.begin(), before.end()), ellipsis(has_ellipsis ? rest : 0)),
                Labels(after.begin(), after.end()));
}

/// A label that repeats within one term takes a diagonal, whose axes do not broadcast.
void check_diagonals(GraphBuilder& builder, const Term& term) {
  const Sizes shape = shape_of(term.tensor);
  for (const auto [label, extent] : llvm::zip_equal(term.labels, shape)) {
    if (extent != shape[llvm::find(term.labels, label) - term.labels.begin()])
      builder.fail("the label '{}' takes a diagonal of shape {}; expected equally long axes",
                   static_cast<char>(label), ir::describe(shape));
  }
}

/// Without an arrow, the result has the ellipsis, and then the letters that occur once, in order.
Labels result_labels(GraphBuilder& builder, std::optional<llvm::StringRef> text,
                     llvm::ArrayRef<Term> terms) {
  std::map<int, int> counts;
  for (const Term& term : terms) {
    for (const int label : term.labels) ++counts[label];
  }
  Labels labels;
  if (!text) {
    for (const auto [label, count] : counts) {
      if (label < 0 || count == 1) labels.push_back(label);
    }
    return labels;
  }
  labels = parse_labels(builder, *text,
                        llvm::count_if(counts, [](auto entry) { return entry.first < 0; }),
                        /*is_result=*/true);
  for (const int label : labels) {
    if (!counts.contains(label) || llvm::count(labels, label) > 1)
      builder.fail("the result's label '{}' must occur in it once, and in some operand",
                   static_cast<char>(label));
  }
  return labels;
}

}  // namespace

Value factor_of(GraphBuilder& builder, const Operand& x, mlir::Type element) {
  const Value value = builder.tensor(x, Elements::numbers);
  builder.check(ir::check_same_element(element, element_of(value)));
  if (!ir::is_half(element)) return value;
  return builder.widen(ir::CastOp::create(builder, value.getType(), value));
}

Value contract(GraphBuilder& builder, const Factor& a, const Factor& b, Sizes shape, Sizes summed) {
  Extents all(shape);
  all.append(summed.begin(), summed.end());
  if (llvm::errorToBool(ir::check_size(all)))
    builder.fail("summing {} for each of {} is past the limit of 2^46 products",
                 ir::describe(summed), ir::describe(shape));
  return builder.contract(a, b, shape, summed);
}

}  // namespace frontend

using namespace frontend;

Expr matmul(const Operand& a, const Operand& b) {
  GraphBuilder builder("matmul", a, b);
  const mlir::Type element = element_of(builder.tensor(a));
  const Value left = factor_of(builder, a, element);
  return builder.finish(
      builder.carry(multiply_matrices(builder, left, factor_of(builder, b, element)), element));
}

Expr einsum(std::string_view equation, const std::vector<Expr>& operands,
            std::source_location where) {
  if (operands.empty()) fail_at(where, "einsum", "the list is empty; expected at least one tensor");
  GraphBuilder builder("einsum", Operand(operands.front(), where));
  const mlir::Type element = element_of(builder.tensor(operands.front()));
  std::string text(equation);
  std::erase(text, ' ');
  const auto [inputs, output] = llvm::StringRef(text).split("->");
  llvm::SmallVector<llvm::StringRef> parts;
  inputs.split(parts, ',');
  if (parts.size() != operands.size())
    builder.fail("{} has {} terms, but there are {} operands", quote(equation), parts.size(),
                 operands.size());

  llvm::SmallVector<Term, 2> terms;
  for (const auto [part, operand] : llvm::zip_equal(parts, operands)) {
    const Value value = factor_of(builder, operand, element);
    terms.push_back({value, parse_labels(builder, part, rank_of(value), /*is_result=*/false)});
    check_diagonals(builder, terms.back());
  }
  const Labels result = result_labels(
      builder, inputs.size() < text.size() ? std::optional(output) : std::nullopt, terms);
  // The labels that the result has, or any of `others`.
  const auto needed = [&](std::initializer_list<llvm::ArrayRef<Term>> others) {
    llvm::SmallSetVector<int, 8> labels(result.begin(), result.end());
    for (const llvm::ArrayRef<Term> some : others) {
      for (const Term& term : some) labels.insert_range(term.labels);
    }
    return Labels(labels.begin(), labels.end());
  };
  // A label that only one operand has is summed before any product.
  const auto reduced = [&](const Term& term, const Labels& wanted) {
    const auto is_wanted = [&](int label) { return llvm::is_contained(wanted, label); };
    return llvm::all_of(term.labels, is_wanted) ? term : project(builder, term, wanted);
  };

  llvm::ArrayRef<Term> rest = llvm::ArrayRef(terms).drop_front();
  Term total = rest.empty() ? project(builder, terms.front(), result)
                            : reduced(terms.front(), needed({rest}));
  for (; !rest.empty(); rest = rest.drop_front()) {
    const Term next = reduced(rest.front(), needed({total, rest.drop_front()}));
    total = multiply(builder, total, next, needed({rest.drop_front()}));
  }
  return builder.finish(builder.carry(total.tensor, element));
}

}  // namespace braze
