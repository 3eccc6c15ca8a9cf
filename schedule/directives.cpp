#include "schedule/directives.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "ir/index/arithmetic.h"
#include "ir/limits.h"
#include "ir/resolve_format.h"
#include "ir/traverse.h"
#include "schedule/cache.h"
#include "schedule/directive_arguments.h"
#include "schedule/gpu_directives.h"
#include "schedule/index_form.h"
#include "schedule/reduction_stages.h"
#include "schedule/skip.h"
#include "schedule/statistics.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// Outputs and updated tensors are computed and stored whole, at root.
void require_on_demand(const Call& call) {
  if (is_on_demand(call.pipeline, call.stage)) {
    return;
  }
  const bool is_output = call.pipeline.program.tensor(call.stage.tensor).role == Role::Output;
  call.refuse(fmt::format("`{}` does not apply to {}: {} is computed and stored whole, at root",
                          call.directive.name.text, describe(call.stage),
                          is_output ? "an output" : "a tensor with updates"),
              "use it on a temporary that has no updates");
}

LoopReference other_loop(const Call& call) {
  return {call.directive.arguments[0], call.name(1)};
}

void compute_root(const Call& call) {
  call.stage.compute_at = call.own_loop(0);
  call.stage.inlined.reset();
}

void compute_inline(const Call& call) {
  require_on_demand(call);
  if (call.stage.recurrence != 0 &&
      call.pipeline.program.tensor(call.stage.tensor).role != Role::Function) {
    call.refuse(fmt::format("cannot inline {}, which is declared and depends on itself",
                            describe(call.stage)),
                "inline only the temporaries of a recurrence that have no `let`");
  }
  call.stage.compute_at.reset();
  call.stage.inlined = call.location();
}

void compute_at(const Call& call) {
  require_on_demand(call);
  call.stage.compute_at = other_loop(call);
  call.stage.inlined.reset();
}

void compute_with(const Call& call) {
  call.stage.compute_with = other_loop(call);
}

void store_root(const Call& call) {
  call.stage.store_at = call.own_loop(0);
}

void store_at(const Call& call) {
  require_on_demand(call);
  call.stage.store_at = other_loop(call);
}

void fold(const Call& call) {
  require_on_demand(call);
  const size_t dimension = call.dimension(0);
  std::erase_if(call.stage.folds, [&](const Fold& old) { return old.dimension == dimension; });
  call.stage.folds.push_back(
      {dimension, call.count() > 1 ? call.integer(1, 1, max_split_factor) : 0, call.location()});
}

void layout(const Call& call) {
  const Role role = call.pipeline.program.tensor(call.stage.tensor).role;
  if (call.stage.kind != StageKind::Definition || role == Role::Output) {
    call.refuse(fmt::format("the layout of {} cannot change", describe(call.stage)),
                "use `layout` on the definition of a temporary, or `pack` an input");
  }
  std::vector<size_t> order;
  for (size_t i = 0; i < call.count(); ++i) {
    if (std::ranges::count(order, call.dimension(i)) == 0) {
      order.push_back(call.dimension(i));
    }
  }
  if (order.size() != call.count() || order.size() != call.stage.indices.size()) {
    call.refuse(fmt::format("`layout` must name each index of {} once", describe(call.stage)),
                "list them outermost first; the last one is contiguous");
  }
  call.stage.layout = order;
}

void pack(const Call& call) {
  const Symbol tensor = call.tensor(0);
  if (std::ranges::count(call.stage.packs, tensor, &Pack::tensor) > 0) {
    call.refuse(fmt::format("{} already packs `{}`", describe(call.stage), tensor.name()),
                "keep one `pack` for each tensor");
  }
  call.stage.packs.push_back({tensor, call.own_loop(1)});
}

void accumulate(const Call& call) {
  call.stage.accumulate = call.own_loop(0);
}

void prefetch(const Call& call) {
  if (call.count() == 3) {
    call.stage.prefetches.push_back(
        {{}, call.tensor(0), call.integer(2, 0, max_split_factor), call.own_loop(1)});
    return;
  }
  if (call.directive.arguments[0]->kind != syntax::Kind::Access) {
    call.refuse_argument(0, "`prefetch` needs an element, or a tensor and a distance",
                         fmt::format("write `{}`", call.usage));
  }
  // The checker knows indices as I64, which those that `rfactor` made are not.
  std::vector<Symbol> indices;
  Substitution own;
  for (const Stage* stage = &call.stage; stage != nullptr; stage = stage->block) {
    for (const Binder& binder : all_indices(*stage)) {
      indices.emplace_back(binder.index.name(), Scalar::I64);
      own[indices.back()] = index_var(binder.index);
    }
  }
  const Expr element = call.check_element(indices, call.directive.arguments[0]);
  const Program& program = call.pipeline.program;
  IndexForm form(program);
  std::vector<Expr> subscripts;
  for (const Expr& subscript : element.args()) {
    subscripts.push_back(substitute(form.index(substitute(subscript, program.fixed)), own));
  }
  const auto& padding = program.tensor(element.symbol()).padding;
  const Symbol tensor = padding ? padding->source : element.symbol();
  call.stage.prefetches.push_back({access(tensor, subscripts), tensor, 0, call.own_loop(1)});
}

/// Stores a temporary sparsely. Its fill is the value that it has where its operands are absent.
void format(const Call& call) {
  require_on_demand(call);
  Tensor& tensor = call.pipeline.program.tensors.at(call.stage.tensor);
  tensor.format = resolve_format(format_of_arguments(call.directive.arguments, call.location()),
                                 tensor.symbol.name(), tensor.rank);
}

void atomic(const Call& call) {
  call.stage.atomic = call.location();
}
void strict(const Call& call) {
  call.stage.strict = call.location();
}
void stream(const Call& call) {
  call.stage.streamed = call.location();
}

void prepare(const Call& call) {
  require_on_demand(call);
  call.stage.prepared = call.location();
}

/// Estimates and `auto` speak to the automatic scheduler, and change nothing here.
void estimate(const Call& call) {
  const std::string size = call.name(0).text;
  const Program& program = call.pipeline.program;
  if (const Tensor* tensor = estimated_tensor(program, call.directive)) {
    stated_statistics(call, *tensor);
    return;
  }
  const bool known =
      std::ranges::any_of(program.sizes, [&](const auto& b) { return b.size.name() == size; }) ||
      std::ranges::any_of(program.parameters, [&](const Symbol& parameter) {
        return parameter.name() == size && program.tensor(parameter).role == Role::Scalar;
      });
  if (!known) {
    call.refuse_argument(
        0, fmt::format("`{}` is not a size, a scalar parameter or a sparse input", size),
        "name one from the kernel's parameters");
  }
  call.integer(1, 0, max_extent);
  if (call.count() > 2) {
    call.refuse_argument(2, "a size has just one estimate", "write `estimate(size, n)`");
  }
}

void automatic(const Call& /*unused*/) {}

/// `plan` has made this rewrite before the stage had loops: see `online_softmax.h`.
void online_softmax(const Call& call) {
  if (!is_online_softmax(call.stage)) {
    call.refuse(fmt::format("`online_softmax` does not apply to {}, which a directive made",
                            describe(call.stage)),
                "use it on a definition of the kernel");
  }
}

/// A program is rewritten before it has stages: see `rewrite/rewrites.h`.
void rewrite(const Call& call) {
  throw std::logic_error(call.directive.name.text + " has not been applied to the program");
}

/// What the first arguments name: see `directive_arguments.h`.
struct Names {
  size_t loops_taken = 0;
  size_t loops_made = 0;  // They come next.
  bool host = false;
  bool stored_tensor = false;
};

constexpr Names loops(size_t taken, size_t made = 0) {
  return {.loops_taken = taken, .loops_made = made};
}
constexpr Names host{.host = true};
constexpr Names stored_tensor{.stored_tensor = true};

struct Entry {
  std::string_view usage;
  size_t fewest_arguments;
  size_t most_arguments;
  void (*apply)(const Call&);
  Names names;

  std::string_view name() const { return usage.substr(0, usage.find('(')); }
};

constexpr auto table = std::to_array<Entry>({
    {"split(loop, outer, inner, n[, tail])", 4, 5, split, loops(1, 2)},
    {"tile(i, j, io, jo, ii, ji, ni, nj[, tail])", 8, 9, tile, loops(2, 4)},
    {"fuse(outer, inner, fused)", 3, 3, fuse, loops(2, 1)},
    {"reorder(outermost, ..., innermost)", 1, max_loops, reorder, loops(max_loops)},
    {"reverse(loop)", 1, 1, reverse, loops(1)},
    {"skew(outer, inner, factor)", 3, 3, skew, loops(2)},
    {"wavefront(outer, inner, front)", 3, 3, wavefront, loops(2, 1)},
    {"vectorize(loop[, n[, tail]])", 1, 3, vectorize, loops(1)},
    {"unroll(loop[, n[, tail]])", 1, 3, unroll, loops(1)},
    {"parallel(loop)", 1, 1, parallel, loops(1)},
    {"gpu_blocks(loop[, loop[, loop]])", 1, 3, gpu_blocks, loops(3)},
    {"gpu_threads(loop[, n])", 1, 2, gpu_threads, loops(1)},
    {"gpu_lanes(loop[, n])", 1, 2, gpu_lanes, loops(1)},
    {"tensorize(rows, columns, depth)", 3, 3, tensorize},
    {"split_pos(loop, outer, inner, n)", 4, 4, split_pos, loops(1, 2)},
    {"bundle(loop, n)", 2, 2, bundle, loops(1)},
    {"merge(loop, fingers | gallop | lookup)", 2, 2, merge},
    {"convert(input, csr)` or `convert(input, dense, hash)", 2, max_rank + 3, convert},
    {"if_sparse(operand, new_stage, n)", 3, 3, automatic},  // `plan` has made this rewrite.
    {"format(csr)` or `format(dense, compressed)", 1, max_rank + 2, format},
    {"compute_root()", 0, 0, compute_root},
    {"compute_inline()", 0, 0, compute_inline},
    {"compute_at(stage, loop)", 2, 2, compute_at, host},
    {"compute_with(stage, loop)", 2, 2, compute_with, host},
    {"store_root()", 0, 0, store_root},
    {"store_at(stage, loop)", 2, 2, store_at, host},
    {"fold(index[, n])", 1, 2, fold},
    {"layout(outermost, ..., innermost)", 0, max_rank, layout},
    {"pack(tensor[, loop])", 1, 2, pack, stored_tensor},
    {"cache(tensor, new_stage)", 2, 2, cache, stored_tensor},
    {"store_in(global | shared | registers)", 1, 1, store_in},
    {"double_buffer()", 0, 0, double_buffer},
    {"skip([index])", 0, 1, skip},
    {"persistent()", 0, 0, persistent},
    {"accumulate([loop])", 0, 1, accumulate},
    {"substitute(temporary)", 1, 1, rewrite},
    {"flatten()", 0, 0, rewrite},
    {"expand(new_stages)", 1, 1, rewrite},
    {"factor(new_stage, indices...)", 2, max_loops + 1, rewrite},
    {"dot(index, new_stages, u8, i8)", 4, 4, rewrite},
    {"halve(new_stages)", 1, 1, rewrite},
    {"rfactor(loop, new_stage)", 2, 2, rfactor},
    {"online_softmax(block, n)", 2, 2, online_softmax},
    {"atomic()", 0, 0, atomic},
    {"prefetch(element, loop)` or `prefetch(tensor, loop, distance)", 2, 3, prefetch,
     stored_tensor},
    {"strict()", 0, 0, strict},
    {"stream()", 0, 0, stream},
    {"prepare()", 0, 0, prepare},
    {"estimate(size, n)` or `estimate(tensor, entries, facts...)", 2, max_loops, estimate},
    {"auto()", 0, 0, automatic},
});

const Entry& entry_of(const Directive& directive) {
  const auto* entry = std::ranges::find(table, directive.name.text, &Entry::name);
  if (entry == table.end()) {
    throw Error(directive.name.location,
                fmt::format("there is no directive `{}`", directive.name.text),
                "the directives are " + quoted_list(directive_names()));
  }
  return *entry;
}

Names names_of(const Directive& directive) {
  const auto* entry = std::ranges::find(table, directive.name.text, &Entry::name);
  return entry != table.end() ? entry->names : Names();
}

}  // namespace

std::vector<std::string> directive_names() {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const Entry& entry : table) {
    names.emplace_back(entry.name());
  }
  return names;
}

LoopNames loops_in(const Directive& directive) {
  const Names names = names_of(directive);
  const size_t count = std::min(directive.arguments.size(), names.loops_taken + names.loops_made);
  LoopNames found;
  for (size_t n = 0; n < count; ++n) {
    (n < names.loops_taken ? found.taken : found.made).push_back(directive.arguments[n]->text);
  }
  return found;
}

bool names_host(const Directive& directive) {
  return names_of(directive).host && directive.arguments.size() == 2;
}

bool names_stored_tensor(const Directive& directive) {
  return names_of(directive).stored_tensor && !directive.arguments.empty();
}

Call call_of(Pipeline& pipeline, Stage& stage, const Directive& directive,
             const ElementChecker& check_element) {
  const Entry& entry = entry_of(directive);
  const Call call{pipeline, stage, directive, check_element, entry.usage};
  if (call.count() < entry.fewest_arguments || call.count() > entry.most_arguments) {
    call.refuse(fmt::format("`{}` does not take {} argument{}", directive.name.text, call.count(),
                            call.count() == 1 ? "" : "s"),
                fmt::format("write `{}`", entry.usage));
  }
  return call;
}

const Tensor* estimated_tensor(const Program& program, const Directive& directive) {
  if (directive.name.text != "estimate" || directive.arguments.empty() ||
      directive.arguments[0]->kind != syntax::Kind::Name) {
    return nullptr;
  }
  for (const Symbol& parameter : program.parameters) {
    const Tensor& tensor = program.tensor(parameter);
    if (parameter.name() == directive.arguments[0]->text && tensor.role == Role::Input &&
        tensor.format) {
      return &tensor;
    }
  }
  return nullptr;
}

void apply_directive(Pipeline& pipeline, Stage& stage, const Directive& directive,
                     const ElementChecker& check_element) {
  entry_of(directive).apply(call_of(pipeline, stage, directive, check_element));
}

}  // namespace weft::schedule
