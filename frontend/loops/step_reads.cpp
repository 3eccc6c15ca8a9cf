#include "frontend/loops/step_reads.h"

#include <algorithm>
#include <utility>

#include <set>
#include "frontend/check/linear_form.h"
#include "frontend/loops/latches.h"
#include "frontend/range/overflow.h"
#include "frontend/range/reach.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using namespace ir;

/// `Needs` follows only what leads to an output.
void update_instead_of_checking(std::vector<Statement>& statements, const Symbol& output) {
  for (Statement& statement : statements) {
    if (const auto* check = std::get_if<Check>(&statement.node)) {
      statement = {Update{.tensor = output, .value = check->fault}};
    } else if (auto* block = std::get_if<ForBlock>(&statement.node)) {
      update_instead_of_checking(block->body, output);
    }
  }
}

std::optional<size_t> dimension_with(const Expr& access, const Expr& subscript, size_t excepted) {
  for (size_t d = 0; d < access.args().size(); ++d) {
    if (d != excepted && access.arg(d) == subscript) {
      return d;
    }
  }
  return std::nullopt;
}

/// A smaller distance is an ordinary lag.
constexpr int64_t least_constant_origin = 32;

/// The origin that `index` gets from one subscript of a read of another temporary.
Expr origin_from(const Definition& reader, const Symbol& index, const Expr& subscript,
                 const Expr& origin_of_source) {
  if (subscript == var(index)) {
    return origin_of_source;
  }
  const Expr distance =
      subscript.op() == Op::Sub && subscript.arg(0) == var(index) ? subscript.arg(1) : Expr();
  const auto moves = [&](const Symbol& own) { return uses(distance, own); };
  const bool is_far = distance && !distance->reads_memory && !origin_of_source &&
                      std::ranges::none_of(reader.indices, moves) &&
                      as_integer(distance).value_or(least_constant_origin) >= least_constant_origin;
  return is_far ? distance : Expr();
}

/// Gives whether it found one.
bool add_origins(const Program& program, const Definition& reader, Origins& origins) {
  const size_t known = origins.size();
  std::set<Symbol> binders;
  walk(reader.value, [&](const Expr& node) {
    for (const Binder& binder :
         node.op() == Op::Reduce ? as_reduction(node).binders : std::vector<Binder>()) {
      binders.insert(binder.index);
    }
    if (node.op() != Op::Access || node.symbol() == reader.tensor ||
        program.tensor(node.symbol()).role == Role::Input) {
      return true;
    }
    for (size_t d = 0; d < node.args().size(); ++d) {
      const auto source = origins.find({node.symbol(), d});
      for (size_t own = 0; own < reader.indices.size(); ++own) {
        const Expr origin = origin_from(reader, reader.indices[own], node.arg(d),
                                        source != origins.end() ? source->second : Expr());
        if (origin && std::ranges::none_of(binders, [&](auto& one) { return uses(origin, one); })) {
          origins.try_emplace({reader.tensor, own}, origin);
        }
      }
    }
    return true;
  });
  return origins.size() > known;
}

class ReadMeasurer {
 public:
  explicit ReadMeasurer(const Program& program)
      : program_(program),
        origins_(find_origins(program)),
        needs_(program),
        ranges_(program, needs_, guard_against_overflow(program, needs_).bounded) {}

  std::vector<StepRead> run() {
    const auto is_wanted = [&](const Expr& access) {
      return needs_.on_demand(access.symbol()) != nullptr;
    };
    for (const Evaluation& reader : needs_.evaluations()) {
      reach_.mark(reader, is_wanted);
      solver_.start_query();
      reach_.trace(reader, {solver_.everything()}, [&](const Expr& access, const Domain& domain) {
        for (size_t d = 0; is_wanted(access) && d < access.args().size(); ++d) {
          measure(reader, access, d, domain.points);
        }
      });
    }
    return std::move(reads_);
  }

 private:
  void measure(const Evaluation& reader, const Expr& access, size_t dimension, Set points) {
    solver_.start_query();
    const Expr subscript = from_origin(access.symbol(), dimension, access.arg(dimension));
    const Affine value = model_.value(subscript);
    points = points & value.domain();
    if (points.is_surely_empty()) {
      return;
    }
    const std::optional<int64_t> most = greatest(value, points);
    // Whatever has a least value bounds a bounded subscript, if only by chance.
    const auto offset_from = [&](const Affine& base) {
      const std::optional<int64_t> offset = greatest(value - base, points);
      const auto depth = offset && most ? greatest(-base, points) : std::nullopt;
      return depth && *offset >= *most + *depth ? std::nullopt : offset;
    };
    StepRead read{reader.is_on_demand ? reader.tensor : Symbol(), access.symbol(), dimension};
    for (size_t d = 0; reader.is_on_demand && d < reader.binders.size(); ++d) {
      const Expr index = var(reader.binders[d].index);
      read.passed_on.push_back(dimension_with(access, index, dimension));
      const Expr step = from_origin(reader.tensor, d, index);
      const std::optional<int64_t> exact = constant_difference(subscript, step);
      if (const auto offset = exact ? exact : offset_from(model_.value(step))) {
        read.past_indices.push_back({d, *offset, exact.has_value()});
      }
    }
    const Set mentioned = points & value.equals(solver_.variable(scratch_));
    for (const Variable variable :
         mentioned.is_known() ? mentioned.variables() : std::vector<Variable>()) {
      const Expr count = model_.expr_of(variable);
      if (!count || !is_final_read(program_, count) ||
          !is_latched_for(program_.tensor(count.symbol()), count.symbol())) {
        continue;
      }
      if (const auto offset = offset_from(solver_.variable(variable).max(solver_.constant(0)))) {
        read.past_counts.push_back(pace_of(access, dimension, count, *offset));
      }
    }
    if (most) {
      read.past_counts.push_back({dimension, *most});
    }
    reads_.push_back(std::move(read));
  }

  Expr from_origin(const Symbol& tensor, size_t dimension, const Expr& position) const {
    const auto origin = origins_.find({tensor, dimension});
    return origin != origins_.end() ? minus(position, origin->second) : position;
  }

  Pace pace_of(const Expr& access, size_t dimension, const Expr& count, int64_t lag) const {
    std::vector<std::optional<size_t>> owners;
    for (const Expr& subscript : count.args()) {
      owners.push_back(dimension_with(access, subscript, dimension));
    }
    owners[*program_.tensor(count.symbol()).latched_dimension].reset();
    return {dimension, lag, {{count.symbol(), std::move(owners)}}};
  }

  std::optional<int64_t> greatest(const Affine& function, const Set& points) {
    solver_.start_query();
    return function.where(points).greatest();
  }

  const Program& program_;
  const Origins origins_;
  const Needs needs_;
  ValueRanges ranges_;
  Solver solver_;
  AffineModel model_{solver_, ranges_};
  Reach reach_{needs_, solver_, model_};
  Variable scratch_ = model_.new_variable();
  std::vector<StepRead> reads_;
};

}  // namespace

Origins find_origins(const Program& program) {
  Origins origins;
  for (bool found = true; std::exchange(found, false);) {
    for (const Statement& statement : program.statements) {
      const auto* definition = std::get_if<Definition>(&statement.node);
      if (definition != nullptr && !program.tensor(definition->tensor).latched_dimension) {
        found = add_origins(program, *definition, origins) || found;
      }
    }
  }
  return origins;
}

std::vector<StepRead> find_step_reads(const Program& program) {
  Program without_checks = program;
  Tensor& faults = add_temporary(without_checks, "faults", Scalar::I64, 0, true, program.location);
  faults.role = Role::Output;
  update_instead_of_checking(without_checks.statements, faults.symbol);
  return ReadMeasurer(without_checks).run();
}

}  // namespace weft::frontend
