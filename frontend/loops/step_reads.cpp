#include "frontend/loops/step_reads.h"

#include <algorithm>
#include <utility>

#include "frontend/check/linear_form.h"
#include "frontend/loops/latches.h"
#include "frontend/range/overflow.h"
#include "frontend/range/reach.h"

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

class ReadMeasurer {
 public:
  explicit ReadMeasurer(const Program& program)
      : program_(program),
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
    const Expr& subscript = access.arg(dimension);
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
      const std::optional<int64_t> exact = constant_difference(subscript, index);
      if (const auto offset = exact ? exact : offset_from(model_.value(index))) {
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
  const Needs needs_;
  ValueRanges ranges_;
  Solver solver_;
  AffineModel model_{solver_, ranges_};
  Reach reach_{needs_, solver_, model_};
  Variable scratch_ = model_.new_variable();
  std::vector<StepRead> reads_;
};

}  // namespace

std::vector<StepRead> find_step_reads(const Program& program) {
  Program without_checks = program;
  Tensor& faults = add_temporary(without_checks, "faults", Scalar::I64, 0, true, program.location);
  faults.role = Role::Output;
  update_instead_of_checking(without_checks.statements, faults.symbol);
  return ReadMeasurer(without_checks).run();
}

}  // namespace weft::frontend
