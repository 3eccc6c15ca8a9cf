// A folder of small files that many processes share: the tuning database, and the code cache.
//
// A record is one file, `# weft KIND version N checksum CRC` and then its body. It is written
// beside its place and renamed, so readers need no lock, and a writer that dies damages nothing.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::io {

/// Receives `PATH: warning: cause`.
using Warn = std::function<void(const std::string&)>;

void warn_on_standard_error(const std::string& warning);

struct RecordFormat {
  std::string_view kind;
  int version = 1;
  std::string_view extension;
  bool is_text = false;     // It may pass through Git or an editor, which change white space.
  bool is_private = false;  // What it holds is trusted, so only its owner may write to the folder.
};

/// No function throws for what it finds on disk: it warns, and goes on without that record.
class RecordFolder {
 public:
  RecordFolder(std::filesystem::path folder, RecordFormat format, Warn warn);

  std::filesystem::path path_of(const std::string& name) const;

  /// In alphabetical order.
  std::vector<std::string> names_starting(std::string_view prefix) const;

  /// Nothing if the record is missing, damaged or of a later version.
  std::optional<std::string> read(const std::string& name) const;

  /// For a record whose checksum is right, and whose body makes no sense.
  void report_damage(const std::string& name, const std::string& cause) const;

  /// Makes the folder if need be. Whether it succeeded: a record of a later version stays.
  bool write(const std::string& name, std::string_view body) const;

  void mark_as_used(const std::string& name) const;

  /// Deletes the records that were used longest ago, and no other file, until the rest fit.
  void shrink_to(uintmax_t bytes) const;

 private:
  void warn(const std::filesystem::path& path, const std::string& cause) const;
  bool is_trusted() const;
  bool is_later(const std::filesystem::path& path) const;
  void remove_abandoned_files() const;

  std::filesystem::path folder_;
  RecordFormat format_;
  Warn warn_;
};

/// Sixteen hexadecimal digits, which are the same in every release.
std::string digest(std::string_view text);

/// The folder that `variable` names, or none if it is `off` or empty. If it is not set, `weft/leaf`
/// in the folder that `base_variable` names, or else in `base_in_home`.
std::optional<std::filesystem::path> user_folder(const char* variable, const char* base_variable,
                                                 const char* base_in_home, const char* leaf);

}  // namespace weft::io
