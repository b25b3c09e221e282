// Shows on a terminal that a long step is under way.
#pragma once

#include <string>
#include <thread>

namespace braze::cli {

/// From a second after it is made, and for as long as it lives, it keeps one line up to date on
/// standard error. It does nothing unless that is a terminal.
class Progress {
 public:
  explicit Progress(std::string step);

 private:
  std::jthread thread_;
};

}  // namespace braze::cli
