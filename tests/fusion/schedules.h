// Asks which schedules a program's loops have.
#pragma once

#include <boost/test/unit_test.hpp>

#include "tests/runtime/checks.h"
#include "tests/support/trial.h"

namespace braze::test {

inline bool uses(const Executable& executable, const std::string& schedule) {
  return testing::contains(executable.dump(Stage::loops), "schedule = \"" + schedule + '"');
}

/// Checks that the results are right, and come from `schedule` without a gather.
inline void check_uses(const Trial& trial, const std::string& schedule) {
  BOOST_TEST(trial.failure() == "");
  const Executable executable = trial.run().executable;
  BOOST_TEST(uses(executable, schedule));
  BOOST_TEST(!uses(executable, "gather"));
}

}  // namespace braze::test
