#include "frontend/range/quick_proof.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "frontend/check/linear_form.h"

namespace weft::frontend {
namespace {

using ir::Op;

constexpr int64_t largest_offset = int64_t{1} << 32;

std::optional<int64_t> small(std::optional<int64_t> offset) {
  return offset && -largest_offset < *offset && *offset < largest_offset ? offset : std::nullopt;
}

/// Values below `base + offset`, where `base` is made of sizes and scalars.
struct Ceiling {
  ir::Expr base;
  int64_t offset = 0;

  /// How far this is above `other`.
  std::optional<int64_t> over(const Ceiling& other) const {
    const auto difference = small(constant_difference(base, other.base));
    return difference ? std::optional(*difference + offset - other.offset) : std::nullopt;
  }
};

std::optional<Ceiling> higher(const std::optional<Ceiling>& a, const std::optional<Ceiling>& b) {
  const auto difference = a && b ? a->over(*b) : std::nullopt;
  if (!difference) {
    return std::nullopt;
  }
  return *difference >= 0 ? a : b;
}

class QuickProof {
 public:
  QuickProof(const Needs& needs, ValueRanges& ranges) : needs_(needs), ranges_(ranges) {}

  ExprSet run() {
    const std::vector<Evaluation>& evaluations = needs_.evaluations();
    std::for_each(evaluations.rbegin(), evaluations.rend(),
                  [&](const Evaluation& evaluation) { visit(evaluation); });
    return std::move(open_);
  }

 private:
  void visit(const Evaluation& evaluation) {
    bind(evaluation.binders);
    // In a recurrence, some readers are yet to be seen.
    ExprSet positive = evaluation.is_on_demand && !evaluation.is_recurrent
                           ? positive_extents_[evaluation.tensor]
                           : ExprSet();
    for (const ir::Binder& binder : evaluation.binders) {
      // A bound that reads a tensor is evaluated even if the ranges after it are empty.
      if (binder.end && (binder.begin->reads_memory || binder.end->reads_memory)) {
        break;
      }
      if (ir::as_integer(binder.begin) == 0) {
        positive.insert(binder.end);
      }
    }
    for (const ir::Expr& node : needs_.nodes(evaluation)) {
      if (node.op() == Op::Reduce) {
        bind(ir::as_reduction(node).binders);
      } else if (node.op() == Op::Access) {
        visit_access(node, positive);
      }
    }
  }

  void bind(const std::vector<ir::Binder>& binders) {
    for (const ir::Binder& binder : binders) {
      if (binder.end) {
        std::optional<Ceiling> ceiling = ceiling_of(binder.end);
        if (ceiling) {
          --ceiling->offset;
        }
        ceilings_[binder.index] = std::move(ceiling);
      }
    }
  }

  void visit_access(const ir::Expr& access, const ExprSet& positive) {
    for (const Site& site : needs_.sites(access)) {
      if (!is_plain(site, positive)) {
        open_.insert(site.condition());
      }
    }
    const Evaluation* read = needs_.on_demand(access.symbol());
    if (read == nullptr) {
      return;
    }
    for (size_t i = 0; i < read->binders.size() && !read->binders[i].end; ++i) {
      const std::optional<Ceiling> ceiling = ceiling_of(access.arg(i));
      const auto place = ceilings_.emplace(read->binders[i].index, ceiling).first;
      place->second = higher(place->second, ceiling);
    }
    std::erase_if(positive_extents_.emplace(access.symbol(), positive).first->second,
                  [&](const ir::Expr& extent) { return !positive.contains(extent); });
  }

  bool is_plain(const Site& site, const ExprSet& positive) {
    const ValueRange range = ranges_.of(site.subscript);
    if (range.least < 0) {
      return false;
    }
    if (range.greatest < ranges_.of(site.extent).least ||
        (range.greatest == 0 && positive.contains(site.extent))) {
      return true;
    }
    const std::optional<Ceiling> ceiling = ceiling_of(site.subscript);
    return ceiling && ceiling->over({site.extent}).value_or(1) <= 0;
  }

  std::optional<Ceiling> ceiling_of(const ir::Expr& expr) {
    if (ranges_.is_uniform(expr)) {
      const bool is_modest = ranges_.of(expr).magnitude() <= max_index_magnitude;
      return is_modest ? std::optional(Ceiling{expr, 1}) : std::nullopt;
    }
    if (expr.op() == Op::Var) {
      return ceilings_[expr.symbol()];
    }
    if ((expr.op() != Op::Add && expr.op() != Op::Sub) || !ranges_.cannot_wrap(expr)) {
      return std::nullopt;
    }
    const auto offset = small(ir::as_integer(expr.arg(1)));
    std::optional<Ceiling> ceiling = offset ? ceiling_of(expr.arg(0)) : std::nullopt;
    if (offset && ceiling) {
      ceiling->offset += expr.op() == Op::Add ? *offset : -*offset;
    }
    return ceiling;
  }

  const Needs& needs_;
  ValueRanges& ranges_;
  std::map<ir::Symbol, std::optional<Ceiling>> ceilings_;
  /// For a tensor that is evaluated on demand, extents that are not 0 whenever it is read.
  std::map<ir::Symbol, ExprSet> positive_extents_;
  ExprSet open_;
};

}  // namespace

ExprSet sites_left_open(const Needs& needs, ValueRanges& ranges) {
  return QuickProof(needs, ranges).run();
}

}  // namespace weft::frontend
