#include "frontend/loops/search_ranges.h"

#include <ranges>
#include <utility>

#include "frontend/check/linear_form.h"
#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/traverse.h"
#include "schedule/build_stages.h"
#include "schedule/domains.h"
#include "schedule/index_form.h"
#include "schedule/placement.h"
#include "schedule/recurrence/cycles.h"
#include "schedule/regions.h"

namespace weft::frontend {
namespace {

using namespace ir;
using schedule::Pipeline;
using schedule::Stage;

/// The way back from `schedule::IndexForm`.
Expr as_i64(const Expr& expr) {
  if (expr.op() == Op::Var) {
    return cast(expr.type() == Scalar::Index ? Scalar::I64 : expr.type().scalar,
                var(expr.symbol()));
  }
  if (expr.op() == Op::Constant) {
    return expr.type() == Scalar::Index ? integer(expr->integer) : expr;
  }
  std::vector<Expr> args;
  for (const Expr& arg : expr.args()) {
    args.push_back(as_i64(arg));
  }
  if (expr.op() == Op::Cast) {
    return cast(expr.type() == Scalar::Index ? Scalar::I64 : expr.type().scalar, args.front());
  }
  return expr.op() == Op::Bitcast ? with_args(expr, std::move(args))
                                  : make(expr.op() == Op::Select ? Op::If : expr.op(), args);
}

/// Puts each read of a search between its bounds, so that they bound what is read at its result.
void clamp_reads(Pipeline& pipeline, const std::set<Symbol>& searches) {
  std::map<Symbol, Stage> definitions;
  for (const Symbol& search : searches) {
    definitions[search] = *find_definition(pipeline, search);
  }
  const auto clamped = [&](const Expr& node) {
    const auto found = definitions.find(node.symbol());
    if (found == definitions.end() || node.op() != Op::Access || version(node) != 0) {
      return node;
    }
    Substitution subscripts;
    for (size_t d = 0; d < node.args().size(); ++d) {
      subscripts[found->second.indices[d].index] = node.arg(d);
    }
    const Expr begin = substitute(found->second.value.arg(1), subscripts);
    const Expr end = substitute(found->second.value.arg(2), subscripts);
    return make(Op::Max, {make(Op::Min, {node, end}), begin});
  };
  for (Stage& stage : pipeline.stages) {
    for_each_expr(stage, [&](Expr& expr) { expr = rewrite(expr, clamped); });
  }
}

/// Nothing if data decides a side, or if it may start below 0.
std::optional<Interval> as_shape(const Interval& range, Facts& facts) {
  const Interval known = widened(range, [](const Expr& part) { return part->reads_memory; }, facts);
  const Expr zero = index_constant(0);
  // What only the type of some data bounds is too long to go through.
  if (!known.is_bounded() || !facts.proves_less_equal(zero, known.begin) ||
      (range.end->reads_memory && as_integer(known.end) >= INT32_MAX)) {
    return std::nullopt;
  }
  return Interval{as_i64(simplify(known.begin, facts)),
                  as_i64(simplify(maximum(known.end, zero), facts))};
}

std::optional<SearchRanges> ranges_of(const Stage& stage, const schedule::Box& region,
                                      Facts& facts) {
  std::vector<Binder> binders;
  for (size_t d = 0; d < region.size(); ++d) {
    binders.push_back({stage.indices[d].index, region[d].begin, region[d].end});
  }
  const Binder search = as_reduction(stage.value).binders.front();
  const Expr begin = interval_over(search.begin, binders, facts).begin;
  const Expr end = interval_over(maximum(search.begin, search.end), binders, facts).end;
  binders.push_back({search.index, begin, end});
  SearchRanges ranges;
  for (const Binder& binder : binders) {
    const std::optional<Interval> range = as_shape({binder.begin, binder.end}, facts);
    if (!range) {
      return std::nullopt;
    }
    ranges[binder.index] = *range;
  }
  // There is a last step even where no search is made.
  Expr& steps = ranges.at(search.index).end;
  steps =
      facts.proves_less_equal(index_constant(1), end) ? steps : make(Op::Max, {steps, integer(1)});
  return ranges;
}

}  // namespace

std::map<Symbol, SearchRanges> find_search_ranges(const Program& program,
                                                  const std::set<Symbol>& searches) {
  Pipeline pipeline = schedule::build_stages(program);
  clamp_reads(pipeline, searches);
  infer_domains(pipeline);
  schedule::IndexForm form(pipeline.program);
  for (Stage& stage : pipeline.stages) {
    form.convert(stage);
  }
  remove_dead_stages(pipeline);
  mark_recurrences(pipeline);

  Facts facts;
  for (const SizeBinding& binding : program.sizes) {
    facts.assume_non_negative(Polynomial(index_var(binding.size)));
  }
  const schedule::Readers readers(pipeline);
  schedule::Regions regions(pipeline, readers);
  std::map<Symbol, SearchRanges> found;
  for (const Stage& stage : std::views::reverse(pipeline.stages)) {
    if (stage.kind != schedule::StageKind::Definition) {
      continue;
    }
    const bool closes_cycle =
        stage.recurrence != 0 && program.tensor(stage.tensor).role != Role::Function;
    regions.set(stage,
                closes_cycle ? pipeline.domains.at(stage.tensor) : regions.infer(stage, facts));
    if (searches.contains(stage.tensor)) {
      if (auto ranges = ranges_of(stage, regions.of(stage), facts)) {
        found[stage.tensor] = std::move(*ranges);
      }
    }
  }
  return found;
}

}  // namespace weft::frontend
