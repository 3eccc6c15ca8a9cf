#include "tests/sim/simulated.h"

#include "codegen/toolchain/toolchain.h"

namespace weft::test {

std::string report_of(gpu::Result result) {
  const char* text = "";
  if (result != gpu::Result::Success) {
    driver.error_text(result, &text);
  }
  return text;
}

std::string expand_kernels(std::string text, std::vector<std::string>& names) {
  const std::string word = "KERNEL ";
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at)) {
    const size_t name = at + word.size();
    names.push_back(text.substr(name, text.find('(', name) - name));
    text.replace(at, word.size(), "extern \"C\" __global__ void __launch_bounds__(256) ");
  }
  return text;
}

Simulated::Simulated(const std::string& kernels) {
  gpu::Context context = nullptr;
  EXPECT_EQ(report_of(driver.retain_primary_context(&context, 0)), "");
  EXPECT_EQ(report_of(driver.push_context(context)), "");
  std::vector<std::string> names;
  const std::string text = expand_kernels(kernels, names);
  const auto binaries = codegen::compile_device_code(text, names, {.gpu = ir::Gpu{true}});
  EXPECT_EQ(report_of(driver.load_module(&module_, binaries.at(0).bytes.data())), "");
}

Simulated::~Simulated() {
  for (const gpu::Address address : allocations_) {
    EXPECT_EQ(report_of(driver.free(address)), "");
  }
  EXPECT_EQ(report_of(driver.unload_module(module_)), "");
  EXPECT_EQ(report_of(driver.pop_context(nullptr)), "");
  sim::set_order({});
}

gpu::Address Simulated::allocate(size_t bytes) {
  EXPECT_EQ(report_of(driver.allocate(&allocations_.emplace_back(), bytes)), "");
  return allocations_.back();
}

gpu::Address Simulated::copy_in(const void* data, size_t bytes) {
  const gpu::Address address = allocate(bytes);
  EXPECT_EQ(report_of(driver.copy_to_device(address, data, bytes, nullptr)), "");
  return address;
}

gpu::Function Simulated::function(const char* name) const {
  gpu::Function found = nullptr;
  EXPECT_EQ(report_of(driver.find_function(&found, module_, name)), "");
  return found;
}

std::string Simulated::start(const char* name, Grid grid, void** arguments) const {
  return report_of(grid.is_cooperative
                       ? driver.launch_cooperatively(function(name), grid.blocks, 1, 1,
                                                     grid.threads, 1, 1, grid.shared_bytes, nullptr,
                                                     arguments)
                       : driver.launch(function(name), grid.blocks, 1, 1, grid.threads, 1, 1,
                                       grid.shared_bytes, nullptr, arguments, nullptr));
}

}  // namespace weft::test
