#include "codegen/toolchain/nvrtc.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include <optional>
#include "ir/diagnostic.h"

namespace weft::codegen {
namespace {

using Handle = struct OpaqueProgram*;

/// One of a program's results: a function for its size, and one for its bytes.
struct Product {
  int (*size)(Handle, size_t*) = nullptr;
  int (*bytes)(Handle, char*) = nullptr;
};

/// The functions of nvrtc.h that Weft uses. Each gives 0 for success.
struct Nvrtc {
  std::string failure;  // Why it was not loaded.
  int (*count_architectures)(int*) = nullptr;
  int (*list_architectures)(int*) = nullptr;
  int (*create)(Handle*, const char* source, const char* name, int headers, const char* const*,
                const char* const*) = nullptr;
  int (*compile)(Handle, int count, const char* const* options) = nullptr;
  int (*destroy)(Handle*) = nullptr;
  Product log;
  Product cubin;
  Product ptx;
};

std::vector<std::string> candidate_paths() {
  if (const char* chosen = std::getenv("WEFT_NVRTC")) {
    return std::string_view(chosen) == "off" || *chosen == 0 ? std::vector<std::string>()
                                                             : std::vector<std::string>{chosen};
  }
  std::vector<std::string> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* root = std::getenv(variable); root != nullptr && *root != 0) {
      folders.push_back(std::string(root) + "/lib64/");
    }
  }
  folders.insert(folders.end(), {"", "/usr/local/cuda/lib64/"});
  std::vector<std::string> paths;
  for (const std::string& folder : folders) {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"}) {
      paths.push_back(folder + name);
    }
  }
  return paths;
}

Nvrtc load() {
  Nvrtc nvrtc{"WEFT_NVRTC is off"};
  void* library = nullptr;
  for (const std::string& path : candidate_paths()) {
    library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    nvrtc.failure = library == nullptr ? dlerror() : "";
    if (library != nullptr) {
      break;
    }
  }
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = library == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr && nvrtc.failure.empty()) {
      nvrtc.failure = fmt::format("the library has no function {}", name);
    }
  };
  find(nvrtc.count_architectures, "nvrtcGetNumSupportedArchs");
  find(nvrtc.list_architectures, "nvrtcGetSupportedArchs");
  find(nvrtc.create, "nvrtcCreateProgram");
  find(nvrtc.compile, "nvrtcCompileProgram");
  find(nvrtc.destroy, "nvrtcDestroyProgram");
  find(nvrtc.log.size, "nvrtcGetProgramLogSize");
  find(nvrtc.log.bytes, "nvrtcGetProgramLog");
  find(nvrtc.cubin.size, "nvrtcGetCUBINSize");
  find(nvrtc.cubin.bytes, "nvrtcGetCUBIN");
  find(nvrtc.ptx.size, "nvrtcGetPTXSize");
  find(nvrtc.ptx.bytes, "nvrtcGetPTX");
  return nvrtc;
}

const Nvrtc& nvrtc() {
  static const Nvrtc loaded = load();
  return loaded;
}

void check(int status) {
  if (status != 0) {
    ir::internal_error(fmt::format("NVRTC failed with status {}", status));
  }
}

class Program {
 public:
  explicit Program(const std::string& source) {
    check(nvrtc().create(&handle_, source.c_str(), "kernels.cu", 0, nullptr, nullptr));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { nvrtc().destroy(&handle_); }

  void compile(int architecture) {
    const std::string machine = fmt::format("--gpu-architecture=sm_{}", architecture);
    // The printer says where to fuse a multiplication and an addition.
    const std::array options{machine.c_str(), "--std=c++17", "--fmad=false", "--ptxas-options=-v"};
    if (nvrtc().compile(handle_, options.size(), options.data()) != 0) {
      ir::internal_error(fmt::format("NVRTC refused the kernels:\n{}", get(nvrtc().log).c_str()));
    }
  }

  std::string get(const Product& product) const {
    size_t size = 0;
    check(product.size(handle_, &size));
    std::string bytes(size, 0);
    check(product.bytes(handle_, bytes.data()));
    return bytes;
  }

 private:
  Handle handle_ = nullptr;
};

void check_architectures(const std::vector<int>& wanted) {
  int count = 0;
  check(nvrtc().count_architectures(&count));
  std::vector<int> known(count);
  check(nvrtc().list_architectures(known.data()));
  std::erase_if(known, [](int architecture) { return architecture < 80; });
  for (const int architecture : wanted) {
    if (std::ranges::find(known, architecture) == known.end()) {
      std::string remedy = "it knows";
      for (const int other : known) {
        remedy += fmt::format(" sm_{}", other);
      }
      throw ir::Error({}, fmt::format("this NVRTC cannot compile for sm_{}", architecture), remedy);
    }
  }
}

/// The number just before `label`, or 0.
int number_before(std::string_view text, std::string_view label) {
  int number = 0;
  if (const size_t end = text.find(label); end != std::string_view::npos) {
    std::from_chars(&text[text.find_last_not_of("0123456789", end - 1) + 1], &text[end], number);
  }
  return number;
}

std::vector<KernelResources> resources_in(std::string_view log) {
  constexpr std::string_view heading = "Compiling entry function '";
  std::vector<KernelResources> kernels;
  for (size_t at = log.find(heading); at != std::string_view::npos; at = log.find(heading)) {
    log.remove_prefix(at + heading.size());
    const std::string_view section = log.substr(0, log.find(heading));
    kernels.push_back({std::string(section.substr(0, section.find('\''))),
                       number_before(section, " registers"),
                       number_before(section, " bytes stack frame"),
                       number_before(section, " bytes spill stores")});
  }
  return kernels;
}

/// Left to itself, the assembler spills a little to fit one more block on a multiprocessor. This
/// tells it, for each kernel that spills, that one block is enough.
std::string with_room_for_spills(std::string source, const std::vector<KernelResources>& kernels) {
  for (const KernelResources& kernel : kernels) {
    const size_t end = source.find(fmt::format(")\n{}(", kernel.name));
    if (kernel.spilled_bytes > 0 && end != std::string::npos &&
        !std::string_view(source).substr(0, end).ends_with(", 1")) {
      source.insert(end, ", 1");
    }
  }
  return source;
}

}  // namespace

bool has_nvrtc() {
  return nvrtc().failure.empty();
}

std::vector<Binary> compile_with_nvrtc(const std::string& source,
                                       const std::vector<int>& architectures) {
  if (!has_nvrtc()) {
    throw ir::Error(
        {}, fmt::format("code for a GPU needs NVRTC, which was not loaded: {}", nvrtc().failure),
        "install the CUDA Toolkit, or set WEFT_NVRTC to the path of libnvrtc.so; "
        "`--target cuda-sim` needs neither");
  }
  check_architectures(architectures);
  std::vector<Binary> binaries;
  Binary portable{Binary::Kind::Ptx, architectures.front()};
  for (const int architecture : architectures) {
    std::optional<Program> program(source);
    program->compile(architecture);
    const std::string roomier =
        with_room_for_spills(source, resources_in(program->get(nvrtc().log)));
    if (roomier != source) {
      program.emplace(roomier).compile(architecture);
    }
    binaries.push_back({Binary::Kind::Cubin, architecture, program->get(nvrtc().cubin),
                        resources_in(program->get(nvrtc().log))});
    if (architecture == portable.architecture) {
      portable.bytes = program->get(nvrtc().ptx);
    }
  }
  binaries.push_back(std::move(portable));
  return binaries;
}

}  // namespace weft::codegen
