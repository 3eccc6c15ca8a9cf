// A module that the host's compiler made, loaded into this process.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/sim/abi.h"

namespace weft::sim {

class Module;

struct Kernel {
  const Module* module = nullptr;
  const Entry* entry = nullptr;
  std::vector<std::string_view> parameter_names;
  int max_threads = 0;
  int max_shared_bytes = 0;
};

class Module {
 public:
  /// `image` starts with an ImageHeader.
  Module(const void* image, int device);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() = default;

  int device() const { return device_; }
  Registers& registers() const { return *registers_; }
  std::vector<Kernel>& kernels() { return kernels_; }

  /// Without its indentation, or empty if there is no such line.
  std::string_view line(int number) const;

  /// The variable that a line initializes, or `fallback`.
  std::string_view name_defined_at(int number, std::string_view fallback) const;

 private:
  struct Library {
    Library() = default;
    Library(const Library&) = delete;
    Library& operator=(const Library&) = delete;
    ~Library();

    const Exports& load(std::string_view bytes);

    int file = -1;  // The loader knows libraries by name, so this number must stay taken.
    void* handle = nullptr;
  };

  Kernel describe(const Entry& entry) const;

  int device_;
  Library library_;
  Registers* registers_ = nullptr;
  std::string source_;
  std::vector<std::string_view> lines_;
  std::vector<Kernel> kernels_;
};

}  // namespace weft::sim
