#include "tools/request.h"

#include <CLI/CLI.hpp>

#include <algorithm>

namespace weft::tools {
namespace {

constexpr int max_threads = 1024;
constexpr double max_tune_seconds = 7 * 24 * 3600;

/// The options that need more work before they go in the request.
struct RawOptions {
  std::vector<std::string> values;
  std::vector<std::string> outputs;
  std::vector<std::string> estimates;
};

std::vector<Assignment> split_assignments(const std::vector<std::string>& words) {
  std::vector<Assignment> assignments;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == word.size()) {
      throw UsageError("`" + word + "` is not of the form NAME=VALUE");
    }
    const std::string name = word.substr(0, equals);
    if (std::ranges::find(assignments, name, &Assignment::name) != assignments.end()) {
      throw UsageError("`" + name + "` is given twice");
    }
    assignments.push_back({name, word.substr(equals + 1)});
  }
  return assignments;
}

CLI::App& add_command(CLI::App& app, Command command, const char* name, const char* description,
                      Request& request, RawOptions& raw) {
  CLI::App& sub = *app.add_subcommand(name, description);
  sub.callback([&request, command] { request.command = command; });
  sub.add_option("FILE", request.file, "A .weft source file")->required();
  sub.add_option("VALUES", raw.values, "A size, a scalar, or a tensor's .npy, .mtx or .tns file")
      ->type_name("NAME=VALUE");
  sub.add_option("--weights", request.weights,
                 "Take other inputs from this safetensors file, by name")
      ->type_name("FILE");
  sub.add_option("--kernel", request.kernel, "The kernel, if FILE has several")->type_name("NAME");
  sub.add_option("--schedule", request.schedule_file, "Take the schedule from this file")
      ->type_name("FILE");
  sub.add_flag("--no-auto", request.no_auto, "Leave unscheduled stages as plain loops");
  sub.add_option(
         "--target", request.target,
         "host (default), x86-64-v2, x86-64-v3, x86-64-v4, aarch64, cuda[:sm_NN...] or cuda-sim; "
         "`compile` takes a list")
      ->type_name("TARGET");
  sub.add_option("--threads", request.threads, "The number of threads to run with")
      ->check(CLI::Range(1, max_threads));
  sub.add_option("--estimate", raw.estimates,
                 "A likely size, or a sparse input's entries or statistics; it never binds")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  sub.add_option("--tuning", request.tuning, "The folder of tuned schedules, or `off`")
      ->type_name("DIR");
  sub.add_flag("--trace", request.trace, "Print the loops after each pass, on standard error");
  return sub;
}

void add_commands(CLI::App& app, Request& request, RawOptions& raw) {
  const auto add = [&](Command command, const char* name, const char* description) -> CLI::App& {
    return add_command(app, command, name, description, request, raw);
  };
  const char* generic = "Run the code for any size, not code specialised to these sizes";

  add(Command::Check, "check", "Check the kernels of a file, and their schedules");

  CLI::App& run = add(Command::Run, "run", "Run a kernel on tensor files");
  run.add_option("--out", raw.outputs, "Write an output to a .npy, .mtx or .tns file")
      ->type_name("NAME=FILE")
      ->allow_extra_args(false);
  run.add_flag("--reference", request.reference, "Run the reference interpreter");
  run.add_flag("--generic", request.generic, generic);

  CLI::App& compile = add(Command::Compile, "compile", "Compile a kernel ahead of time");
  compile.add_option("-o", request.destination, "The folder to write to")
      ->type_name("DIR")
      ->required();
  compile
      .add_option("--emit", request.emit,
                  "Of header,object (default),asm,llvm,cuda,loops,weft,depfile")
      ->type_name("KINDS")
      ->delimiter(',')
      ->allow_extra_args(false);

  CLI::App& schedule = add(Command::Schedule, "schedule", "Print a kernel's complete schedule");
  schedule.add_option("-o", request.destination, "Write it to this file")->type_name("FILE");
  schedule.add_option("--tune", request.tune_seconds, "Measure other schedules for this long")
      ->type_name("SECONDS");

  CLI::App& explain = add(Command::Explain, "explain", "Show the schedule, loops and allocations");
  explain.add_option("--html", request.html, "Write the report as one web page")->type_name("FILE");
  explain.add_flag("--profile", request.profile, "Run the kernel, and add its times to the page");

  CLI::App& bench = add(Command::Bench, "bench", "Time a kernel");
  bench.add_flag("--json", request.json, "Print the times as one JSON object");
  bench.add_flag("--profile", request.profile, "Also find the time of each stage");
  bench.add_flag("--generic", request.generic, generic);

  CLI::App& statistics =
      *app.add_subcommand("statistics", "Measure a sparse tensor, for --estimate");
  statistics.callback([&request] { request.command = Command::Statistics; });
  statistics.add_option("FILE", request.file, "A .mtx, .tns or .npy file")->required();
  statistics.add_option("-o", request.destination, "Write them to this file")->type_name("FILE");
}

void refuse_conflicts(const Request& request) {
  if (request.tune_seconds &&
      !(*request.tune_seconds > 0 && *request.tune_seconds <= max_tune_seconds)) {
    throw UsageError("--tune takes a number of seconds above 0, and at most a week's");
  }
  if (request.no_auto && (request.tune_seconds || !request.tuning.empty())) {
    throw UsageError("--no-auto leaves nothing to tune", "remove one of the options");
  }
  if (request.profile && request.target.starts_with("cuda")) {
    throw UsageError("--profile is for CPU targets",
                     "on a GPU, run `weft bench` under NVIDIA's Nsight Systems");
  }
  if (request.command == Command::Explain && request.profile && request.html.empty()) {
    throw UsageError("`explain` shows times only with --html",
                     "`weft bench --profile` prints them");
  }
}

}  // namespace

std::optional<Request> parse_request(int argc, const char* const* argv) {
  Request request;
  RawOptions raw;
  CLI::App app("Weft compiles tensor programs to vectorized, threaded machine code.", "weft");
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.require_subcommand(0, 1);
  add_commands(app, request, raw);
  const char* commands =
      "the commands are check, run, compile, schedule, explain, bench and statistics";
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answer) {
    app.exit(answer);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    throw UsageError(error.what(),
                     chosen.empty() ? commands : "see `weft " + chosen[0]->get_name() + " --help`");
  }
  if (app.get_subcommands().empty()) {
    throw UsageError("no command is given", commands);
  }

  refuse_conflicts(request);
  request.values = split_assignments(raw.values);
  request.outputs = split_assignments(raw.outputs);
  request.estimates = split_assignments(raw.estimates);
  return request;
}

}  // namespace weft::tools
