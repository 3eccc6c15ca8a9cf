#include "frontend/loops/final_values.h"

#include <algorithm>
#include <map>
#include <utility>

#include "frontend/check/effects.h"
#include "frontend/check/linear_form.h"
#include "frontend/check/order.h"
#include "frontend/loops/latches.h"
#include "frontend/range/fault.h"
#include "ir/limits.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using namespace ir;

/// Past these, a read stays one of the history.
constexpr size_t most_copies = 512;
constexpr int64_t furthest_offset = 16;

/// Which step of which tensor a copy holds.
struct Pick {
  Symbol source;
  size_t dimension = 0;
  Symbol count;
  int64_t offset = 0;
  /// For each dimension of the count, the one of the source that is read with the same subscript.
  std::vector<std::optional<size_t>> shared;

  auto operator<=>(const Pick&) const = default;
};

/// A dimension of a copy: one of the source's, or else one of the count's.
struct Origin {
  bool is_of_count = false;
  size_t dimension = 0;
};

class FinalValues {
 public:
  explicit FinalValues(Program& program) : program_(program) {
    for (const Statement& statement : program.statements) {
      if (const auto* definition = std::get_if<Definition>(&statement.node)) {
        definitions_[definition->tensor] = *definition;
      }
    }
  }

  void run() {
    for (Statement statement : program_.statements) {
      for_each_expr(statement, [&](Expr& expr) { expr = redirected(expr); });
      statements_.push_back(std::move(statement));
    }
    std::vector<Statement> all;
    for (const Statement& statement : statements_) {
      append_with_latches(statement, all);
    }
    program_.statements = order_statements(program_, all);
  }

 private:
  /// Beside its count, a latch has no update between it and the loop.
  void append_with_latches(const Statement& statement, std::vector<Statement>& all) {
    all.push_back(statement);
    if (const auto* definition = std::get_if<Definition>(&statement.node)) {
      std::ranges::copy(latches_[definition->tensor], std::back_inserter(all));
    }
  }

  Expr redirected(const Expr& expr) {
    return replace(expr, [&](const Expr& node) {
      const Expr read = node.op() == Op::Access ? read_of_copy(node) : Expr();
      return read ? redirected(read) : read;
    });
  }

  /// Empty if `read` is at no count.
  Expr read_of_copy(const Expr& read) {
    Pick pick{read.symbol()};
    Expr count;
    for (size_t d = 0; d < read.args().size(); ++d) {
      // An inner loop comes first. Its count is read at that of the outer one, and so is larger.
      const std::optional<CountedStep> step = as_counted_step(program_, read.arg(d));
      if (step && step->offset / furthest_offset == 0 &&
          (!count || step->access->tree_size > count->tree_size)) {
        count = step->access;
        pick = {read.symbol(), d, count.symbol(), step->offset};
      }
    }
    if (!count || !is_plain_temporary(program_, pick.source) || copies_.size() >= most_copies) {
      return {};
    }
    for (size_t d = 0; d < count.args().size(); ++d) {
      const size_t same = std::ranges::find(read.args(), count.arg(d)) - read.args().begin();
      const bool is_shared = same < read.args().size() && same != pick.dimension &&
                             same != program_.tensor(pick.source).latched_dimension &&
                             d != program_.tensor(pick.count).latched_dimension;
      pick.shared.push_back(is_shared ? std::optional(same) : std::nullopt);
    }
    std::vector<Expr> subscripts;
    for (const Origin& origin : origins_of(pick)) {
      subscripts.push_back((origin.is_of_count ? count : read).arg(origin.dimension));
    }
    if (subscripts.size() > max_rank) {
      return {};
    }
    if (!copies_.contains(pick)) {
      const Symbol copy = add_copy(pick);
      copies_[pick] = copy;
    }
    return access(copies_.at(pick), std::move(subscripts), 0, read->location);
  }

  /// The source's dimensions, with the steps of the count in place of its own, or left out if it is
  /// a function. Before them, those of the count that the source does not have.
  std::vector<Origin> origins_of(const Pick& pick) const {
    const Tensor& source = program_.tensor(pick.source);
    const size_t time = *program_.tensor(pick.count).latched_dimension;
    std::vector<Origin> origins;
    for (size_t d = 0; d < pick.shared.size(); ++d) {
      if (!pick.shared[d] && d != time) {
        origins.push_back({true, d});
      }
    }
    for (size_t d = 0; std::cmp_less(d, source.rank); ++d) {
      if (d == pick.dimension && source.role == Role::Declared) {
        origins.push_back({true, time});
      } else if (d != pick.dimension && d != source.latched_dimension) {
        origins.push_back({false, d});
      }
    }
    return origins;
  }

  Symbol add_copy(const Pick& pick) {
    const Tensor& source = program_.tensor(pick.source);
    const Tensor& count = program_.tensor(pick.count);
    const std::vector<Origin> origins = origins_of(pick);
    Tensor& copy =
        add_temporary(program_, pick.source.name() + "_final", pick.source.type(), origins.size(),
                      source.is_hidden || count.is_hidden, source.location);
    Definition definition{copy.symbol, {}, {}, definitions_.at(pick.source).location};
    std::vector<Expr> element(source.rank, source.latched_dimension ? last_step(source) : Expr());
    std::vector<Expr> counted(count.rank);
    std::vector<Expr> shape;
    for (const auto [is_of_count, d] : origins) {
      const Tensor& tensor = is_of_count ? count : source;
      const Symbol& index = definitions_.at(tensor.symbol).indices[d];
      (is_of_count ? counted : element)[d] =
          var(definition.indices.emplace_back(index.name(), index.type()));
      shape.push_back(tensor.role == Role::Declared ? tensor.shape[d] : Expr());
    }
    for (size_t d = 0; d < counted.size(); ++d) {
      counted[d] = pick.shared[d] ? element[*pick.shared[d]] : counted[d];
    }
    const Expr step = source.role == Role::Declared ? counted[*count.latched_dimension]
                                                    : count_read(count, counted);
    element[pick.dimension] = plus(step, integer(pick.offset));
    if (source.role == Role::Declared) {
      copy.shape = std::move(shape);
      define_latch(std::move(definition), access(source.symbol, element, 0, source.location),
                   access(count.symbol, counted, 0, count.location));
    } else {
      define_function(std::move(definition), definitions_.at(pick.source), element);
    }
    return copy.symbol;
  }

  void define_latch(Definition definition, const Expr& element, const Expr& so_far) {
    const size_t time_of_count = *program_.tensor(so_far.symbol()).latched_dimension;
    const Expr& step = so_far.arg(time_of_count);
    std::vector<Expr> own = variables(definition.indices);
    std::vector<std::optional<size_t>> owners;
    for (const Expr& subscript : so_far.args()) {
      owners.emplace_back(std::ranges::find(own, subscript) - own.begin());
    }
    const size_t time = *std::exchange(owners[time_of_count], std::nullopt);
    Tensor& copy = program_.tensors.at(definition.tensor);
    latch(copy, copy.shape, time, so_far.symbol(), std::move(owners));
    own[time] = minus(step, integer(1));
    definition.value = make(Op::If, {make(Op::Equal, {so_far, step}), element,
                                     access(copy.symbol, own, 0, definition.location)});
    definitions_[copy.symbol] = definition;
    latches_[so_far.symbol()].push_back({std::move(definition)});
  }

  void define_function(Definition definition, const Definition& source,
                       const std::vector<Expr>& element) {
    Substitution subscripts;
    for (size_t d = 0; d < element.size(); ++d) {
      subscripts[source.indices[d]] = element[d];
    }
    definition.value = redirected(with_fresh_binders(substitute(source.value, subscripts)));
    definitions_[definition.tensor] = definition;
    statements_.push_back({std::move(definition)});
  }

  Program& program_;
  std::map<Symbol, Definition> definitions_;
  std::map<Pick, Symbol> copies_;
  std::vector<Statement> statements_;
  std::map<Symbol, std::vector<Statement>> latches_;  // By count.
};

}  // namespace

void keep_final_values(Program& program) {
  FinalValues(program).run();
}

}  // namespace weft::frontend
