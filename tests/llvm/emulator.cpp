#include "tests/llvm/emulator.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace weft::codegen::test {
namespace {

bool succeeds(const std::string& command) {
  return std::system(command.c_str()) == 0;  // NOLINT(bugprone-command-processor): fixed text.
}

}  // namespace

bool has_emulator() {
  return succeeds("{ command -v aarch64-linux-gnu-g++ && command -v qemu-aarch64; } >/dev/null");
}

Workspace::Workspace() {
  std::string name = std::filesystem::temp_directory_path() / "weft-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::runtime_error("cannot make " + name);
  }
  folder_ = name;
}

Workspace::~Workspace() {
  std::filesystem::remove_all(folder_);
}

void Workspace::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(folder_ / name, std::ios::binary) << bytes;
}

std::string Workspace::read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(folder_ / name, std::ios::binary).rdbuf();
  return bytes.str();
}

void Workspace::run(const std::string& command) const {
  // Paths travel in the environment, where they need no quoting.
  setenv("WEFT", WEFT_SOURCE_DIR, 1);
  setenv("WEFT_WORKSPACE", folder_.c_str(), 1);
  if (!succeeds("cd \"$WEFT_WORKSPACE\" && " + command)) {
    throw std::runtime_error("failed: " + command);
  }
}

}  // namespace weft::codegen::test
