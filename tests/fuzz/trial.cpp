#include "tests/fuzz/trial.h"

#include <fmt/core.h>

#include <sstream>
#include <stdexcept>

#include "ir/print_syntax.h"
#include "schedule/print.h"
#include "tests/fuzz/text.h"

namespace weft::fuzz {
namespace {

Case parse_case(std::istream& words) {
  Case parsed;
  words >> parsed.data;
  for (std::string word; words >> word;) {
    const size_t equals = word.find('=');
    parsed.sizes[word.substr(0, equals)] = std::stoll(word.substr(equals + 1));
  }
  return parsed;
}

void parse_comment(const std::string& comment, Trial& trial) {
  std::istringstream words(comment);
  std::string key;
  words >> key;
  if (key == "target") {
    words >> trial.target;
  } else if (key == "on-device") {
    trial.is_on_device = true;
  } else if (key == "no-auto") {
    trial.automatic = false;
  } else if (key == "fixed") {
    for (std::string name; words >> name;) {
      trial.fixed.insert(name);
    }
  } else if (std::string decision; key == "choose" && words >> decision) {
    words >> trial.choices[decision];
  } else if (key == "case") {
    trial.cases.push_back(parse_case(words));
  }
}

}  // namespace

std::string to_string(const Trial& trial) {
  std::string text =
      fmt::format("# target {}\n{}{}", trial.target, trial.is_on_device ? "# on-device\n" : "",
                  trial.automatic ? "" : "# no-auto\n");
  if (!trial.fixed.empty()) {
    text += "# fixed " + join({trial.fixed.begin(), trial.fixed.end()}, " ") + "\n";
  }
  for (const auto& [decision, rank] : trial.choices) {
    text += fmt::format("# choose {} {}\n", decision, rank);
  }
  for (const Case& one : trial.cases) {
    text += fmt::format("# case {}", one.data);
    for (const auto& [name, value] : one.sizes) {
      text += fmt::format(" {}={}", name, value);
    }
    text += "\n";
  }
  return text + syntax::to_string(trial.kernel) + "\n" +
         schedule::to_string(trial.schedule, trial.kernel.name.text);
}

Trial parse_trial(const std::string& text) {
  const frontend::SourceUnit unit = parse_text(text);
  if (unit.outermost_kernels().size() != 1) {
    throw std::runtime_error("a trial has exactly one kernel, and those that it calls");
  }
  Trial trial{.kernel = *unit.outermost_kernels().front()};
  if (const schedule::Schedule* written = unit.find_schedule(trial.kernel.name.text)) {
    trial.schedule = *written;
  }
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#')) {
      parse_comment(line.substr(1), trial);
    }
  }
  return trial;
}

}  // namespace weft::fuzz
