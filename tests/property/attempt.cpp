#include "tests/property/attempt.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <sstream>
#include <system_error>

#include "tests/property/sizes.h"

namespace braze::test {
namespace {

// A check says little where the reference allows much, so the test watches how often that is.
double certainty(const std::vector<Array>& outputs) {
  double total = 0;
  for (const Array& output : outputs) {
    const Real slack =
        is_float(output.dtype()) ? 1e-3L + (2 * reference::ulp(output.dtype(), 1)) : 0;
    const auto is_loose = [&](const reference::Value& value) {
      if (!value.has_numbers() || value.low == value.high) return value.has_numbers() && value.nan;
      return !value.is_finite() ||
             value.high - value.low > slack * std::max(value.magnitude(), 1.0L);
    };
    const auto loose = static_cast<double>(std::ranges::count_if(output.elements(), is_loose));
    total += 1 - (loose / std::max(static_cast<double>(output.elements().size()), 1.0));
  }
  return total / static_cast<double>(outputs.size());
}

void report_schedules(const Executable& executable, const Listener& listener) {
  constexpr std::string_view tag = "braze.schedule = \"";
  const std::string loops = executable.dump(Stage::loops);
  std::set<std::string> words;
  for (auto at = loops.find(tag); at != std::string::npos; at = loops.find(tag, at)) {
    at += tag.size();
    words.insert(loops.substr(at, loops.find('"', at) - at));
  }
  for (const std::string& word : words) listener(Note::reached, word + " schedule");
  if (executable.kernel_count() > 1) listener(Note::reached, "several kernels");
  const std::string fused = executable.dump(Stage::fused);
  if (fused.find(":2 = braze.kernel") != std::string::npos)
    listener(Note::reached, "several results");
  if (fused.find(" into %") != std::string::npos)
    listener(Note::reached, "a stage in a destination");
}

// Runs tasks in reverse order, so that one that depends on an earlier one fails every time.
void backwards(int count, const std::function<void(int)>& task) {
  while (count > 0) task(--count);
}

void attempt_with_threads(const Trial& trial, const Trial::Run& fused, const Listener& listener) {
  listener(Note::phase, "fused, in tasks");
  bool threaded = false;
  const ParallelFor watched = [&](int count, const std::function<void(int)>& task) {
    threaded = threaded || count > 1;
    backwards(count, task);
  };
  // Five threads may get other tiles, and the order of an instruction's operands picks its NaN.
  const Trial::Run in_tasks = trial.run({.threads = 5, .parallel_for = watched}, End::low);
  const bool is_same_plan =
      in_tasks.executable.dump(Stage::fused) == fused.executable.dump(Stage::fused);
  trial.compare(fused, in_tasks,
                is_same_plan ? Trial::Agree::in_every_bit : Trial::Agree::but_for_which_nan);
  if (threaded) {
    listener(Note::phase, "fused, on two threads");
    listener(Note::reached, "threads");
    trial.compare(fused, trial.run({.threads = 2}, End::high), Trial::Agree::in_every_bit);
  }
}

// Against the low guard a buffer is aligned, and against the high one it seldom is.
void attempt_as_other_gpus(const Trial& trial, const Trial::Run& fused, Device device,
                           const Listener& listener) {
  listener(Note::phase, "fused, aligned");
  trial.compare(fused, trial.run({.device = device}, End::low), Trial::Agree::in_every_bit);

  listener(Note::phase, "fused, with bulk copies");
  const Trial::Run bulk = trial.run({.device = device, .bulk_copies = true}, End::low);
  report_schedules(bulk.executable, listener);
  trial.compare(fused, bulk, Trial::Agree::in_every_bit);
}

void attempt_one_way(const Recipe& recipe, Trial& trial, Device device, const Listener& listener) {
  Random random(recipe[0].seed + 3);
  if (random.one_in(3)) return attempt_with_symbols(recipe, trial, device, listener);
  listener(Note::phase, "fused");
  trial.run({.device = device,
             .threads = random.pick({1, 5}),
             .parallel_for = backwards,
             .bulk_copies = device != Device::cpu && random.one_in(2)},
            random.pick({End::low, End::high}));
}

void record(Outcome& outcome, std::string& phase, Note note, const std::string& text) {
  switch (note) {
  case Note::script: outcome.script += "    " + text + "\n"; break;
  case Note::reached: outcome.reached.insert(text); break;
  case Note::result: outcome.results.push_back(parse_recipe(text)[0]); break;
  case Note::phase: phase = text; break;
  case Note::certainty: outcome.certainty = std::stod(text); break;
  case Note::failure: outcome.failure = text; break;
  }
}

void attempt_and_report(const Recipe& recipe, Manner manner, const Listener& listener) {
  try {
    attempt(recipe, manner, listener);
  } catch (const std::exception& error) {
    listener(Note::failure, error.what());
  }
}

[[noreturn]] void be_child(const Recipe& recipe, Manner manner, int pipe_end) {
  const Listener listener = [&](Note note, std::string_view text) {
    dprintf(pipe_end, "%c%.*s%c", static_cast<char>(note), static_cast<int>(text.size()),
            text.data(), '\0');
  };
  attempt_and_report(recipe, manner, listener);
  _exit(0);
}

void attempt_in_child(const Recipe& recipe, Manner manner, std::chrono::seconds patience,
                      const Listener& listener) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    alarm(patience.count());
    be_child(recipe, manner, ends[1]);
  }
  close(ends[1]);
  std::stringstream notes;
  std::array<char, 4096> chunk{};
  for (ssize_t size = 0; (size = read(ends[0], chunk.data(), chunk.size())) > 0;) {
    notes.write(chunk.data(), size);
  }
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);

  for (std::string line; std::getline(notes, line, '\0');)
    listener(static_cast<Note>(line[0]), line.substr(1));
  if (status != 0)
    listener(Note::failure, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exited");
}

}  // namespace

void attempt(const Recipe& recipe, Manner manner, const Listener& listener) {
  listener(Note::phase, "building");
  Trial trial;
  Builder::build(recipe, trial, listener);
  listener(Note::certainty, std::to_string(certainty(trial.expected())));

  if (const char* cpu = std::getenv("BRAZE_TEST_EXPORT")) {
    listener(Note::phase, "exported");
    trial.run_exported(cpu);
    return;
  }
  const Device device = manner.device;
  if (manner.one_way) return attempt_one_way(recipe, trial, device, listener);
  listener(Note::phase, "fused");
  const Trial::Run fused = trial.run({.device = device, .threads = 1}, End::high);
  report_schedules(fused.executable, listener);

  if (device == Device::cpu) {
    attempt_with_threads(trial, fused, listener);
  } else {
    attempt_as_other_gpus(trial, fused, device, listener);
  }

  listener(Note::phase, "unfused");
  const End end = recipe[0].seed % 2 == 0 ? End::low : End::high;
  trial.compare(fused, trial.run({.device = device, .fuse = false, .threads = 1}, end),
                Trial::Agree::but_for_sums);

  attempt_at_other_sizes(recipe, trial, fused, device, listener);
}

Outcome attempt_safely(const Recipe& recipe, Manner manner, std::chrono::seconds patience) {
  Outcome outcome;
  std::string phase;
  const Listener listener = [&](Note note, std::string_view text) {
    record(outcome, phase, note, std::string(text));
  };
  if (manner.in_process || manner.device.kind == Device::Kind::cuda) {
    attempt_and_report(recipe, manner, listener);
  } else {
    attempt_in_child(recipe, manner, patience, listener);
  }
  if (!outcome.failure.empty()) {
    outcome.kind = phase + ": " + outcome.failure.substr(0, outcome.failure.find(':'));
    outcome.failure = phase + ": " + outcome.failure;
  }
  return outcome;
}

}  // namespace braze::test
