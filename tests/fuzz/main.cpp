// weft-fuzz: compares the compiler with the interpreter on random programs, schedules and sizes.
#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "codegen/llvm/targets.h"
#include "codegen/toolchain/toolchain.h"
#include "dsl/device_code.h"
#include "runtime/io/files.h"
#include "schedule/print.h"
#include "tests/fuzz/child.h"
#include "tests/fuzz/compare.h"
#include "tests/fuzz/random_schedule.h"
#include "tests/fuzz/random_trial.h"
#include "tests/fuzz/shrink.h"
#include "tests/fuzz/text.h"

namespace weft::fuzz {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t max_listed_pairs = 12;

constexpr const char* usage =
    R"(usage: weft-fuzz [--sparse | --recurrences | --loops | --queries | --windows | --integers |
                  --lanes] [--automatic] [--gpu] [OPTION VALUE]...
  --sparse            give every trial sparse tensors, not one in four
  --recurrences       give every trial a recurrence, not one in four
  --loops             give every trial a recurrence that `until` ends
  --queries           give every trial contractions for the logical planner, not one in sixteen
  --windows           give every trial a convolution or a pooling, not one in sixteen
  --integers          give every trial narrow products or a table, not one in thirty-two
  --lanes             give every trial sparse rows or planes, not one in thirty-two
  --automatic         leave most of every schedule to the automatic scheduler
  --gpu               compile for a GPU, and run on the simulator
  --device TARGET     the same, but run on this machine's GPU, such as cuda:sm_90
  --seed N            the seed of the first trial; the next has N + 1 (default 1)
  --cases N           stop once this many cases have computed the same values
  --kernels N         stop once this many distinct kernels have had such a case
  --seconds N         stop after this long (default 60, if there is no other limit)
  --jobs N            trials to run at once (default 1)
  --failures N        stop after this many failures (default 1)
  --shrink-seconds N  the time to spend making each failure small (default 60)
  --out DIR           also write each failure to DIR/seed-N.weft
  --show N            only print the trial of one seed, and run it
  --replay FILE       only run a trial that was printed before
)";

struct Settings {
  std::map<std::string, int64_t> numbers = {
      {"--seed", 1}, {"--cases", 0},    {"--kernels", 0},         {"--seconds", 0},
      {"--jobs", 1}, {"--failures", 1}, {"--shrink-seconds", 60}, {"--show", -1}};
  std::map<std::string, std::string> texts = {{"--out", ""}, {"--replay", ""}, {"--device", ""}};
  Focus focus;
};

Settings parse_settings(std::vector<std::string> words) {
  Settings settings{.focus = {.sparse = std::erase(words, "--sparse") > 0,
                              .recurrences = std::erase(words, "--recurrences") > 0,
                              .loops = std::erase(words, "--loops") > 0,
                              .automatic = std::erase(words, "--automatic") > 0,
                              .gpu = std::erase(words, "--gpu") > 0,
                              .queries = std::erase(words, "--queries") > 0,
                              .windows = std::erase(words, "--windows") > 0,
                              .integers = std::erase(words, "--integers") > 0,
                              .lanes = std::erase(words, "--lanes") > 0}};
  for (size_t position = 0; position < words.size(); position += 2) {
    const std::string& option = words[position];
    const std::string value = position + 1 < words.size() ? words[position + 1] : "";
    const bool is_number =
        value.size() < 19 && value.find_first_not_of("0123456789") == std::string::npos;
    if (!value.empty() && settings.texts.contains(option)) {
      settings.texts[option] = value;
    } else if (!value.empty() && is_number && settings.numbers.contains(option)) {
      settings.numbers[option] = std::stoll(value);
    } else {
      throw std::invalid_argument(usage);
    }
  }
  if (settings.numbers["--cases"] + settings.numbers["--kernels"] + settings.numbers["--seconds"] ==
      0) {
    settings.numbers["--seconds"] = 60;
  }
  settings.focus.device = settings.texts["--device"];
  if (!settings.focus.device.empty() && !settings.focus.device.starts_with("cuda")) {
    throw std::invalid_argument(usage);
  }
  settings.focus.gpu |= !settings.focus.device.empty();
  return settings;
}

/// A .weft file that says in comments what went wrong.
std::string describe(const Outcome& outcome) {
  std::string text = outcome.symptom.empty() ? "" : "# FAILED: " + outcome.symptom + "\n";
  std::istringstream details(outcome.details);
  for (std::string line; std::getline(details, line);) {
    text += "# | " + line + "\n";
  }
  return text + outcome.trial;
}

std::function<Outcome(const Announce&)> run_seed(uint64_t seed, const Settings& settings) {
  return [seed, &settings](const Announce& announce) {
    return compare(random_trial(seed, settings.focus, announce));
  };
}

Outcome shrunk(const Outcome& failure, std::chrono::seconds patience) {
  const Clock::time_point deadline = Clock::now() + patience;
  Outcome smallest = failure;
  if (!failure.trial.empty()) {
    shrink(parse_trial(failure.trial), [&](const Trial& trial) {
      const Outcome outcome = Clock::now() < deadline ? compare_in_child(trial) : Outcome();
      if (outcome.symptom == failure.symptom) {
        smallest = outcome;
      }
      return outcome.symptom == failure.symptom;
    });
  }
  return smallest;
}

class Campaign {
 public:
  explicit Campaign(Settings settings) : settings_(std::move(settings)) {}

  /// Whether anything was compared, and all of it agreed.
  bool run() {
    std::map<uint64_t, Child> running;
    uint64_t next_seed = number("--seed");
    while (!running.empty() || !is_done()) {
      while (!is_done() && (running.empty() || std::ssize(running) < number("--jobs"))) {
        const uint64_t seed = next_seed++;
        running.try_emplace(seed, run_seed(seed, settings_));
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      for (auto child = running.begin(); child != running.end();) {
        if (child->second.has_ended()) {
          record(child->first, child->second.finish());
          child = running.erase(child);
        } else {
          ++child;
        }
      }
    }
    summarize(next_seed);
    return failures_ == 0 && computed_ > 0;
  }

 private:
  int64_t number(const std::string& option) const { return settings_.numbers.at(option); }

  bool is_done() const {
    const std::chrono::seconds seconds(number("--seconds"));
    return (number("--cases") > 0 && computed_ >= number("--cases")) ||
           (number("--kernels") > 0 && std::ssize(kernels_) >= number("--kernels")) ||
           (seconds.count() > 0 && Clock::now() - start_ >= seconds) ||
           (failures_ > 0 && failures_ >= number("--failures"));
  }

  void record(uint64_t seed, const Outcome& outcome) {
    if (!outcome.symptom.empty()) {
      ++failures_;
      report(seed, shrunk(outcome, std::chrono::seconds(number("--shrink-seconds"))));
      return;
    }
    rejected_ += outcome.is_rejected ? 1 : 0;
    refused_ += outcome.refused;
    computed_ += outcome.computed;
    if (outcome.computed == 0) {
      return;
    }
    const Trial trial = parse_trial(outcome.trial);
    const size_t kernel = std::hash<std::string>()(schedule::to_string(trial.kernel, {}));
    kernels_.insert(kernel);
    if (trial.automatic) {
      completed_.insert(kernel);
    }
    if (outcome.is_regrouped) {
      regrouped_.insert(kernel);
    }
    if (trial.target.starts_with("cuda:") && codegen::has_nvrtc()) {
      compiled_by_nvrtc_.insert(kernel);
    }
    const std::set<std::string> directives = directives_in(trial.schedule);
    for (const std::string& first : directives) {
      met_[first].insert(directives.begin(), directives.end());
    }
  }

  void report(uint64_t seed, const Outcome& failure) const {
    const std::string text = fmt::format("# seed {}\n{}", seed, describe(failure));
    fmt::print("{}\n", text);
    std::fflush(stdout);
    if (const std::filesystem::path folder = settings_.texts.at("--out"); !folder.empty()) {
      std::filesystem::create_directories(folder);
      io::write_files({{folder / fmt::format("seed-{}.weft", seed), text}});
    }
  }

  void summarize(uint64_t next_seed) {
    std::vector<std::string> unused;
    std::vector<std::string> missing;
    int covered = 0;
    const std::set<std::string> known = known_directives(settings_.focus.gpu);
    for (auto first = known.begin(); first != known.end(); ++first) {
      if (!met_.contains(*first)) {
        unused.push_back(*first);
        continue;
      }
      for (auto second = std::next(first); second != known.end(); ++second) {
        if (met_[*first].contains(*second)) {
          ++covered;
        } else if (met_.contains(*second)) {
          missing.push_back(*first + "+" + *second);
        }
      }
    }
    fmt::print("Seeds {} to {}: {} failed, and {} made no valid program.\n", number("--seed"),
               next_seed - 1, failures_, rejected_);
    fmt::print(
        "{} cases of {} distinct kernels computed the same values, and both sides refused {} "
        "more.\n",
        computed_, kernels_.size(), refused_);
    fmt::print("The automatic scheduler completed the schedules of {} of those kernels.\n",
               completed_.size());
    if (settings_.focus.gpu) {
      fmt::print("NVRTC {}.\n", codegen::has_nvrtc()
                                    ? fmt::format("compiled {} of them", compiled_by_nvrtc_.size())
                                    : "is missing, so none was compiled for a real GPU");
    }
    fmt::print("{} kernels had a reduction flattened, expanded or factored.\n", regrouped_.size());
    fmt::print("{} of {} pairs of directives met in a schedule.\n", covered,
               known.size() * (known.size() - 1) / 2);
    if (!unused.empty()) {
      fmt::print("Never accepted: {}\n", join(unused));
    }
    if (!missing.empty() && missing.size() <= max_listed_pairs) {
      fmt::print("Never together: {}\n", join(missing));
    }
  }

  Settings settings_;
  Clock::time_point start_ = Clock::now();
  int64_t failures_ = 0;
  int64_t rejected_ = 0;
  std::set<size_t> kernels_;  // By the hash of their text.
  std::set<size_t> completed_;
  std::set<size_t> regrouped_;
  std::set<size_t> compiled_by_nvrtc_;
  int64_t computed_ = 0;
  int64_t refused_ = 0;
  std::map<std::string, std::set<std::string>> met_;  // For each directive, those seen with it.
};

Trial read_trial(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  Trial trial = parse_trial(text.str());
  if (trial.cases.empty()) {
    throw std::invalid_argument(path + " has no line such as `# case 1234 N=5`");
  }
  return trial;
}

bool show(const Outcome& outcome) {
  fmt::print("{}# {}\n", describe(outcome),
             outcome.is_rejected ? "The program or its schedule is not valid."
                                 : fmt::format("{} cases agreed, and both sides refused {}.",
                                               outcome.computed, outcome.refused));
  return outcome.symptom.empty();
}

bool run(const Settings& settings) {
  if (const std::string& path = settings.texts.at("--replay"); !path.empty()) {
    return show(compare_in_child(read_trial(path)));
  }
  if (const int64_t seed = settings.numbers.at("--show"); seed >= 0) {
    return show(Child(run_seed(seed, settings)).finish());
  }
  if (const Focus& focus = settings.focus; focus.gpu) {
    // Once, for all the children.
    driver::sparse_library(codegen::target_named(focus.device.empty() ? "cuda-sim" : focus.device));
  }
  return Campaign(settings).run();
}

}  // namespace
}  // namespace weft::fuzz

int main(int argc, char** argv) {
  try {
    return weft::fuzz::run(weft::fuzz::parse_settings({argv + 1, argv + argc})) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
