#include "autosched/dense/variants.h"

#include <algorithm>
#include <cmath>

#include "autosched/nest/plan_writer.h"
#include "schedule/supports.h"

namespace weft::autosched {
namespace {

using ir::Op;
using schedule::Stage;

/// Each variant compiles every stage again, so their product is bounded.
constexpr size_t most_compiled_stages = 64;
constexpr size_t most_variants = 4;

constexpr int64_t few_rows = 16;
constexpr int64_t short_row = 32;
constexpr int64_t long_row = 2048;

double work_of(const Decision& decision) {
  return decision.plan.cycles * (decision.group != nullptr ? decision.group->tasks : 1);
}

class Proposer {
 public:
  Proposer(const Model& model, const Assumptions& usual) : model_(model), usual_(usual) {}

  std::vector<Variant> by_batch(const std::string& size) {
    const bool is_one = model_.sizes.likely(size) == 1;
    add(size, is_one ? Op::Greater : Op::Equal, 1, is_one ? 2 * few_rows : 1);
    return std::move(variants_);
  }

  std::vector<Variant> run(const Decisions& decisions) {
    const Decision& costliest = *std::ranges::max_element(decisions, {}, work_of);
    const Stage& host = costliest.group != nullptr ? costliest.group->host() : costliest.stage();
    if (costliest.nest.is_contraction()) {
      for_rows_of_product(costliest);
      for_length(costliest, false);
      return std::move(variants_);
    }
    const auto reduction = std::ranges::find_if(decisions, [&](const Decision& other) {
      const bool is_near =
          &other == &costliest || (other.group != nullptr && other.group == costliest.group);
      return is_near && other.plan.vector && other.nest.axes[*other.plan.vector].reduces;
    });
    for_large_output(host, decisions);
    if (reduction != decisions.end()) {
      for_length(*reduction, true);
    }
    for_one_row(host);
    return std::move(variants_);
  }

 private:
  syntax::Expr size(const std::string& name) const {
    return name_of(name, model_.request.program.location);
  }

  Assumptions& add(const std::string& name, Op comparison, int64_t bound, int64_t typical) {
    variants_.push_back({operation(comparison, size(name), number(bound)), usual_});
    Assumptions& assumptions = variants_.back().assumptions;
    assumptions.likely[name] = typical;
    if (comparison == Op::Equal) {
      assumptions.certain.insert(name);
    }
    return assumptions;
  }

  /// The size that is an extent, if the extent is nothing else.
  std::string size_of(Unknowns unknowns, int64_t extent) const {
    const std::string name = model_.sizes.only_size(unknowns);
    return !name.empty() && model_.sizes.likely(name) == extent ? name : "";
  }

  /// One row reads each weight once, and a few rows do not repay a packed copy.
  void for_rows_of_product(const Decision& product) {
    const Nest& nest = product.nest;
    const Operand& largest = *std::max_element(
        nest.operands.begin() + 1, nest.operands.end(), [](const Operand& a, const Operand& b) {
          return std::pair(a.is_const, a.tensor_bytes) <= std::pair(b.is_const, b.tensor_bytes);
        });
    const Region& region = model_.estimates.region(product.stage());
    for (size_t a = region.size(); a-- > 0;) {
      const std::string name = size_of(region[a].unknowns, region[a].extent());
      if (nest.axes[a].reduces || has(largest.axes, a) || name.empty()) {
        continue;
      }
      if (region[a].extent() <= few_rows) {
        add(name, Op::Greater, few_rows, 256);
      }
      if (region[a].extent() > 1) {
        add(name, Op::Equal, 1, 1);
      }
      if (region[a].extent() == 1 || region[a].extent() > 4 * few_rows) {
        add(name, region[a].extent() == 1 ? Op::Greater : Op::LessEqual,
            region[a].extent() == 1 ? 1
            : largest.is_const      ? 4 * few_rows
                                    : few_rows,
            largest.is_const ? few_rows : few_rows / 2);
      }
      return;
    }
  }

  /// A long reduction needs blocks or threads, and a short one has no use for many lanes.
  void for_length(const Decision& decision, bool is_in_lanes) {
    const std::vector<size_t> axes = reduction_axes(decision.nest);
    const Axis& axis = decision.nest.axes[is_in_lanes ? *decision.plan.vector : axes.back()];
    const std::string name = size_of(axis.unknowns, axis.extent);
    if (name.empty()) {
      return;
    }
    if (axis.extent <= long_row) {
      add(name, Op::Greater, std::max(axis.extent * 3 / 2, is_in_lanes ? long_row : 0),
          4 * std::max(axis.extent, long_row / 2));
      // Longer rows do not mean a larger output, which has a variant of its own.
      const Region& region = model_.estimates.region(decision.stage());
      const std::string rows =
          region.empty() ? "" : size_of(region[0].unknowns, region[0].extent());
      if (is_in_lanes && !rows.empty() && rows != name) {
        variants_.back().assumptions.likely[rows] = std::max<int64_t>(region[0].extent() / 4, 1);
      }
    }
    if (is_in_lanes && axis.extent > 4 * short_row) {
      add(name, Op::LessEqual, short_row, short_row / 2);
    }
  }

  /// Threads then have to share the row.
  void for_one_row(const Stage& host) {
    const Region& region = model_.estimates.region(host);
    const std::string name = region.empty() ? "" : size_of(region[0].unknowns, region[0].extent());
    const std::string width =
        region.size() != 2 ? "" : size_of(region[1].unknowns, region[1].extent());
    if (!name.empty() && !width.empty() && width != name && region[0].extent() > 1) {
      add(name, Op::Equal, 1, 1).likely[width] = std::max<int64_t>(region[1].extent(), 1 << 18);
      std::rotate(variants_.begin(), variants_.end() - 1, variants_.end());
    }
  }

  /// An output that is too large for the caches goes around them, if its rows are whole lines.
  void for_large_output(const Stage& host, const Decisions& decisions) {
    const auto decision =
        std::ranges::find(decisions, &host, [](const Decision& one) { return &one.stage(); });
    const double threshold = model_.machine.capacity(L3);
    if (decision == decisions.end() || !can_stream(model_, decision->nest, decision->plan) ||
        model_.estimates.bytes(host.tensor) >= threshold) {
      return;
    }
    const Region& region = model_.estimates.region(host);
    const int bytes = host.tensor.type().bytes();
    double least = threshold / bytes;
    syntax::Expr product;
    std::vector<std::string> names;
    for (const Range& range : region) {
      const std::string name = size_of(range.unknowns, range.extent());
      if (range.unknowns == 0) {
        least /= static_cast<double>(range.extent());
      } else if (name.empty()) {
        return;
      } else {
        product = product ? operation(Op::Mul, product, size(name)) : size(name);
        names.push_back(name);
      }
    }
    if (!product) {
      return;
    }
    syntax::Expr condition = operation(Op::GreaterEqual, product, number(std::llround(least)));
    if (region.size() > 1 && region.back().unknowns != 0) {
      const syntax::Expr rest = operation(Op::Mod, size(names.back()),
                                          number(model_.request.target.cache_line_bytes / bytes));
      condition = operation(Op::And, condition, operation(Op::Equal, rest, number(0)));
    }
    variants_.push_back({condition, usual_});
    const auto growth =
        static_cast<int64_t>(std::ceil(4 * threshold / model_.estimates.bytes(host.tensor)));
    variants_.back().assumptions.likely[names.front()] =
        model_.sizes.likely(names.front()) * growth;
  }

  const Model& model_;
  const Assumptions& usual_;
  std::vector<Variant> variants_;
};

}  // namespace

std::vector<Variant> variants_by_batch(const Model& model, const Assumptions& usual,
                                       const std::string& size) {
  return Proposer(model, usual).by_batch(size);
}

std::vector<Variant> propose_variants(const Model& model, const Assumptions& usual,
                                      const Decisions& decisions) {
  const auto& stages = model.pipeline.stages;
  // What others have scheduled would be the same in each variant.
  if (decisions.empty() || 2 * decisions.size() < stages.size() ||
      has_sparse_tensors(model.pipeline) ||
      std::ranges::any_of(stages, [](const Stage& stage) { return stage.recurrence != 0; })) {
    return {};
  }
  std::vector<Variant> variants = Proposer(model, usual).run(decisions);
  variants.resize(std::min({variants.size(), most_variants, most_compiled_stages / stages.size()}));
  return variants;
}

}  // namespace weft::autosched
