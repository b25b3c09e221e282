#pragma once

#include <braze/braze.h>

#include <cstdlib>
#include <string>

namespace braze::test {

/// Sets a variable of the environment while it lives.
class Setting {
 public:
  Setting(const char* name, const char* value) : name_(name) {
    if (const char* earlier = std::getenv(name)) earlier_ = earlier;
    setenv(name, value, /*replace=*/1);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { setenv(name_, earlier_.c_str(), /*replace=*/1); }

 private:
  const char* name_;
  std::string earlier_;
};

struct ChosenCpu : Setting {
  explicit ChosenCpu(const char* name) : Setting("BRAZE_CPU", name) {}
};

inline std::string dump_for(const char* cpu, const Graph& graph, Stage stage = Stage::assembly) {
  const ChosenCpu chosen(cpu);
  return dump(graph, stage);
}

}  // namespace braze::test
