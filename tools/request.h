// What the user asked for on the command line.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "dsl/ops/library.h"

namespace weft::tools {

enum class Command : uint8_t { Check, Run, Compile, Schedule, Explain, Bench, Statistics };

/// `NAME=VALUE`
struct Assignment {
  std::string name;
  std::string value;
};

/// Gives the kernels and schedules of the file that a request names.
using SourceReader = frontend::SourceUnit (*)(const std::string& file);

struct Request {
  Command command = Command::Check;
  std::string file;
  SourceReader read_source = ops::parse_file;
  std::vector<Assignment> values;
  std::string weights;  // A safetensors file, or empty.

  std::string kernel;  // Empty if the file is to have just one.
  std::string schedule_file;
  std::string target = "host";
  std::vector<Assignment> estimates;
  std::string tuning;  // The database's folder, `off`, or empty for the default.
  int threads = 0;     // 0 leaves the choice to OpenMP.
  bool no_auto = false;
  bool trace = false;

  std::vector<Assignment> outputs;
  bool reference = false;
  bool generic = false;
  std::string destination;  // The folder of `compile`, or the file of `schedule` or `statistics`.
  std::vector<std::string> emit = {"header", "object"};
  bool json = false;
  bool profile = false;
  std::optional<double> tune_seconds;
  std::string html;
};

/// A mistake in the command itself, and not in the files that it names.
class UsageError : public std::runtime_error {
 public:
  explicit UsageError(const std::string& message, const std::string& remedy = {})
      : std::runtime_error(remedy.empty() ? message : message + "\nhelp: " + remedy) {}
};

/// Gives nothing if it has itself answered `--help` or `--version`.
std::optional<Request> parse_request(int argc, const char* const* argv);

}  // namespace weft::tools
