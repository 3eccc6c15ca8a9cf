// A user's project in a temporary folder, with Weft's build tree to hand.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace weft::test {

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

struct Outcome {
  bool succeeded = false;
  std::string output;  // Standard output and standard error.
};

class Project {
 public:
  Project() {
    // The space is there to catch any path that is not quoted.
    std::string pattern = std::filesystem::temp_directory_path() / "weft project XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) {
      throw std::runtime_error("cannot make " + pattern);
    }
    folder_ = pattern;
  }
  Project(const Project&) = delete;
  Project& operator=(const Project&) = delete;
  ~Project() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name) << text;
  }

  std::string read(const std::string& name) const { return read_file(folder_ / name); }

  /// Runs a shell command in the folder. `weft` is on its PATH, and $WEFT is the build tree.
  Outcome run(const std::string& command) const {
    const std::string setup = "export WEFT=" + quoted(WEFT_BUILD_DIR) + " CXX=" + quoted(WEFT_CXX) +
                              " CC=" + quoted(WEFT_CC) + " CFLAGS=" + quoted(WEFT_CXX_FLAGS) +
                              " CXXFLAGS=" + quoted(WEFT_CXX_FLAGS) +
                              "; PATH=\"$WEFT/bin:$PATH\"; cd " + quoted(folder_);
    // NOLINTNEXTLINE(bugprone-command-processor): what is tested is a shell's commands.
    const int status = std::system((setup + " && (" + command + ") > output.log 2>&1").c_str());
    return {status == 0, read("output.log")};
  }

  /// The output of a command that must succeed.
  std::string output_of(const std::string& command) const {
    const Outcome outcome = run(command);
    EXPECT_TRUE(outcome.succeeded) << command << "\n" << outcome.output;
    return outcome.output;
  }

  /// The output of a command that must fail.
  std::string failure_of(const std::string& command) const {
    const Outcome outcome = run(command);
    EXPECT_FALSE(outcome.succeeded) << command << "\n" << outcome.output;
    return outcome.output;
  }

  static std::string quoted(const std::string& word) {
    std::string result = "'";
    for (const char c : word) {
      result += c == '\'' ? "'\\''" : std::string(1, c);
    }
    return result + "'";
  }

 private:
  std::filesystem::path folder_;
};

}  // namespace weft::test
