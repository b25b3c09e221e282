// How the examples check their own output.
#pragma once

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <source_location>

/// Ends the program unless `actual` is within `tolerance` of `expected`.
inline void check(double actual, double expected, double tolerance = 0,
                  std::source_location where = std::source_location::current()) {
  if (std::abs(actual - expected) <= tolerance) return;
  std::cerr << where.file_name() << ':' << where.line() << ": expected " << expected << ", got "
            << actual << '\n';
  std::exit(1);
}
