// What the symbols must satisfy for a graph or a plan to be right.
#pragma once

#include <map>
#include <vector>

#include "ir/index/size.h"

namespace braze::ir {

enum class Relation : std::uint8_t { equal, not_equal, less, at_least };

/// `formula relation bound`. The formula has no constant term, and its first term is positive.
struct Condition {
  Size formula;
  Relation relation = Relation::equal;
  std::int64_t bound = 0;
  /// What `Conditions::origin` was when this came up.
  unsigned origin = 0;
};
llvm::raw_ostream& operator<<(llvm::raw_ostream& out, const Condition& condition);

/// Collects the outcomes of comparisons. Of several bounds on one formula it keeps the tightest.
class Conditions {
 public:
  /// While one lives, this thread's comparisons of sizes go to `conditions`. With null, they go
  /// nowhere: that is for work that decides nothing, or nothing that could make a result wrong.
  class Recording {
   public:
    explicit Recording(Conditions* conditions);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording();

   private:
    Conditions* outer_;
  };

  /// Notes that `a relation b` holds, if this thread is recording.
  static void record(const Size& a, Relation relation, const Size& b);

  /// In the order that they first came up, without those that the bounds on single symbols imply.
  std::vector<Condition> list() const;

  /// The value of each symbol in the call at hand.
  std::vector<std::int64_t> examples;
  /// The owner may use this to number whatever makes comparisons.
  unsigned origin = 0;

 private:
  void add(const Condition& condition);

  std::vector<Condition> list_;
  /// Positions in the list, by the hash of the formula.
  std::multimap<std::uint64_t, std::size_t> positions_;
};

/// As `assume_at_most`, but false if it holds only by chance, or only while the symbols are small.
/// Such a condition would gain little, and would soon need another plan.
bool assume_usually_at_most(const Size& a, const Size& b);
/// The same, but also false if it holds only while the symbols are large.
bool assume_widely_at_most(const Size& a, const Size& b);

/// A scope in which those two say yes to whatever holds in this call, as they do where nothing is
/// recorded. So a decision that was made unrecorded can be made again, this time with its
/// conditions.
class Literally {
 public:
  Literally();
  Literally(const Literally&) = delete;
  Literally& operator=(const Literally&) = delete;
  ~Literally();

 private:
  bool outer_;
};

/// A scope in which comparisons are not recorded.
struct Unrecorded : Conditions::Recording {
  Unrecorded() : Recording(nullptr) {}
};

}  // namespace braze::ir
