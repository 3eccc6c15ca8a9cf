// Building and running AArch64 programs on another machine.
#pragma once

#include <filesystem>
#include <string>

namespace weft::codegen::test {

inline constexpr const char* no_emulator =
    "needs aarch64-linux-gnu-g++ and qemu-aarch64 (g++-aarch64-linux-gnu and qemu-user)";

bool has_emulator();

/// A fresh folder, removed with this object.
class Workspace {
 public:
  Workspace();
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  void write(const std::string& name, const std::string& bytes) const;
  std::string read(const std::string& name) const;
  /// Runs a shell command in the folder, and throws if it fails. `$WEFT` is the source tree.
  void run(const std::string& command) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace weft::codegen::test
