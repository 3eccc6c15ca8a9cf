#include "schedule/inlining.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/limits.h"
#include "ir/traverse.h"
#include "schedule/index_form.h"
#include "schedule/reads.h"

namespace weft::schedule {
namespace {

using namespace ir;

constexpr int max_inlined_nodes = 200'000;
constexpr int64_t max_inlined_reductions = 4096;

/// A read of a padded view as a read of its source, still in the form of a checked program.
Expr unfolded(const Program& program, const Expr& read, const Padding& padding) {
  const std::vector<Expr>& shape = program.tensor(padding.source).shape;
  const bool has_value = padding.mode == PadMode::Value;
  std::vector<Expr> subscripts;
  Expr inside = boolean(true);
  for (size_t d = 0; d < shape.size(); ++d) {
    const Expr& position = read.arg(d);
    subscripts.push_back(has_value ? position : folded_position(padding.mode, position, shape[d]));
    inside = both(inside,
                  both(less_equal(constant(Scalar::I64, 0), position), less(position, shape[d])));
  }
  Expr source = access(padding.source, std::move(subscripts), version(read), read->location);
  return has_value ? make(Op::If, {inside, source, substitute(padding.value, program.fixed)})
                   : source;
}

class Expansion {
 public:
  Expansion(const Program& program, const std::map<Symbol, Definition>& definitions,
            const std::function<bool(const Symbol&)>& wanted, const Stage& reader)
      : program_(program), definitions_(definitions), wanted_(wanted), reader_(reader) {}

  Expr operator()(const Expr& expr) {
    Expr result = expand_reads(expr);
    if (!done_.empty() && count_reductions(result) > max_inlined_reductions) {
      refuse();
    }
    return result;
  }

 private:
  Expr expand_reads(const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      if (--nodes_left_ < 0 || node->depth > 2 * max_expression_depth) {
        refuse();
      }
      if (node.op() != Op::Access) {
        return node;
      }
      const std::optional<Padding>& padding = program_.tensor(node.symbol()).padding;
      if (padding &&
          (is_inlined(padding->source) || (padding->value && padding->value->reads_memory))) {
        return expand_reads(unfolded(program_, node, *padding));
      }
      return is_inlined(node.symbol()) ? expand(node) : node;
    });
  }

  /// The loops that `expr` becomes. A shared reduction is made again in each loop that holds it.
  int64_t count_reductions(const Expr& expr) {
    int64_t count = 0;
    walk(expr, [&](const Expr& node) {
      if (node.op() != Op::Reduce) {
        return true;
      }
      if (!reductions_in_.contains(node)) {
        int64_t inside = 1;
        for (const Expr& arg : node.args()) {
          inside += count_reductions(arg);
        }
        reductions_in_[node] = std::min(inside, max_inlined_reductions + 1);
      }
      count += reductions_in_.at(node);
      return false;
    });
    return count;
  }

  bool is_inlined(const Symbol& tensor) const {
    return definitions_.contains(tensor) && wanted_(tensor);
  }

  Expr expand(const Expr& read) {
    if (const auto found = done_.find(read); found != done_.end()) {
      return found->second;
    }
    if (++nesting_ > max_nesting) {
      refuse();
    }
    const Definition& definition = definitions_.at(read.symbol());
    Substitution subscripts;
    for (size_t d = 0; d < definition.indices.size(); ++d) {
      subscripts[definition.indices[d]] = read.arg(d);
    }
    Expr value = expand_reads(substitute(definition.value, subscripts));
    --nesting_;
    done_.emplace(read, value);
    return value;
  }

  [[noreturn]] void refuse() const {
    throw Error(reader_.location,
                fmt::format("{} grows too large when what it reads is inlined", describe(reader_)),
                "give some of those stages `compute_root()`, and declare with `let` any that are "
                "read at subscripts from data");
  }

  const Program& program_;
  const std::map<Symbol, Definition>& definitions_;
  const std::function<bool(const Symbol&)>& wanted_;
  const Stage& reader_;
  std::unordered_map<Expr, Expr, ExprHash> done_;
  std::unordered_map<Expr, int64_t, ExprHash> reductions_in_;
  int nodes_left_ = max_inlined_nodes;
  int nesting_ = 0;
};

/// The ranges of all indices around a stage's reads. Those of a definition count as known.
std::vector<Binder> ranges_around(const Stage& stage, IndexForm& form) {
  std::vector<Binder> binders = all_indices(stage);
  std::erase_if(binders, [](const Binder& binder) { return !binder.begin; });
  for (const Stage* block = stage.block; block != nullptr; block = block->block) {
    const Binder& binder = block->indices.front();
    binders.insert(binders.begin(),
                   {binder.index, form.index(binder.begin), form.index(binder.end)});
  }
  return binders;
}

/// A hidden tensor has the lower limit, since no schedule can inline it.
bool is_too_large_a_table(const Tensor& tensor, const std::map<size_t, double>& spans) {
  double elements = 1;
  for (const auto& [dimension, span] : spans) {
    elements *= span;
  }
  return elements > (tensor.is_hidden ? 0x1p15 : 0x1p24);
}

}  // namespace

void Inliner::remember(const Stage& stage) {
  Definition definition{stage.tensor, {}, stage.value};
  for (const Binder& binder : stage.indices) {
    definition.indices.push_back(binder.index);
  }
  definitions_[stage.tensor] = std::move(definition);
}

void Inliner::inline_into(Stage& stage, const std::function<bool(const Symbol&)>& wanted) const {
  Expansion expansion(program_, definitions_, wanted, stage);
  for_each_expr(stage, [&](Expr& expr) { expr = expansion(expr); });
}

UnboundedReads unbounded_reads(const Pipeline& pipeline, const Stage& stage) {
  const auto lacks_domain = [&](const Symbol& tensor) {
    return pipeline.program.tensor(tensor).role == Role::Function &&
           !std::ranges::all_of(pipeline.domains.at(tensor), &Interval::is_bounded);
  };
  if (std::ranges::none_of(tensors_read(stage), lacks_domain)) {
    return {};
  }
  IndexForm form(pipeline.program);
  Stage converted = stage;
  form.convert(converted);
  const std::vector<Binder> around = ranges_around(converted, form);
  // Arithmetic on a definition's index that is not index arithmetic is as unknown as data.
  const auto is_data = [&](const Expr& part) {
    bool found = part->reads_memory;
    walk(part, [&](const Expr& node) {
      found |= node.op() == Op::Cast && std::ranges::any_of(stage.indices, [&](const Binder& own) {
                 return uses(node, own.index);
               });
      return !found;
    });
    return found;
  };
  UnboundedReads unbounded;
  std::map<Symbol, std::map<size_t, double>> spans;  // Of the subscripts from data, by dimension.
  Facts nothing;
  for (const Read& read : reads_of(converted)) {
    std::vector<Binder> binders = around;
    binders.insert(binders.end(), read.binders.begin(), read.binders.end());
    // A far range is later counted from its start, and then no guard on its index bounds a region.
    const bool has_far_range = std::ranges::any_of(
        binders, [](const Binder& binder) { return may_saturate(binder.begin); });
    const std::vector<Polynomial> guards = has_far_range ? std::vector<Polynomial>() : read.guards;
    const Box& domain = pipeline.domains.at(read.access.symbol());
    for (size_t d = 0; d < domain.size(); ++d) {
      if (domain[d].is_bounded()) {
        continue;
      }
      const Expr& subscript = read.access.arg(d);
      const Interval range =
          widened(interval_over(subscript, binders, nothing, guards), is_data, nothing);
      if (!range.is_bounded() || may_saturate(subscript)) {
        unbounded.all.insert(read.access.symbol());
      } else if (is_data(subscript)) {
        const int64_t values = (Polynomial(range.end) - Polynomial(range.begin)).constant();
        double& span = spans[read.access.symbol()][d];
        span = std::max({span, 1.0, static_cast<double>(values)});
      }
      if (may_saturate(subscript)) {
        unbounded.saturated.insert(read.access.symbol());
      }
    }
  }
  for (const auto& [tensor, by_dimension] : spans) {
    if (is_too_large_a_table(pipeline.program.tensor(tensor), by_dimension)) {
      unbounded.all.insert(tensor);
    }
  }
  return unbounded;
}

}  // namespace weft::schedule
