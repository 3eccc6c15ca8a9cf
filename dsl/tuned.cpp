#include "dsl/tuned.h"

#include <fmt/core.h>

#include <memory>
#include <set>

#include "frontend/parse/parse.h"
#include "frontend/range/range_checks.h"
#include "ir/traverse.h"
#include "schedule/print.h"

namespace weft::driver {
namespace {

using autosched::TunedSchedule;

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

std::optional<std::filesystem::path> user_tuning_folder() {
  return io::user_folder("WEFT_TUNING", "XDG_DATA_HOME", ".local/share", "tuning");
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

std::string text_for_key(const std::vector<TunedSchedule>& tuned) {
  std::string text;
  for (const TunedSchedule& entry : tuned) {
    text += fmt::format("tuned {}\n{}", entry.path.filename().string(),
                        schedule::to_string(entry.schedule, ""));
  }
  return text;
}

Compilation compile_tuned(const ir::Program& program, const schedule::Schedule& written,
                          const Options& options, const std::vector<TunedSchedule>& tuned) {
  if (tuned.empty()) {
    return compile(program, written, options);
  }
  Options as_written = options;
  as_written.automatic = false;
  const ir::Program guarded = frontend::add_range_checks(program);
  std::vector<schedule::Specialization> ranges;
  for (const TunedSchedule& entry : tuned) {
    try {
      const schedule::Specialization special{condition_for(entry, program), entry.schedule};
      if (!special.condition) {
        return compile(program, entry.schedule, as_written);
      }
      lower_only(program, guarded, {.specializations = {special}}, as_written);
      ranges.push_back(special);
    } catch (const ir::Error& error) {
      report_refusal(entry, error);
    }
  }
  Compilation model = lower_only(program, guarded, written, options);
  std::vector<schedule::Specialization>& all = model.schedule.specializations;
  all.insert(all.begin(), ranges.begin(), ranges.end());
  Compilation result = compile(program, model.schedule, as_written);
  result.schedule_seconds = model.schedule_seconds;
  return result;
}

}  // namespace weft::driver
