#include "dsl/device_code.h"

#include <functional>
#include <string>
#include <vector>

#include "codegen/entry/entry.h"
#include "codegen/toolchain/toolchain.h"
#include "runtime/gpu/image.h"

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

ir::Module complete_module(const Compilation& compilation, const ir::Target& target) {
  const std::optional<codegen::DeviceCode>& code = compilation.kernel.device;
  if (!code) {
    return compilation.module;
  }
  codegen::DeviceImages images{.is_simulated = target.gpu->is_simulated};
  if (!code->kernels.empty()) {
    images.kernels = compile_image(code->source, code->kernels, target);
  }
  return codegen::build_entry_points(compilation.program, compilation.kernel, images);
}

}  // namespace weft::driver
