#include "autosched/tune/database.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <sstream>
#include <utility>

#include "frontend/parse/parse.h"
#include "schedule/print.h"

namespace weft::autosched {
namespace {

/// The body is a comment `# name: value` for each field, and then a schedule. So an entry is itself
/// a schedule file.
constexpr io::RecordFormat tuning_format{
    .kind = "tuning", .version = 1, .extension = ".weft", .is_text = true};

constexpr size_t max_name_in_path = 64;

/// A named target is the same machine wherever the build runs.
std::string machine_of(const ir::Target& target) {
  if (target.name != "host") {
    return target.name;
  }
  return fmt::format("{} with {}-byte vectors, {} KiB of L1 and {} KiB of L2", target.cpu,
                     target.vector_bytes, target.l1_bytes >> 10, target.l2_bytes >> 10);
}

/// Up to the next power of two, from just above the one before.
SizeRange range_around(int64_t size) {
  if (size <= 1 || size > int64_t{1} << 62) {
    return {size, size};
  }
  const auto most = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size)));
  return {most / 2 + 1, most};
}

/// Such as ` M from 513 to 1024, N from 1 to 1`.
std::string ranges_around(const SizeValues& sizes) {
  std::string text;
  for (const auto& [name, size] : sizes) {
    const SizeRange range = range_around(size);
    text +=
        fmt::format("{} {} from {} to {}", text.empty() ? "" : ",", name, range.least, range.most);
  }
  return text;
}

std::optional<std::map<std::string, SizeRange>> parse_ranges(const std::string& text) {
  std::map<std::string, SizeRange> ranges;
  std::istringstream list(text);
  for (std::string item; std::getline(list, item, ',');) {
    std::string name;
    std::string word;
    SizeRange range;
    if (!(std::istringstream(item) >> name >> word >> range.least >> word >> range.most)) {
      return std::nullopt;
    }
    ranges[name] = range;
  }
  return ranges;
}

std::map<std::string, std::string> fields_of(const std::string& body) {
  std::map<std::string, std::string> fields;
  std::istringstream lines(body);
  for (std::string line; std::getline(lines, line) && line.starts_with("# ");) {
    if (const size_t colon = line.find(':'); colon != std::string::npos) {
      fields[line.substr(2, colon - 2)] = line.substr(std::min(colon + 2, line.size()));
    }
  }
  return fields;
}

/// A chain's reason is the comment on the line above it.
void restore_reasons(schedule::Schedule& schedule, const std::vector<std::string>& lines) {
  for (schedule::Chain& chain : schedule.chains) {
    const std::string& above = lines.at(chain.stage.location.line - 1);
    const size_t start = above.find_first_not_of(' ');
    if (start != std::string::npos && above.compare(start, 2, "# ") == 0) {
      chain.reason = above.substr(start + 2);
    }
  }
  for (schedule::Specialization& special : schedule.specializations) {
    restore_reasons(special.schedule, lines);
  }
}

}  // namespace

TuningDatabase::TuningDatabase(const std::filesystem::path& folder, const syntax::Kernel& kernel,
                               const schedule::Schedule& written, const ir::Target& target,
                               io::Warn warn)
    : folder_(folder, tuning_format, std::move(warn)),

      program_(io::digest(schedule::to_string(kernel, written))),
      machine_(machine_of(target)),
      prefix_(fmt::format("{}-{}-", kernel.name.text.substr(0, max_name_in_path),
                          io::digest(program_ + machine_))) {}

std::vector<TunedSchedule> TuningDatabase::find(const SizeValues& sizes,
                                                std::optional<int> threads) const {
  std::vector<TunedSchedule> entries;
  for (const std::string& name : folder_.names_starting(prefix_)) {
    std::optional<TunedSchedule> entry = read(name);
    const auto is_outside = [&](const auto& size) {
      const auto range = entry->ranges.find(size.first);
      return range != entry->ranges.end() && !range->second.holds(size.second);
    };
    if (!entry || (threads && entry->threads != *threads) ||
        std::ranges::any_of(sizes, is_outside)) {
      continue;
    }
    const auto rival = std::ranges::find(entries, entry->ranges, &TunedSchedule::ranges);
    if (rival == entries.end()) {
      entries.push_back(std::move(*entry));
    } else if (rival->threads < entry->threads) {
      *rival = std::move(*entry);
    }
  }
  return entries;
}

std::optional<std::filesystem::path> TuningDatabase::store(const SizeValues& sizes, int threads,
                                                           const std::string& schedule_text,
                                                           const std::string& measured) const {
  const std::string place =
      fmt::format("# threads: {}\n# sizes:{}\n", threads, ranges_around(sizes));
  const std::string name = prefix_ + io::digest(place);
  const std::string body = fmt::format("# program: {}\n# machine: {}\n{}# measured: {}\n{}",
                                       program_, machine_, place, measured, schedule_text);
  return folder_.write(name, body) ? std::optional(folder_.path_of(name)) : std::nullopt;
}

std::optional<TunedSchedule> TuningDatabase::read(const std::string& name) const {
  const std::optional<std::string> body = folder_.read(name);
  if (!body) {
    return std::nullopt;
  }
  const auto damaged = [&](const std::string& cause) {
    folder_.report_damage(name, cause);
    return std::nullopt;
  };
  std::map<std::string, std::string> fields = fields_of(*body);
  if (fields["program"] != program_ || fields["machine"] != machine_) {
    return damaged("it is not for the program and the machine that its name says");
  }
  TunedSchedule entry{folder_.path_of(name)};
  std::istringstream(fields["threads"]) >> entry.threads;
  const auto ranges = fields.contains("sizes") ? parse_ranges(fields["sizes"]) : std::nullopt;
  if (entry.threads < 1 || !ranges) {
    return damaged("its threads or its sizes cannot be read");
  }
  entry.ranges = *ranges;
  try {
    // An empty line stands for the heading, so that messages have the file's own line numbers.
    entry.schedule = parse_printed_schedule(entry.path, "\n" + *body);
  } catch (const ir::Error& error) {
    return damaged(fmt::format("its schedule cannot be read\n{}", error.what()));
  }
  return entry;
}

schedule::Schedule parse_printed_schedule(const std::string& file, const std::string& text) {
  const auto source = std::make_shared<const ir::SourceFile>(ir::SourceFile{file, text});
  frontend::SourceUnit unit = frontend::parse(source);
  if (unit.schedules.size() != 1) {
    throw ir::Error({source}, "there must be exactly one schedule");
  }
  std::vector<std::string> lines{""};  // From 1.
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  restore_reasons(unit.schedules[0].schedule, lines);
  return std::move(unit.schedules[0].schedule);
}

}  // namespace weft::autosched
