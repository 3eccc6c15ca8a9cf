// Checks and times each case beside its peers, and prints a table.
//
//     compare --list    prints the cases, for time_pytorch.py
//     compare [FILE]    takes PyTorch's times from FILE, which that script wrote
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <set>
#include <span>
#include <string>

#include "bench/gpu/cases.h"

namespace suite {
namespace {

constexpr int rounds = 9;
constexpr double round_seconds = 0.02;
constexpr int checked_elements = 2000;
constexpr double tolerance = 1e-4;

/// By `case/peer`: seconds, or why there are none. The key `*` has a reason for all of them.
using Recorded = std::map<std::string, std::string>;

Recorded read_recorded(const char* path) {
  Recorded recorded{{"*", "it did not finish"}};
  std::ifstream file(path);
  for (std::string key, value; std::getline(std::getline(file, key, '\t'), value);) {
    recorded[key] = value;
  }
  return recorded;
}

/// No element may be left unwritten, and a sample must be near its expected values.
bool gives_right_result(const Trial& trial, const Call& call) {
  std::vector<float> result(trial.result_count);
  poison(trial.result.get(), result.size() * sizeof(float));
  call();
  download(result.data(), trial.result.get(), result.size() * sizeof(float));
  double error = 0;
  double scale = 0;
  for (int64_t sample = 0; sample < checked_elements; ++sample) {
    const int64_t at = trial.result_count - 1 - (sample * 1000003 % trial.result_count);
    const double expected = trial.expected(at);
    error = std::max(error, std::abs(result[at] - expected));
    scale = std::max(scale, std::abs(expected));
  }
  return std::ranges::all_of(result, [](float x) { return std::isfinite(x); }) &&
         error <= tolerance * scale;
}

struct Contender {
  const Peer* peer = nullptr;
  Call call;
  std::vector<double> seconds;  // In order, once all are taken.
  std::string absence;

  double median() const { return seconds[seconds.size() / 2]; }
  double spread() const {
    return (seconds[seconds.size() * 3 / 4] - seconds[seconds.size() / 4]) / 2 / median();
  }
};

Contender enter(const Peer& peer, const Case& about, const Trial& trial, const Recorded& recorded) {
  Contender contender{&peer};
  if (!peer.prepare) {
    const auto found = recorded.find(about.name + "/" + peer.name);
    const std::string& value = found == recorded.end() ? recorded.at("*") : found->second;
    if (const double seconds = std::strtod(value.c_str(), nullptr); seconds > 0) {
      contender.seconds = {seconds};
    }
    contender.absence = value;
    return contender;
  }
  try {
    const Call call = peer.prepare();
    if (!peer.gives_result || gives_right_result(trial, call)) {
      contender.call = call;
    }
    contender.absence = "its result is wrong";
  } catch (const Missing& missing) {
    contender.absence = missing.what();
  }
  return contender;
}

/// Every round times them all, so a change of the clock's speed falls on all alike.
void time_in_rounds(std::vector<Contender>& contenders) {
  for (int round = 0; round < (is_simulated() ? 1 : rounds); ++round) {
    for (Contender& contender : contenders) {
      if (contender.call) {
        const int calls = is_simulated() ? 1 : calls_in(round_seconds, contender.call);
        contender.seconds.push_back(seconds_per_call(contender.call, calls));
      }
    }
  }
  for (Contender& contender : contenders) {
    std::ranges::sort(contender.seconds);
  }
}

void print_time(const Contender& contender) {
  std::printf(" %.1f µs", contender.median() * 1e6);
  if (contender.seconds.size() > 1) {
    std::printf(" ±%.0f%%", contender.spread() * 100);
  }
  std::printf(" |");
}

void print_row(const Case& about, const Contender& ours, const Contender& other) {
  std::printf("| %s |", about.title().c_str());
  print_time(ours);
  std::printf(" %s |", other.peer->name.c_str());
  const bool has_time = !other.seconds.empty();
  const double ratio = has_time ? other.median() / ours.median() : 0;
  if (has_time) {
    print_time(other);
    std::printf(" %.2f |", ratio);
  } else {
    std::printf(" missing | |");
  }
  if (const double target = other.peer->target; target > 0) {
    const char* verdict = ratio >= target ? "met" : "MISSED";
    std::printf(" %.2f, %s", target, has_time && !is_simulated() ? verdict : "not judged");
  }
  std::printf(" |\n");
}

/// Whether Weft's result is right.
bool compare(const Case& about, const Recorded& recorded, std::set<std::string>& absences) {
  const Trial trial = about.make(about.sizes);
  if (!gives_right_result(trial, trial.weft)) {
    std::printf("| %s | WRONG RESULT | | | | |\n", about.title().c_str());
    return false;
  }
  std::vector<Contender> contenders{{.call = trial.weft}};
  for (const Peer& peer : trial.peers) {
    contenders.push_back(enter(peer, about, trial, recorded));
  }
  time_in_rounds(contenders);
  for (const Contender& other : std::span(contenders).subspan(1)) {
    print_row(about, contenders.front(), other);
    if (other.seconds.empty()) {
      absences.insert(other.peer->name + " is missing: " + other.absence);
    }
  }
  return true;
}

bool compare_all(const Recorded& recorded) {
  std::printf(
      "Device: %s. A ratio is the peer's time over Weft's, and the targets are for an H100.\n\n",
      device_name());
  std::printf("| Case | Weft | Peer | Its time | Ratio | Target |\n|---|---|---|---|---|---|\n");
  bool are_right = true;
  std::set<std::string> absences;
  for (const Case& about : all_cases()) {
    try {
      are_right = compare(about, recorded, absences) && are_right;
    } catch (const std::exception& error) {
      std::printf("| %s | FAILED | | | | |\n", about.title().c_str());
      absences.insert(about.name + " failed: " + error.what());
      are_right = false;
    }
    std::fflush(stdout);
  }
  for (const std::string& absence : absences) {
    std::printf("\n- %s", absence.c_str());
  }
  std::printf("\n");
  return are_right;
}

}  // namespace
}  // namespace suite

int main(int argc, char** argv) {
  try {
    const std::string argument = argc > 1 ? argv[1] : "";
    if (argument != "--list") {
      return suite::compare_all(suite::read_recorded(argument.c_str())) ? 0 : 1;
    }
    for (const suite::Case& about : suite::all_cases()) {
      std::puts(about.title().c_str());
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
