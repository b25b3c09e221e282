// Asks which schedules a program's loops have.
#pragma once

#include <boost/test/unit_test.hpp>

#include "tests/fusion/chosen_cpu.h"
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

/// Checks the results, and then gives a stage of the code for a CPU with AVX2.
inline std::string checked(Trial& trial, Stage stage) {
  BOOST_TEST(trial.failure() == "");
  return dump_for("x86-64-v3", trial.graph(), stage);
}

/// The same, with the 8 lanes of that CPU even where the results come from another number.
inline std::string checked_for_8_lanes(Trial& trial, Stage stage) {
  BOOST_TEST(trial.failure() == "");
  const Setting lanes("BRAZE_LANES", "8");
  return dump_for("x86-64-v3", trial.graph(), stage);
}

inline bool inserts_lanes(Trial& trial) {
  const std::string code = checked(trial, Stage::assembly);
  return testing::contains(code, "vpinsr") || testing::contains(code, "vinsertps");
}

}  // namespace braze::test
