#include "autosched/gpu/variants.h"

#include <algorithm>
#include <span>

#include "autosched/base/chain_writer.h"
#include "autosched/gpu/factoring.h"
#include "autosched/gpu/patterns.h"
#include "autosched/gpu/product_tiles.h"
#include "autosched/gpu/reductions.h"

namespace weft::autosched::gpu {
namespace {

using ir::Op;

/// Each variant compiles every stage again, so their product is bounded.
constexpr size_t most_compiled_stages = 64;

/// Rows that are held in registers need a bound, and idle threads grow with its distance.
constexpr int64_t held_lengths[] = {128, 1024, 4096, 16384};
constexpr int64_t streamed_lengths[] = {16, 256};
constexpr int64_t long_row = 1 << 16;
constexpr int64_t few_rows = 16;
constexpr int64_t thin_product = 8;
constexpr int64_t large_side = 2048;
constexpr int64_t copied_elements[] = {1 << 12, 1 << 20};

class Proposer {
 public:
  Proposer(const Model& model, const Assumptions& usual) : model_(model), usual_(usual) {}

  Proposal run(const Outcome& outcome) {
    const Task& task = outcome.task;
    const Pattern pattern = pattern_of(model_, task);
    if (pattern == Pattern::Rows) {
      for_rows(task.nest, outcome.is_fused);
    } else if (pattern == Pattern::Product) {
      for_product(task.nest);
    } else if (wants_copies(model_, task)) {
      for_copies(task.stage().tensor);
    }
    return std::move(proposal_);
  }

 private:
  /// A count that is a multiple of one unknown size.
  struct Multiple {
    std::string size;
    int64_t factor = 1;
  };

  std::optional<Multiple> multiple_of(Unknowns unknowns, double count) const {
    const std::string size = model_.sizes.only_size(unknowns);
    const int64_t likely = size.empty() ? 0 : model_.sizes.likely(size);
    const auto whole = static_cast<int64_t>(std::min(count, 1e15));
    return likely > 0 && whole % likely == 0 ? std::optional(Multiple{size, whole / likely})
                                             : std::nullopt;
  }

  std::optional<Multiple> multiple_of(const Nest& nest, const Axes& axes) const {
    const auto is_unknown = [&](size_t a) { return nest.axes[a].unknowns != 0; };
    const auto axis = std::ranges::find_if(axes, is_unknown);
    return std::ranges::count_if(axes, is_unknown) == 1
               ? multiple_of(nest.axes[*axis].unknowns, points(nest, axes))
               : std::nullopt;
  }

  syntax::Expr size(const std::string& name) const {
    return name_of(name, model_.request.program.location);
  }

  Assumptions& add(const syntax::Expr& condition, const Assumptions& typical) {
    return proposal_.variants.emplace_back(Variant{condition, typical}).assumptions;
  }

  /// The schedule is made for the bound as if it were the size, so that it can unroll up to it.
  void add_bound(const Multiple& count, int64_t most) {
    if (const int64_t bound = most / count.factor; bound > 1) {
      Assumptions& assumptions =
          add(operation(Op::LessEqual, size(count.size), number(bound)), usual_);
      assumptions.likely[count.size] = bound;
      assumptions.certain.insert(count.size);
    }
  }

  void for_rows(const Nest& nest, bool is_fused) {
    const std::optional<Multiple> length = multiple_of(nest, row_axes(nest));
    const Axes elements = element_axes(nest);
    if (!length || elements.empty()) {
      return;
    }
    for (const int64_t most :
         is_fused ? std::span<const int64_t>(held_lengths) : streamed_lengths) {
      add_bound(*length, most);
    }
    Assumptions longer = usual_;
    longer.likely[length->size] =
        std::max(model_.sizes.likely(length->size), long_row / length->factor);
    proposal_.rest = is_fused ? std::optional(longer) : std::nullopt;
    if (const std::optional<Multiple> rows = multiple_of(nest, elements);
        rows && rows->size != length->size && rows->factor <= few_rows) {
      longer.likely[length->size] *= few_rows;
      add(operation(Op::LessEqual, size(rows->size), number(few_rows / rows->factor)), longer)
          .likely[rows->size] = 2;
    }
  }

  /// A few rows read each weight once and need no tiles, and a large product can afford large ones.
  void for_product(const Nest& nest) {
    const Product product = *find_product(nest);
    const std::optional<Multiple> rows = multiple_of(nest, product.rows);
    const std::optional<Multiple> columns = multiple_of(nest, product.columns);
    if (rows) {
      add_bound(*rows, thin_product);
    }
    if (rows && columns && rows->factor * columns->factor == 1 && !nest.stage->member &&
        points(nest, element_axes(nest)) < large_side * large_side) {
      const syntax::Expr results = operation(Op::Mul, size(rows->size), size(columns->size));
      Assumptions& large =
          add(operation(Op::GreaterEqual, results, number(large_side * large_side)), usual_);
      large.likely[rows->size] = large.likely[columns->size] = 2 * large_side;
    }
  }

  void for_copies(const ir::Symbol& tensor) {
    syntax::Expr unknown;
    int64_t known = 1;
    for (const Range& range : model_.estimates.shape(tensor)) {
      const std::optional<Multiple> extent =
          multiple_of(range.unknowns, static_cast<double>(range.extent()));
      if (range.unknowns != 0 && !extent) {
        return;
      }
      known = std::min(known * (extent ? extent->factor : range.extent()), int64_t{1} << 31);
      unknown = !extent   ? unknown
                : unknown ? operation(Op::Mul, unknown, size(extent->size))
                          : size(extent->size);
    }
    for (const int64_t most : copied_elements) {
      if (unknown && most > known) {
        add(operation(Op::LessEqual, unknown, number(most / known)), usual_)
            .most_elements[tensor.name()] = most;
      }
    }
  }

  const Model& model_;
  const Assumptions& usual_;
  Proposal proposal_;
};

}  // namespace

Proposal propose_variants(const Model& model, const Assumptions& usual,
                          const std::vector<Outcome>& outcomes) {
  std::vector<double> work;
  for (const Outcome& outcome : outcomes) {
    work.push_back(whole_task(model, outcome.task.stage()).nest.points());
  }
  for (size_t n = 0; n < outcomes.size(); ++n) {
    Proposal proposal = 2 * work[n] >= std::ranges::max(work)
                            ? Proposer(model, usual).run(outcomes[n])
                            : Proposal();
    if (!proposal.variants.empty()) {
      const size_t affordable = most_compiled_stages / model.pipeline.stages.size();
      proposal.rest = proposal.variants.size() <= affordable ? proposal.rest : std::nullopt;
      proposal.variants.resize(std::min(proposal.variants.size(), affordable));
      return proposal;
    }
  }
  return {};
}

}  // namespace weft::autosched::gpu
