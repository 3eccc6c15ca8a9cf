// A folder of its own for each test, in which to run the `weft` command as a user does.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace weft::tools {

struct Result {
  int status = 0;  // Negative after a signal.
  std::string output;
  std::string errors;
};

class Workspace : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// `arguments` goes through the shell.
  Result weft(const std::string& arguments) const;
  /// Runs a script in which `weft` is the command.
  Result shell(const std::string& script) const;
  /// The standard output of a command that is expected to succeed.
  std::string succeed(const std::string& arguments) const;

  void write(const std::string& name, const std::string& contents) const;
  void copy_in(const std::filesystem::path& file, const std::string& name) const {
    std::filesystem::copy_file(file, folder_ / name);
  }
  std::string read(const std::string& name) const;
  bool exists(const std::string& name) const { return std::filesystem::exists(folder_ / name); }

  /// Their paths from the workspace.
  std::vector<std::string> files_in(const std::string& folder) const;

  /// Writes an array of `f64`, which the command converts to the declared type.
  void write_array(const std::string& name, const std::vector<int64_t>& shape,
                   const std::vector<double>& values) const;
  std::vector<double> read_array(const std::string& name) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace weft::tools
