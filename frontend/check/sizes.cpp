#include "frontend/check/sizes.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <unordered_map>

#include "frontend/check/describe.h"
#include "frontend/check/linear_form.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using ir::Op;

/// `scale * unknown + offset`
struct Line {
  ir::Expr scale;
  ir::Expr offset;
};

class LineFinder {
 public:
  explicit LineFinder(ir::Symbol unknown) : unknown_(std::move(unknown)) {}

  std::optional<Line> operator()(const ir::Expr& expr) {
    if (const auto found = lines_.find(expr.get()); found != lines_.end()) {
      return found->second;
    }
    return lines_[expr.get()] = find(expr);
  }

 private:
  std::optional<Line> find(const ir::Expr& expr) {
    if (!ir::uses(expr, unknown_)) {
      return Line{integer(0), expr};
    }
    const Op op = expr.op();
    if (op == Op::Var) {
      return Line{integer(1), integer(0)};
    }
    if (op != Op::Add && op != Op::Sub && op != Op::Mul && op != Op::Neg) {
      return std::nullopt;
    }
    const auto a = op == Op::Neg ? Line{integer(0), integer(0)} : (*this)(expr.arg(0));
    const auto b = (*this)(expr.args().back());
    if (!a || !b) {
      return std::nullopt;
    }
    if (op != Op::Mul) {
      const auto combine = op == Op::Add ? plus : minus;
      return Line{combine(a->scale, b->scale), combine(a->offset, b->offset)};
    }
    if (ir::as_integer(a->scale) != 0 && ir::as_integer(b->scale) != 0) {
      return std::nullopt;
    }
    return Line{plus(times(a->scale, b->offset), times(a->offset, b->scale)),
                times(a->offset, b->offset)};
  }

  ir::Symbol unknown_;
  std::unordered_map<const ir::ExprNode*, std::optional<Line>> lines_;
};

struct Dimension {
  const ir::Tensor* tensor;
  int position;
  std::set<ir::Symbol> variables;
};

class SizeBinder {
 public:
  SizeBinder(const ir::Program& program, const std::vector<ir::Symbol>& sizes)
      : program_(program), unknown_(sizes.begin(), sizes.end()) {
    for (const ir::Symbol& parameter : program.parameters) {
      const ir::Tensor& tensor = program.tensor(parameter);
      for (int i = 0; i < tensor.rank && tensor.role != ir::Role::Output; ++i) {
        dimensions_.push_back({&tensor, i, ir::free_variables(tensor.shape[i])});
      }
    }
  }

  std::vector<ir::SizeBinding> run() {
    for (const bool is_const : {true, false}) {
      // A scale that may be 0 at run time says nothing then, so it is the last resort.
      while (bind_one(is_const, true) || bind_one(is_const, false)) {
      }
    }
    return std::move(bindings_);
  }

  void require_all_bound() const {
    if (!unknown_.empty()) {
      refuse(*unknown_.begin());
    }
  }

 private:
  bool bind_one(bool is_const, bool constant_scale) {
    for (const Dimension& dimension : dimensions_) {
      const ir::Symbol size = only_unknown(dimension);
      if (!size || (is_const && !is_seen_by_prepare(dimension))) {
        continue;
      }
      const auto line = LineFinder(size)(dimension.tensor->shape[dimension.position]);
      if (!line || ir::as_integer(line->scale) == 0 ||
          (constant_scale && !ir::as_integer(line->scale))) {
        continue;
      }
      bindings_.push_back({size, dimension.tensor->symbol, dimension.position, line->scale,
                           line->offset, is_const});
      unknown_.erase(size);
      return true;
    }
    return false;
  }

  ir::Symbol only_unknown(const Dimension& dimension) const {
    std::vector<ir::Symbol> unknown;
    std::ranges::copy_if(dimension.variables, std::back_inserter(unknown),
                         [&](const ir::Symbol& variable) { return unknown_.contains(variable); });
    return unknown.size() == 1 ? unknown.front() : ir::Symbol();
  }

  bool is_seen_by_prepare(const Dimension& dimension) const {
    return dimension.tensor->is_const &&
           std::ranges::all_of(dimension.variables, [&](const ir::Symbol& variable) {
             const auto scalar = program_.tensors.find(variable);
             return scalar == program_.tensors.end() || scalar->second.is_const;
           });
  }

  [[noreturn]] void refuse(const ir::Symbol& size) const {
    const Dimension& first = *std::ranges::find_if(dimensions_, [&](const Dimension& dimension) {
      return dimension.variables.contains(size);
    });
    throw ir::Error(
        first.tensor->location,
        fmt::format("the size `{0}` cannot be found from the inputs: dimension {1} of `{2}` is "
                    "{3}, and none is linear in `{0}` with the rest known",
                    size.name(), first.position, first.tensor->symbol.name(),
                    describe(first.tensor->shape[first.position])),
        fmt::format("make it a parameter, `{}: i64`", size.name()));
  }

  const ir::Program& program_;
  std::set<ir::Symbol> unknown_;
  std::vector<Dimension> dimensions_;
  std::vector<ir::SizeBinding> bindings_;
};

}  // namespace

std::vector<ir::SizeBinding> bind_sizes(const ir::Program& program,
                                        const std::vector<ir::Symbol>& sizes) {
  SizeBinder binder(program, sizes);
  std::vector<ir::SizeBinding> bindings = binder.run();
  binder.require_all_bound();
  return bindings;
}

std::vector<ir::SizeBinding> find_size_bindings(const ir::Program& program,
                                                const std::vector<ir::Symbol>& sizes) {
  return SizeBinder(program, sizes).run();
}

}  // namespace weft::frontend
