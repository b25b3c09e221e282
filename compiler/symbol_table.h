#pragma once

#include <string>
#include <vector>

#include "ir/index/conditions.h"

namespace braze::compiler {

/// The symbols of a graph, and what building it assumed of them.
struct SymbolTable {
  struct Symbol {
    /// What it stands for, as in `axis 1 of "x"`.
    std::string name;
    std::int64_t example = 0;
    /// False for a symbol that no plan depends on: the bits of a `braze.number`, or a size that a
    /// segment does not use.
    bool is_size = true;
  };

  ir::Size add(Symbol symbol) {
    conditions.examples.push_back(symbol.example);
    symbols.push_back(std::move(symbol));
    return (*this)[symbols.size() - 1];
  }
  ir::Size operator[](unsigned id) const { return ir::Size::symbol(id, symbols[id].example); }
  /// The value of each symbol in the call at hand.
  const std::vector<std::int64_t>& examples() const { return conditions.examples; }

  std::vector<Symbol> symbols;
  ir::Conditions conditions;
  /// By `Condition::origin`, as in `reshape at model.cpp:12`.
  std::vector<std::string> origins = {""};
};

}  // namespace braze::compiler
