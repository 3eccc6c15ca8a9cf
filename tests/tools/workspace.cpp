#include "tests/tools/workspace.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "runtime/io/npy.h"

namespace weft::tools {
namespace {

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char letter : text) {
    word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return word + "'";
}

}  // namespace

void Workspace::SetUp() {
  std::string pattern = std::filesystem::temp_directory_path() / "weft-XXXXXX";
  ASSERT_NE(mkdtemp(pattern.data()), nullptr);
  folder_ = pattern;
}

void Workspace::TearDown() {
  std::filesystem::remove_all(folder_);
}

Result Workspace::weft(const std::string& arguments) const {
  return shell("exec weft " + arguments);
}

Result Workspace::shell(const std::string& script) const {
  const std::string command = fmt::format(
      "cd {} || exit; PATH={}:\"$PATH\"; exec >stdout 2>stderr; {}", shell_word(folder_),
      shell_word(std::filesystem::path(WEFT_COMMAND).parent_path()), script);
  // NOLINTNEXTLINE(bugprone-command-processor): these tests type what a user would.
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("stdout"), read("stderr")};
}

std::string Workspace::succeed(const std::string& arguments) const {
  const Result result = weft(arguments);
  EXPECT_EQ(result.status, 0) << "weft " << arguments << "\n" << result.errors;
  return result.output;
}

void Workspace::write(const std::string& name, const std::string& contents) const {
  std::ofstream(folder_ / name, std::ios::binary) << contents;
}

std::string Workspace::read(const std::string& name) const {
  std::ostringstream contents;
  contents << std::ifstream(folder_ / name, std::ios::binary).rdbuf();
  return contents.str();
}

std::vector<std::string> Workspace::files_in(const std::string& folder) const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_ / folder)) {
    names.push_back(entry.path().lexically_relative(folder_));
  }
  return names;
}

void Workspace::write_array(const std::string& name, const std::vector<int64_t>& shape,
                            const std::vector<double>& values) const {
  io::Array array(dtype_of<double>(), shape);
  ASSERT_EQ(array.size(), std::ssize(values));
  std::ranges::copy(values, array.elements<double>().begin());
  write(name, io::encode_npy(array));
}

std::vector<double> Workspace::read_array(const std::string& name) const {
  const io::Array array = io::convert(io::read_npy(folder_ / name), dtype_of<double>());
  return {array.elements<double>().begin(), array.elements<double>().end()};
}

}  // namespace weft::tools
