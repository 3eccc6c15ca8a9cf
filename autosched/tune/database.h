// Tuned schedules, kept by program, machine and range of sizes. docs/tuning.md has the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/target.h"
#include "runtime/io/record_folder.h"
#include "schedule/schedule.h"

namespace weft::autosched {

using SizeValues = std::map<std::string, int64_t>;

struct SizeRange {
  int64_t least = 0;
  int64_t most = 0;

  bool operator==(const SizeRange&) const = default;
  bool holds(int64_t size) const { return least <= size && size <= most; }
};

struct TunedSchedule {
  std::filesystem::path path;
  int threads = 0;
  std::map<std::string, SizeRange> ranges;
  schedule::Schedule schedule;  // Complete.
};

/// The part of a database that is about one program on one machine.
class TuningDatabase {
 public:
  TuningDatabase(const std::filesystem::path& folder, const syntax::Kernel& kernel,
                 const schedule::Schedule& written, const ir::Target& target, io::Warn warn);

  /// The entries for `threads` whose ranges hold `sizes`, which may name only some of the sizes.
  /// Without `threads`, each range has the entry that was tuned with the most.
  std::vector<TunedSchedule> find(const SizeValues& sizes, std::optional<int> threads) const;

  /// Replaces the entry for the range around `sizes`. `measured` is a remark for people. Gives the
  /// entry's path, or warns and gives nothing.
  std::optional<std::filesystem::path> store(const SizeValues& sizes, int threads,
                                             const std::string& schedule_text,
                                             const std::string& measured) const;

 private:
  std::optional<TunedSchedule> read(const std::string& name) const;

  io::RecordFolder folder_;

  std::string program_;
  std::string machine_;
  std::string prefix_;  // Of the names of its entries.
};

/// Reads what `schedule::to_string` wrote, with its reasons. Throws an `ir::Error`.
schedule::Schedule parse_printed_schedule(const std::string& file, const std::string& text);

}  // namespace weft::autosched
