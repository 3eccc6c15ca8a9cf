#include "codegen/lower/stage_comments.h"

namespace weft::codegen {
namespace {

constexpr std::string_view starting = "compute ";
constexpr std::string_view resuming = "continue ";

}  // namespace

std::string label_of(const schedule::Stage& stage) {
  if (!stage.name.empty()) {
    return stage.name;
  }
  return stage.tensor ? stage.tensor.name() : describe(stage);
}

ir::Stmt starting_comment(const schedule::Stage& stage) {
  return {ir::Comment{std::string(starting) + label_of(stage)}};
}

ir::Stmt resuming_comment(const schedule::Stage& stage) {
  return {ir::Comment{std::string(resuming) + label_of(stage)}};
}

std::optional<std::string> label_in(std::string_view comment) {
  for (const std::string_view verb : {starting, resuming}) {
    if (comment.starts_with(verb)) {
      return std::string(comment.substr(verb.size()));
    }
  }
  return std::nullopt;
}

std::optional<std::string> label_in(const ir::Stmt& stmt) {
  const auto* comment = std::get_if<ir::Comment>(&stmt.node);
  return comment != nullptr ? label_in(comment->text) : std::nullopt;
}

}  // namespace weft::codegen
