#include "schedule/stage.h"

#include <algorithm>
#include <set>
#include <utility>

#include <iterator>
#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/traverse.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// Whether two iterations of an update that differ in `index` are sure to write different
/// elements: some subscript moves with it alone.
bool separates_writes(const Stage& update, const Binder& binder) {
  const auto uses_another = [&](const Expr& expr) {
    return std::ranges::any_of(update.indices, [&](const Binder& other) {
      return other.index != binder.index && uses(expr, other.index);
    });
  };
  if (uses_another(binder.begin) || uses_another(binder.end)) {
    return false;
  }
  return std::ranges::any_of(update.subscripts, [&](const Expr& subscript) {
    const auto parts = Polynomial(subscript).linear_in(binder.index);
    return parts && parts->coefficient.as_constant().value_or(0) != 0 && !uses_another(subscript);
  });
}

}  // namespace

void for_each_expr(Stage& stage, const std::function<void(Expr&)>& visit) {
  const auto present = [&](Expr& expr) {
    if (expr) {
      visit(expr);
    }
  };
  const auto ranges = [&](std::vector<Binder>& binders) {
    for (Binder& binder : binders) {
      present(binder.begin);
      present(binder.end);
    }
  };
  ranges(stage.indices);
  std::ranges::for_each(stage.subscripts, present);
  present(stage.value);
  present(stage.where);
  present(stage.keeps);
  if (stage.skip) {
    present(stage.skip->needed);
  }
  if (stage.reduction) {
    ranges(stage.reduction->binders);
    present(stage.reduction->body);
    present(stage.reduction->where);
    for (Let& sum : stage.reduction->rescaled) {
      visit(sum.value);
    }
  }
}

void for_each_expr(const Stage& stage, const std::function<void(const Expr&)>& visit) {
  for_each_expr(const_cast<Stage&>(stage), [&](Expr& expr) { visit(expr); });
}

std::vector<Binder> all_indices(const Stage& stage) {
  std::vector<Binder> binders = stage.indices;
  if (stage.reduction) {
    binders.insert(binders.end(), stage.reduction->binders.begin(), stage.reduction->binders.end());
  }
  return binders;
}

std::vector<Symbol> origins_of(const Stage& stage, const Symbol& variable) {
  const auto of_both = [&](const Symbol& first, const Symbol& second) {
    std::vector<Symbol> origins = origins_of(stage, first);
    std::ranges::copy(origins_of(stage, second), std::back_inserter(origins));
    return origins;
  };
  for (const Relation& relation : stage.relations) {
    if (const auto* split = std::get_if<Split>(&relation)) {
      if (split->outer == variable || split->inner == variable) {
        return origins_of(stage, split->parent);
      }
    } else if (const auto* fuse = std::get_if<Fuse>(&relation)) {
      if (fuse->fused == variable) {
        return of_both(fuse->outer, fuse->inner);
      }
    } else if (const auto* skew = std::get_if<Skew>(&relation)) {
      if (skew->skewed == variable) {
        return of_both(skew->along, skew->parent);
      }
    } else if (std::get<Reverse>(relation).reversed == variable) {
      return origins_of(stage, std::get<Reverse>(relation).parent);
    }
  }
  return {variable};
}

std::string describe(const Stage& stage) {
  if (stage.kind == StageKind::Block) {
    return "the `for` block over `" + stage.indices.front().index.name() + "`";
  }
  if (stage.kind == StageKind::Check) {
    return "a range check";
  }
  return "`" + (stage.name.empty() ? stage.tensor.name() : stage.name) + "`";
}

Stage* find_stage(Pipeline& pipeline, const std::string& name) {
  const auto found = std::ranges::find(pipeline.stages, name, &Stage::name);
  return found != pipeline.stages.end() ? &*found : nullptr;
}

const Stage* find_definition(const Pipeline& pipeline, const Symbol& tensor) {
  const auto found = std::ranges::find_if(pipeline.stages, [&](const Stage& stage) {
    return stage.kind == StageKind::Definition && stage.tensor == tensor;
  });
  return found != pipeline.stages.end() ? &*found : nullptr;
}

std::list<Stage>::iterator position_of(Pipeline& pipeline, const Stage& stage) {
  return std::ranges::find_if(pipeline.stages,
                              [&](const Stage& other) { return &other == &stage; });
}

bool is_on_demand(const Pipeline& pipeline, const Stage& stage) {
  if (stage.kind != StageKind::Definition) {
    return false;
  }
  const Role role = pipeline.program.tensor(stage.tensor).role;
  return role == Role::Function ||
         (role == Role::Declared && std::ranges::none_of(pipeline.stages, [&](const Stage& other) {
            return other.kind == StageKind::Update && other.tensor == stage.tensor;
          }));
}

bool runs_inside(const Stage& stage, const Site& site) {
  if (site.stage == nullptr || &stage == site.stage) {
    return true;
  }
  Site place = stage.compute_site;
  while (place.stage != nullptr && place.stage != site.stage) {
    place = place.stage->compute_site;
  }
  return place.stage == site.stage && place.level >= site.level;
}

Stage& add_function(Pipeline& pipeline, std::list<Stage>::iterator before, const std::string& name,
                    const std::vector<Symbol>& indices, const Expr& value) {
  Stage stage;
  stage.tensor = Symbol(name, value.type());
  Substitution renamed;
  for (const Symbol& index : indices) {
    stage.indices.push_back({Symbol(index.name(), index.type())});
    renamed[index] = var(stage.indices.back().index);
  }
  stage.value = substitute(value, renamed);
  pipeline.program.tensors[stage.tensor] = {.symbol = stage.tensor,
                                            .rank = static_cast<int>(indices.size())};
  pipeline.domains[stage.tensor] = Box(indices.size());
  return *pipeline.stages.insert(before, std::move(stage));
}

void rename_shadowing_indices(Stage& stage) {
  std::set<std::string> taken;
  Substitution renamed;
  const auto rename = [&](Binder& binder) {
    std::string name = binder.index.name();
    while (!taken.insert(name).second) {
      name += '_';
    }
    if (name != binder.index.name()) {
      const Symbol old = std::exchange(binder.index, Symbol(name, binder.index.type()));
      renamed[old] = var(binder.index);
    }
  };
  std::ranges::for_each(stage.indices, rename);
  if (stage.reduction) {
    std::ranges::for_each(stage.reduction->binders, rename);
  }
  for_each_expr(stage, [&](Expr& expr) { expr = substitute(expr, renamed); });
}

void reset_loops(Stage& stage) {
  stage.loops.clear();
  stage.written_order.clear();
  for (const Binder& binder : all_indices(stage)) {
    const bool reduces = stage.kind == StageKind::Update ? !separates_writes(stage, binder)
                                                         : static_cast<bool>(binder.begin);
    stage.loops.push_back({binder.index, reduces, LoopKind::Serial, stage.location});
    if (reduces) {
      stage.written_order.push_back(binder.index);
    }
  }
}

}  // namespace weft::schedule
