#include "autosched/gpu/draft.h"

namespace weft::autosched::gpu {

Draft::Draft(const Model& model) : model(model) {
  for (const auto& [symbol, tensor] : model.pipeline.program.tensors) {
    taken_.insert(symbol.name());
  }
}

Loops& Draft::loops_of(const schedule::Stage& stage) {
  Loops*& loops = by_name_[stage.name];
  loops = loops != nullptr ? loops : &chains_.emplace_back(stage);
  return *loops;
}

std::string Draft::fresh_stage(std::string wanted) {
  const std::string stem = wanted;
  for (int number = 2; !taken_.insert(wanted).second; ++number) {
    wanted = stem + std::to_string(number);
  }
  return wanted;
}

Loops& Draft::copy_of(const ir::Symbol& tensor, const std::string& name,
                      const ir::Location& location) {
  schedule::Stage copy{.name = name, .location = location};
  for (int d = 0; d < model.pipeline.program.tensor(tensor).rank; ++d) {
    copy.loops.push_back({ir::Symbol(loop_of_copy(d), ir::Scalar::Index)});
  }
  return loops_of(copy);
}

bool Draft::append_to(schedule::Schedule& schedule) {
  for (Loops& chain : chains_) {
    chain.append_to(schedule);
  }
  return !chains_.empty();
}

std::string loop_of_copy(size_t dimension) {
  return "i" + std::to_string(dimension);
}

}  // namespace weft::autosched::gpu
