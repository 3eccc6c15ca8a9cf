#include "tools/tuned.h"

#include <fmt/core.h>
#include <omp.h>

#include <filesystem>

namespace weft::tools {
namespace {

using autosched::TunedSchedule;

std::optional<std::filesystem::path> database_folder(const Request& request) {
  if (request.no_auto || request.command == Command::Check || request.tuning == "off") {
    return std::nullopt;
  }
  if (!request.tuning.empty()) {
    return request.tuning;
  }
  // What a build gives must not depend on who runs it.
  if (request.command == Command::Compile) {
    return std::nullopt;
  }
  return driver::user_tuning_folder();
}

}  // namespace

std::optional<autosched::TuningDatabase> open_database(const Request& request,
                                                       const KernelSource& source,
                                                       const ir::Target& target) {
  const std::optional<std::filesystem::path> folder = database_folder(request);
  if (!folder) {
    return std::nullopt;
  }
  return autosched::TuningDatabase(*folder, source.kernel, source.schedule, target,
                                   io::warn_on_standard_error);
}

std::vector<TunedSchedule> find_tuned(const Request& request, const KernelSource& source,
                                      const ir::Program& program, const driver::Options& options) {
  const auto database = open_database(request, source, options.target);
  if (!database) {
    return {};
  }
  const bool runs_elsewhere = request.command == Command::Compile && request.threads == 0;
  std::vector<TunedSchedule> entries =
      database->find(driver::known_sizes(program, options.estimates),
                     runs_elsewhere ? std::nullopt : std::optional(omp_get_max_threads()));
  for (const TunedSchedule& entry : entries) {
    fmt::print(stderr, "{}: note: using this tuned schedule\n", entry.path.string());
  }
  if (entries.empty() && !request.tuning.empty()) {
    fmt::print(stderr,
               "{}: note: no tuned schedule fits `{}` with these sizes, threads and target\n",
               request.tuning, program.name);
  }
  return entries;
}

}  // namespace weft::tools
