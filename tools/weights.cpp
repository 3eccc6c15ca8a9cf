#include "tools/weights.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "runtime/io/safetensors.h"

namespace weft::tools {
namespace {

std::string as_name(std::string key) {
  std::ranges::replace_if(key, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return key;
}

}  // namespace

TensorFiles read_weights(const ir::Program& program, const std::string& path,
                         const std::set<ir::Symbol>& given) {
  const io::Safetensors weights(path);
  std::map<std::string, std::vector<std::string>> keys;
  for (const std::string& key : weights.names()) {
    keys[as_name(key)].push_back(key);
  }
  TensorFiles files;
  bool has_any = false;
  for (const ir::Symbol& parameter : program.parameters) {
    const ir::Tensor& tensor = program.tensor(parameter);
    const auto found = keys.find(parameter.name());
    has_any |= found != keys.end();
    if (found == keys.end() || tensor.role == ir::Role::Output || given.contains(parameter)) {
      continue;
    }
    if (found->second.size() > 1) {
      throw ir::Error(
          tensor.location,
          fmt::format("{} has both `{}` and `{}`", path, found->second[0], found->second[1]),
          fmt::format("give `{}` a file of its own", parameter.name()));
    }
    files[parameter] = with_rank_of(tensor, {path, weights.read(found->second.front())});
  }
  if (!has_any) {
    throw ir::Error(program.location,
                    fmt::format("{} has none of the inputs of `{}`", path, program.name),
                    "an input `fc_weight` takes the tensor `fc_weight` or `fc.weight`");
  }
  return files;
}

}  // namespace weft::tools
