#include "dsl/ops/library.h"

#include <map>

#include "dsl/ops/image_form.h"

namespace weft::ops {

std::string text_of(const std::string& name) {
  const std::map<std::string, Kernel (*)()> plain{
      {"linear", linear},   {"layer_norm", layer_norm},     {"rms_norm", rms_norm},
      {"softmax", softmax}, {"batch_norm", batch_norm},     {"relu", relu},
      {"relu6", relu6},     {"leaky_relu", leaky_relu},     {"gelu", gelu},
      {"silu", silu},       {"hard_sigmoid", hard_sigmoid}, {"hard_swish", hard_swish}};
  if (const auto found = plain.find(name); found != plain.end()) {
    return found->second().text();
  }
  const std::map<std::string, Kernel (*)(int, Layout)> on_images{
      {"conv", conv},         {"conv_transpose", conv_transpose},   {"max_pool", max_pool},
      {"avg_pool", avg_pool}, {"global_avg_pool", global_avg_pool}, {"group_norm", group_norm}};
  for (const auto& [operation, make] : on_images) {
    for (int dimensions = 1; dimensions <= 3 && name.starts_with(operation); ++dimensions) {
      for (const Layout layout : {Layout::ChannelsLast, Layout::ChannelsFirst}) {
        if (ImageForm(dimensions, layout).name_of(operation) == name) {
          return make(dimensions, layout).text();
        }
      }
    }
  }
  return {};
}

frontend::SourceUnit parse_file(const std::string& path) {
  return frontend::parse_file(path, text_of);
}

}  // namespace weft::ops
