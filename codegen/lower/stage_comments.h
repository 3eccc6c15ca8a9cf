// The comments that say which stage the statements after them belong to.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ir/loop.h"
#include "schedule/stage.h"

namespace weft::codegen {

/// Its name, or a description of a stage that the compiler made up.
std::string label_of(const schedule::Stage& stage);

ir::Stmt starting_comment(const schedule::Stage& stage);

/// For the rest of an iteration, after the stages that are placed in it.
ir::Stmt resuming_comment(const schedule::Stage& stage);

/// The label in the text of either comment.
std::optional<std::string> label_in(std::string_view comment);
std::optional<std::string> label_in(const ir::Stmt& stmt);

}  // namespace weft::codegen
