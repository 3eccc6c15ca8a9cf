#include "dsl/device_code.h"

#include <functional>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <map>
#include <mutex>
#include "codegen/entry/entry.h"
#include "codegen/toolchain/embedded_files.h"
#include "codegen/toolchain/toolchain.h"
#include "runtime/gpu/image.h"
#include "runtime/gpu/sparse/kernels.h"

namespace weft::driver {
namespace {

using runtime::gpu::BinaryKind;
using runtime::gpu::ImageEntry;
using runtime::gpu::ImageHeader;

BinaryKind kind_of(const codegen::Binary& binary) {
  if (binary.kind == codegen::Binary::Kind::Simulated) {
    return BinaryKind::Simulated;
  }
  return binary.kind == codegen::Binary::Kind::Ptx ? BinaryKind::Ptx : BinaryKind::Cubin;
}

std::string bytes_of(const auto& record) {
  return {reinterpret_cast<const char*>(&record), sizeof(record)};
}

}  // namespace

std::string compile_image(const std::string& source, const std::vector<std::string>& kernels,
                          const ir::Target& target) {
  const std::vector<codegen::Binary> binaries =
      codegen::compile_device_code(source, kernels, target);
  std::string entries;
  std::string rest;
  for (const std::string& name : kernels) {
    rest += name + '\0';
  }
  const size_t start = sizeof(ImageHeader) + binaries.size() * sizeof(ImageEntry);
  for (const codegen::Binary& binary : binaries) {
    entries += bytes_of(
        ImageEntry{kind_of(binary), binary.architecture, start + rest.size(), binary.bytes.size()});
    rest += binary.bytes;
  }
  const ImageHeader header{.digest = std::hash<std::string>()(rest),
                           .binaries = static_cast<uint32_t>(binaries.size()),
                           .kernels = static_cast<uint32_t>(kernels.size())};
  return bytes_of(header) + entries + rest;
}

std::string sparse_library(const ir::Target& target) {
  static std::mutex mutex;
  static std::map<std::pair<bool, std::vector<int>>, std::string> images;
  const std::lock_guard lock(mutex);
  std::string& image = images[{target.gpu->is_simulated, target.gpu->architectures}];
  if (image.empty()) {
    const std::string_view shared = codegen::embedded_text("runtime/gpu/sparse/kernels.h");
    std::string source(shared.substr(shared.find("namespace ")));
    for (const char* part : {"columns", "scan", "sort", "runs", "levels"}) {
      source += codegen::embedded_text(fmt::format("runtime/gpu/sparse/device/{}.cuh", part));
    }
#define WEFT_NAME(kernel) #kernel,
    image = compile_image(source, {WEFT_SPARSE_KERNELS(WEFT_NAME)}, target);
#undef WEFT_NAME
  }
  return image;
}

ir::Module complete_module(const Compilation& compilation, const ir::Target& target) {
  const std::optional<codegen::DeviceCode>& code = compilation.kernel.device;
  if (!code) {
    return compilation.module;
  }
  codegen::DeviceImages images{.is_simulated = target.gpu->is_simulated};
  if (!code->kernels.empty()) {
    images.kernels = compile_image(code->source, code->kernels, target);
  }
  if (compilation.kernel.arena) {
    images.sparse_library = sparse_library(target);
  }
  return codegen::build_entry_points(compilation.program, compilation.kernel, images);
}

}  // namespace weft::driver
