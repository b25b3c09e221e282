// Serves new lengths of dynamic axes from the plans that exist, with no tracing and no allocation.
#pragma once

#include "frontend/programs.h"

namespace braze::frontend {

/// The signatures that differ only in their dynamic axes.
struct Family {
  /// An axis of an argument that is not static.
  struct Source {
    std::size_t input = 0;
    int axis = 0;
  };

  /// Finds the axes that have the first `count` symbols as their lengths. Throws if one has none.
  Family(std::vector<std::int64_t> key, const runtime::Interface& graph, std::size_t count);

  /// Sets those symbols. Returns false if an argument lacks its axis.
  bool read_symbols(const runtime::Workspace& call, std::span<std::int64_t> symbols) const;

  /// Their types, static values and other extents.
  std::vector<std::int64_t> key;
  std::vector<Source> sources;
};

/// The programs of each family, by which a call can skip tracing. Thread-safe.
class Shortcuts {
 public:
  Shortcuts(std::size_t capacity, runtime::FunctionStats& stats);

  /// Offers the program of `compiled` to the rest of its family. `symbols` are its graph's.
  void add(const Family& family, std::span<const std::int64_t> symbols,
           std::shared_ptr<const Compiled> compiled);

  /// Binds and counts a call whose `signature` is the key of its family, if a program serves it.
  /// `results` is null if they are to be allocated. What it returns lives as long as the lease.
  const Compiled* bind(runtime::Workspace& call, const Results* results);

  /// Whether the signature of a bound call is new. It is not new afterwards, until so many others
  /// have come that it is forgotten.
  bool is_new(runtime::Signature family, const runtime::Workspace& call);

 private:
  struct Shortcut {
    Family family;
    std::vector<std::int64_t> symbols;
    std::shared_ptr<const Compiled> compiled;
    /// The inputs' names. Recorded misses share these, so that they do not keep the program alive.
    std::vector<std::shared_ptr<const std::string>> names;
  };

  static bool try_bind(const Shortcut& shortcut, runtime::Workspace& call, const Results* results);
  void count(const Shortcut& shortcut, const runtime::Workspace& call);

  /// By the family's key, and then a number from 0. Eviction may leave a gap, which hides the later
  /// ones until the next is added.
  runtime::SignatureCache<Shortcut> cache_;
  /// The hashes of signatures, with open addressing.
  std::vector<std::atomic<std::uint64_t>> seen_;
  runtime::FunctionStats& stats_;
};

}  // namespace braze::frontend
