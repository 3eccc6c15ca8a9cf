// Which elements of a temporary are ever used, going by the conditions around its reads.
#pragma once

#include <functional>
#include <map>

#include "schedule/stage.h"

namespace weft::schedule {

/// A condition that holds wherever the stage's result depends on `access`, one of its reads.
ir::Expr condition_of_use(const Stage& stage, const ir::Expr& access);

/// `condition` with `true` for each part that `translate` gives nothing for, so it holds at least
/// as often.
ir::Expr weakened(const ir::Expr& condition,
                  const std::function<ir::Expr(const ir::Expr&)>& translate);

/// Finds conditions that hold for each used element. Takes index form, with sites resolved.
class Needs {
 public:
  explicit Needs(const Pipeline& pipeline);

  /// Over the stage's indices, and tensors that can be computed before it.
  ir::Expr of(const Stage& stage);

  /// The stages from `stage` on that have to run before it, if it is to read `condition`.
  std::vector<const Stage*> overtakers(const Stage& stage, const ir::Expr& condition) const;

 private:
  ir::Expr from_reader(const Stage& stage, const Stage& reader, const ir::Expr& access);
  bool can_read_first(const Stage& stage, const ir::Symbol& tensor) const;

  const Pipeline& pipeline_;
  std::map<ir::Symbol, std::vector<std::pair<const Stage*, ir::Expr>>> reads_;
  std::map<const Stage*, ir::Expr> found_;
};

}  // namespace weft::schedule
