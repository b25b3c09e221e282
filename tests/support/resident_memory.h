#pragma once

#include <unistd.h>

#include <fstream>

namespace braze::test {

/// The resident set size of this process.
inline double resident_mebibytes() {
  double total_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * getpagesize() / (1 << 20);
}

}  // namespace braze::test
