#include "tools/tuned.h"

#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>

#include "frontend/parse/parse.h"
#include "frontend/range/range_checks.h"
#include "ir/traverse.h"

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
  return io::user_folder("WEFT_TUNING", "XDG_DATA_HOME", ".local/share", "tuning");
}

/// Null if all of the entry's sizes are fixed.
syntax::Expr condition_for(const TunedSchedule& entry, const ir::Program& program) {
  const autosched::SizeValues fixed = known_sizes(program, {});
  std::string text;
  for (const auto& [name, range] : entry.ranges) {
    if (!fixed.contains(name)) {
      text += fmt::format("{0}{1} >= {2} and {1} <= {3}", text.empty() ? "" : " and ", name,
                          range.least, range.most);
    }
  }
  return text.empty() ? nullptr
                      : frontend::parse_expression(
                            std::make_shared<ir::SourceFile>(ir::SourceFile{entry.path, text}));
}

void report_refusal(const TunedSchedule& entry, const ir::Error& error) {
  io::warn_on_standard_error(
      fmt::format("{}: warning: this schedule is refused for these sizes, so it is skipped\n{}",
                  entry.path.string(), error.what()));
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

autosched::SizeValues known_sizes(const ir::Program& program,
                                  const std::map<std::string, int64_t>& estimates) {
  std::set<ir::Symbol> symbols;
  for (const auto& [symbol, tensor] : program.tensors) {
    for (const ir::Expr& extent : tensor.shape) {
      symbols.merge(ir::free_variables(extent));
    }
  }
  autosched::SizeValues sizes;
  for (const ir::Symbol& symbol : symbols) {
    if (program.fixed.contains(symbol) && symbol.type().is_integer()) {
      sizes[symbol.name()] = program.fixed.at(symbol)->integer;
    } else if (estimates.contains(symbol.name())) {
      sizes[symbol.name()] = estimates.at(symbol.name());
    }
  }
  return sizes;
}

std::vector<TunedSchedule> find_tuned(const Request& request, const KernelSource& source,
                                      const ir::Program& program, const driver::Options& options) {
  const auto database = open_database(request, source, options.target);
  if (!database) {
    return {};
  }
  const bool runs_elsewhere = request.command == Command::Compile && request.threads == 0;
  std::vector<TunedSchedule> entries =
      database->find(known_sizes(program, options.estimates),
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

driver::Compilation compile_tuned(const ir::Program& program, const schedule::Schedule& written,
                                  const driver::Options& options,
                                  const std::vector<TunedSchedule>& tuned) {
  if (tuned.empty()) {
    return driver::compile(program, written, options);
  }
  driver::Options as_written = options;
  as_written.automatic = false;
  const ir::Program guarded = frontend::add_range_checks(program);
  std::vector<schedule::Specialization> ranges;
  for (const TunedSchedule& entry : tuned) {
    try {
      const schedule::Specialization special{condition_for(entry, program), entry.schedule};
      if (!special.condition) {
        return driver::compile(program, entry.schedule, as_written);
      }
      driver::lower_only(program, guarded, {.specializations = {special}}, as_written);
      ranges.push_back(special);
    } catch (const ir::Error& error) {
      report_refusal(entry, error);
    }
  }
  driver::Compilation model = driver::lower_only(program, guarded, written, options);
  std::vector<schedule::Specialization>& all = model.schedule.specializations;
  all.insert(all.begin(), ranges.begin(), ranges.end());
  driver::Compilation result = driver::compile(program, model.schedule, as_written);
  result.schedule_seconds = model.schedule_seconds;
  return result;
}

}  // namespace weft::tools
