#include "tests/gpu/trial.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "codegen/llvm/targets.h"
#include "codegen/toolchain/toolchain.h"
#include "dsl/device_arguments.h"
#include "frontend/check/check.h"
#include "frontend/parse/parse.h"
#include "ir/interpreter/host_types.h"
#include "runtime/sim/simulator.h"
#include "schedule/print.h"
#include "tools/random_inputs.h"

namespace weft::test {
namespace {

namespace interpreter = ir::interpreter;

frontend::SourceUnit parsed(const std::string& text) {
  return frontend::parse(std::make_shared<ir::SourceFile>(ir::SourceFile{"kernel.weft", text}));
}

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

tools::Arguments values_of(const ir::Program& program, const std::string& text) {
  std::vector<tools::Assignment> assignments;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    assignments.push_back({word.substr(0, word.find('=')), word.substr(word.find('=') + 1)});
  }
  tools::Arguments arguments = tools::read_arguments(program, {.values = assignments});
  constexpr int64_t sizes[] = {37, 45, 19, 23};
  for (size_t n = 0; n < program.sizes.size(); ++n) {
    arguments.values.emplace(program.sizes[n].size, sizes[n % std::size(sizes)]);
  }
  for (const ir::Symbol& parameter : program.parameters) {
    const ir::Tensor& tensor = program.tensor(parameter);
    if (tensor.role == ir::Role::Scalar && !tensor.default_value) {
      arguments.values.emplace(
          parameter,
          interpreter::from_real(parameter.type(), parameter.type().is_float() ? 0.125 : 3));
    }
  }
  return arguments;
}

io::SparseArray random_sparse(const ir::Tensor& tensor, const interpreter::Shape& shape,
                              int64_t degree, std::mt19937& generator) {
  std::uniform_real_distribution<double> uniform;
  std::set<std::vector<int64_t>> points;
  for (int64_t entry = 0; entry < degree * shape.front(); ++entry) {
    std::vector<int64_t> point;
    for (const int64_t extent : shape) {
      point.push_back(static_cast<int64_t>(std::pow(uniform(generator), point.empty() ? 1.5 : 1) *
                                           static_cast<double>(extent)));
    }
    points.insert(point);
  }
  io::Entries entries{shape, {}, io::Array(dtype_of<double>(), {std::ssize(points)})};
  for (const std::vector<int64_t>& point : points) {
    entries.coordinates.insert(entries.coordinates.end(), point.begin(), point.end());
  }
  for (double& value : entries.values.elements<double>()) {
    value = tensor.symbol.type().is_float() ? 0.5 + uniform(generator) : 1;
  }
  return {interpreter::sparse_type_of(tensor), entries};
}

/// Nothing for a name that means no particular kind of index.
std::optional<io::Array> random_indices(const ir::Tensor& tensor, const tools::Arguments& arguments,
                                        std::mt19937& generator) {
  const std::string& name = tensor.symbol.name();
  if (name != "ids" && name != "offsets" && name != "left" && name != "right") {
    return std::nullopt;
  }
  const auto below = [&](const std::string& size, int64_t more) {
    const auto found =
        std::ranges::find(arguments.values, size, [](const auto& one) { return one.first.name(); });
    return static_cast<int32_t>(generator() % (found->second + more));
  };
  io::Array array(dtype_of<int32_t>(), interpreter::shape_of(tensor, arguments.values));
  const std::span<int32_t> values = array.elements<int32_t>();
  for (int32_t n = 0; n < array.size(); ++n) {
    const int32_t child = 2 * n + 2 < array.size() ? 2 * n + (name == "left" ? 1 : 2) : -1;
    values[n] = name == "ids" ? below("V", 0) : name == "offsets" ? below("P", 1) : child;
  }
  if (name == "offsets") {
    std::ranges::sort(values);
  }
  return array;
}

tools::Arguments random_arguments(const ir::Program& program, const Data& data) {
  tools::Arguments arguments = values_of(program, data.values);
  std::mt19937 generator;
  for (const ir::Symbol& parameter : program.parameters) {
    const ir::Tensor& tensor = program.tensor(parameter);
    if (tensor.role == ir::Role::Input && tensor.format) {
      arguments.sparse_tensors.emplace(
          parameter, random_sparse(tensor, interpreter::shape_of(tensor, arguments.values),
                                   data.degree, generator));
    } else if (std::optional<io::Array> indices = random_indices(tensor, arguments, generator)) {
      arguments.tensors[parameter] = *indices;
    } else if (tensor.role == ir::Role::Input && parameter.type() == ir::Scalar::U8) {
      // These may be subscripts, which `completed_at_random` does not make up.
      io::Array& bytes = arguments.tensors[parameter] =
          tools::allocate(tensor, interpreter::shape_of(tensor, arguments.values));
      std::ranges::generate(bytes.elements<uint8_t>(), [&] { return generator(); });
    }
  }
  return tools::completed_at_random(program, arguments);
}

}  // namespace

Trial::Trial(const std::string& source, const Data& data, Reference reference,
             const std::string& chains)
    : program_(frontend::check(*parsed(source).outermost_kernels().front())),
      written_(parsed("schedule k {\n" + chains + "\n}").schedules.front().schedule) {
  use(data, reference);
}

void Trial::use(const Data& data, Reference reference) {
  call_.emplace(program_, random_arguments(program_, data));
  check_.emplace(*call_);
  reference_ = reference;
  has_expected_results_ = false;
}

ir::Program Trial::program(Sizes sizes) const {
  return sizes == Sizes::Fixed ? call_->specialized() : call_->generic();
}

driver::Compilation Trial::compile(Sizes sizes,
                                   const autosched::Choices::Overrides& overrides) const {
  const driver::Options options{.target = codegen::target_named("cuda-sim"),
                                .overrides = overrides};
  driver::Compilation compilation = driver::compile(program(sizes), written_, options);
  EXPECT_THAT(schedule_text(compilation), testing::Not(testing::HasSubstr("refused")));
  return compilation;
}

void Trial::replay(const driver::Compilation& compilation, Sizes sizes) const {
  const driver::Options options{.target = codegen::target_named("cuda-sim"), .automatic = false};
  const std::string text = schedule_text(compilation);
  const driver::Compilation replayed =
      driver::compile(program(sizes), parsed(text).schedules.front().schedule, options);
  EXPECT_EQ(replayed.kernel.device->source, compilation.kernel.device->source);
}

void Trial::run(const driver::Executable& executable, const ir::Target& target) {
  driver::DeviceArguments device(call_->generic(), call_->packed(), target);
  executable.call(device.packed());
  device.fetch_results();
}

const driver::Executable& Trial::loaded(const driver::Compilation& compilation) {
  return loaded_
      .try_emplace(compilation.kernel.device->source, compilation,
                   codegen::target_named("cuda-sim"))
      .first->second;
}

sim::Counts Trial::simulate(const driver::Compilation& compilation) {
  if (!std::exchange(has_expected_results_, true)) {
    const ir::Target host = codegen::target_named("host");
    check_->verify([&] {
      if (reference_ == Reference::Interpreter) {
        call_->interpret();
      } else {
        run({driver::compile(program(Sizes::Fixed), {}, {.target = host, .automatic = false}),
             host},
            host);
      }
    });
  }
  sim::start_counting();
  try {
    check_->verify([&] { run(loaded(compilation), codegen::target_named("cuda-sim")); });
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what() << "\n" << schedule_text(compilation);
  }
  return sim::stop_counting();
}

std::string Trial::failure_of(const driver::Compilation& compilation) {
  try {
    run(loaded(compilation), codegen::target_named("cuda-sim"));
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

ir::Symbol Trial::parameter(const std::string& name) const {
  return *std::ranges::find(call_->generic().parameters, name, &ir::Symbol::name);
}

int64_t Trial::bytes_of(const std::string& name) const {
  return static_cast<int64_t>(call_->array(parameter(name)).bytes());
}

io::Array& Trial::array(const std::string& name) {
  return call_->array(parameter(name));
}

namespace {

void assemble(const driver::Compilation& compilation, bool may_spill, bool may_use_stack) {
  if (!codegen::has_nvrtc()) {
    GTEST_SKIP() << "NVRTC is missing, so the kernels were not compiled for a GPU";
  }
  const codegen::DeviceCode& code = *compilation.kernel.device;
  const std::vector<codegen::Binary> binaries =
      codegen::compile_device_code(code.source, code.kernels, codegen::target_named("cuda:sm_90"));
  const auto cubin =
      std::ranges::find(binaries, codegen::Binary::Kind::Cubin, &codegen::Binary::kind);
  ASSERT_NE(cubin, binaries.end());
  EXPECT_EQ(cubin->architecture, 90);
  EXPECT_EQ(cubin->kernels.size(), code.kernels.size());
  for (const codegen::KernelResources& kernel : cubin->kernels) {
    EXPECT_EQ(may_spill ? 0 : kernel.spilled_bytes, 0) << kernel.name;
    EXPECT_EQ(may_use_stack ? 0 : kernel.stack_bytes, 0) << kernel.name;
  }
}

}  // namespace

void expect_no_local_memory(const driver::Compilation& compilation) {
  assemble(compilation, false, false);
}

void expect_no_spills(const driver::Compilation& compilation) {
  assemble(compilation, false, true);
}

void expect_cubin(const driver::Compilation& compilation) {
  assemble(compilation, true, true);
}

std::string schedule_text(const driver::Compilation& compilation) {
  return to_string(compilation.schedule, "k");
}

std::string example_source(const std::string& name) {
  const char* data = std::getenv("WEFT_DATA");
  const std::filesystem::path source = WEFT_SOURCE_DIR;
  return contents_of(
      (source / (data != nullptr ? data : "../shared/data") / "../programs" / (name + ".weft"))
          .lexically_normal());
}

std::string app_source(const std::string& name) {
  return contents_of(std::filesystem::path(WEFT_APP_KERNELS) / name / (name + ".weft"));
}

}  // namespace weft::test
