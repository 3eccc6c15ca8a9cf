#include "tests/fuzz/random_program.h"

#include <algorithm>

#include "tests/fuzz/program_writer.h"

namespace weft::fuzz {
namespace {

int64_t iterations(const Nest& nest, const Sizes& sizes) {
  int64_t count = 1;
  for (const Extent& extent : nest) {
    const int64_t scaled = extent.size.empty() ? 0 : extent.scale * sizes.at(extent.size);
    count *= std::max<int64_t>(scaled + extent.offset, 1);
  }
  return count;
}

int random_size(Random& random) {
  return random.choose<int>({
      {1, [] { return 0; }},
      {2, [] { return 1; }},
      {7, [&] { return random.between(2, 9); }},
      {7, [&] { return random.pick({4, 8, 8, 12, 16, 16, 24, 32, 64}) + random.between(-1, 1); }},
      {2, [&] { return random.between(10, max_size); }},
  });
}

}  // namespace

RandomProgram random_program(Random& random) {
  // A program whose loops all have constant extents would run the same way in every case.
  const auto has_size = [](const Nest& nest) {
    return std::ranges::any_of(nest, [](const Extent& extent) { return !extent.size.empty(); });
  };
  RandomProgram program;
  while (std::ranges::none_of(program.nests, has_size)) {
    program = ProgramWriter(random).write();
  }
  return program;
}

Sizes random_sizes(const RandomProgram& program, const Sizes& fixed, Random& random) {
  Sizes sizes = fixed;
  std::vector<std::string> open;
  for (const std::string& size : program.sizes) {
    if (sizes.emplace(size, random_size(random)).second) {
      open.push_back(size);
    }
  }
  const auto is_slow = [&](const Nest& nest) {
    return iterations(nest, sizes) > max_nest_iterations;
  };
  const auto can_shrink = [&](const std::string& size) { return sizes[size] > 1; };
  while (std::ranges::any_of(program.nests, is_slow) && std::ranges::any_of(open, can_shrink)) {
    int64_t& size = sizes[random.pick(open)];
    size = (size + 1) / 2;
  }
  for (const std::string& parameter : program.subscript_parameters) {
    sizes.emplace(parameter, random.pick({1, 1, 2, 2, 3, 0, -1}));
  }
  return sizes;
}

}  // namespace weft::fuzz
