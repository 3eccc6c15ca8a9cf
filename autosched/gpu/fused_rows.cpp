// One team of threads takes a row through all the stages of a group. Every stage spreads the row
// over the team in the same way, so what one stage leaves in a thread's registers is what the next
// one needs there, and the inputs are read once.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <ranges>

#include "autosched/gpu/elementwise.h"
#include "autosched/gpu/fusion.h"
#include "autosched/gpu/patterns.h"
#include "autosched/gpu/reductions.h"
#include "autosched/gpu/staging.h"
#include "ir/traverse.h"

namespace weft::autosched::gpu {
namespace {

using schedule::Stage;

/// One block would take longer over a longer row than several kernels that use the whole GPU.
constexpr double longest_lonely_row = 32768;

/// A stage of the group, whose loops either pick the row or go along it.
struct Pass {
  GroupStage member;
  Task task;
  Axes along;  // The contiguous one is last.

  const Stage& stage() const { return *member.stage; }
  bool reduces() const { return task.nest.reducing_axes() != 0; }
  bool stores_row() const { return !reduces() && !along.empty(); }
};

AxisSet followed(const GroupStage& member) {
  return std::reduce(member.follows.begin(), member.follows.end(), AxisSet{0}, std::bit_or());
}

class RowFuser {
 public:
  explicit RowFuser(const Host& host) : host_(host), draft_(host.draft), model_(host.draft.model) {}

  bool run() {
    if (!find_rows() || !gather(true)) {
      return false;
    }
    // A row that does not fit in registers is read again, from the caches.
    if (!team_.holds && std::ranges::any_of(passes_ | std::views::drop(1), &Pass::stores_row) &&
        !gather(false)) {
      return false;
    }
    const bool is_lonely = row_.length > longest_lonely_row &&
                           2 * row_.count < model_.request.target.gpu->multiprocessors;
    if (!model_.decide(host_.task.stage(), "fusion", !is_lonely, true)) {
      return false;
    }
    write();
    return true;
  }

 private:
  /// The last reduction before the host says which of its indices pick a row.
  bool find_rows() {
    for (const GroupStage& member :
         host_.grow([](const GroupStage&) { return true; }) | std::views::drop(1)) {
      if (member.stage->reduction) {
        rows_ = followed(member);
        is_shared_ = pattern_of(model_, whole_task(model_, *member.stage)) == Pattern::Rows;
        break;
      }
    }
    return rows_ != 0;
  }

  /// Nothing if the stage does not suit the team.
  std::optional<Pass> pass_of(const GroupStage& member) const {
    Pass pass{member, whole_task(model_, *member.stage)};
    const Nest& nest = pass.task.nest;
    const Axes elements = element_axes(nest);
    std::ranges::copy_if(elements, std::back_inserter(pass.along),
                         [&](size_t a) { return (member.follows[a] & rows_) == 0; });
    const Pattern pattern = pattern_of(model_, pass.task);
    if (!pass.reduces()) {
      const bool is_coalesced =
          pass.along.empty() || !is_shared_ || pass.along.back() == elements.back();
      return pattern == Pattern::Elementwise && is_coalesced ? std::optional(pass) : std::nullopt;
    }
    if (!pass.along.empty() || pattern != (is_shared_ ? Pattern::Rows : Pattern::Elementwise) ||
        choose_reuse(nest, elements).copies > 1) {
      return std::nullopt;
    }
    pass.along = is_shared_ ? row_axes(nest) : inner_axes(nest);
    return pass;
  }

  /// Whether each row of the host needs one row of the stage, and no other does.
  bool stays_in_row(const GroupStage& member) const {
    const auto is_plain = [&](const schedule::Readers::Use& use) {
      return std::ranges::all_of(std::views::iota(size_t{0}, member.follows.size()), [&](size_t d) {
        const ir::Expr& subscript = use.read.access.arg(d);
        return (member.follows[d] & rows_) != 0 ? subscript.op() == ir::Op::Var
                                                : !subscript->reads_memory;
      });
    };
    return (followed(member) & rows_) == rows_ &&
           std::ranges::all_of(model_.estimates.uses_of(member.stage->tensor), is_plain);
  }

  bool gather(bool may_store_rows) {
    passes_.clear();
    for (const GroupStage& member : host_.grow([&](const GroupStage& candidate) {
           const std::optional<Pass> pass =
               stays_in_row(candidate) ? pass_of(candidate) : std::nullopt;
           return pass && (may_store_rows || !pass->stores_row());
         })) {
      std::optional<Pass> pass = pass_of(member);
      if (!pass) {
        return false;
      }
      passes_.push_back(std::move(*pass));
    }
    if (std::ranges::none_of(passes_ | std::views::drop(1), &Pass::reduces)) {
      return false;
    }
    find_inputs();
    choose_team();
    return true;
  }

  /// The dimensions of an operand that go along the row, if it is read element by element.
  std::optional<Axes> row_dimensions(const Pass& pass, const Operand& operand) const {
    const std::vector<ir::Expr>& subscripts = operand.access.args();
    Axes dimensions;
    for (const size_t a : pass.along) {
      const auto own =
          std::ranges::find(subscripts, pass.task.nest.axes[a].index, &ir::Expr::symbol);
      dimensions.push_back(own - subscripts.begin());
    }
    const bool is_plain =
        std::ranges::count(subscripts, ir::Op::Var, &ir::Expr::op) == std::ssize(subscripts) &&
        std::ranges::count(dimensions, subscripts.size()) == 0;
    return is_plain && !dimensions.empty() && can_stage(model_, pass.task, operand)
               ? std::optional(dimensions)
               : std::nullopt;
  }

  /// Finds the tensors of which several stages read the same row.
  void find_inputs() {
    std::map<ir::Symbol, std::vector<std::optional<Axes>>> reads;
    for (const Pass& pass : passes_) {
      for (const Operand& operand : pass.task.nest.operands | std::views::drop(1)) {
        reads[operand.tensor()].push_back(row_dimensions(pass, operand));
      }
    }
    inputs_.clear();
    for (const auto& [tensor, ways] : reads) {
      const auto is_member = [&](const Pass& pass) { return pass.stage().tensor == tensor; };
      if (ways.size() > 1 && ways.front() &&
          std::ranges::count(ways, ways.front()) == std::ssize(ways) &&
          std::ranges::none_of(passes_, is_member)) {
        inputs_[tensor] = *ways.front();
      }
    }
  }

  void choose_team() {
    row_ = {.count = points(host_.task.nest, row_picking_axes()),
            .vector = is_shared_ ? vector_bytes : 1,
            .is_bounded = true};
    row_.held =
        static_cast<int>(std::ssize(inputs_) +
                         std::ranges::count_if(passes_ | std::views::drop(1), &Pass::stores_row));
    for (const Pass& pass : passes_) {
      if (!pass.along.empty()) {
        row_.length = std::max(row_.length, points(pass.task.nest, pass.along));
        row_.vector =
            std::min(row_.vector, vector_width(model_, pass.task.nest, pass.along.back()));
        row_.is_bounded = row_.is_bounded && are_bounded(pass.task.nest, pass.along);
      }
    }
    team_ = is_shared_ ? choose_row_team(model_, host_.task, row_) : team_of(1, row_);
  }

  Axes row_picking_axes() const {
    Axes axes;
    for (size_t d = 0; d < host_.task.stage().indices.size(); ++d) {
      if (has(rows_, d)) {
        axes.push_back(d);
      }
    }
    return axes;
  }

  Names spread(Loops& loops, const Pass& pass) const {
    const Nest& nest = pass.task.nest;
    return pass.along.empty() ? Names()
                              : spread_over_row(loops, spans_of(nest, pass.along), team_,
                                                may_fuse(nest, pass.along));
  }

  void write() {
    const Stage& host = host_.task.stage();
    Loops& own = draft_.loops_of(host);
    const Names inner = spread(own, passes_.front());
    const std::string site =
        spread_rows(own, host_.task, spans_of(host_.task.nest, row_picking_axes()), team_, inner);
    own.because(
        fmt::format("{} takes each row through {} stages", team_.describe(), passes_.size()));
    for (const Pass& pass : passes_ | std::views::drop(1)) {
      Loops& loops = draft_.loops_of(pass.stage());
      loops.add("compute_at", {host.name, site});
      loops.nest(spread(loops, pass));
      loops.because(pass.stores_row()    ? "each thread keeps its part of the row"
                    : !pass.reduces()    ? "every thread of the row needs it"
                    : team_.threads == 1 ? "the row's thread reduces it"
                                         : "the row's threads combine their partial results");
    }
    for (const auto& [tensor, dimensions] : team_.holds ? inputs_ : decltype(inputs_)()) {
      write_input(tensor, dimensions, site);
    }
  }

  void write_input(const ir::Symbol& tensor, const Axes& dimensions, const std::string& site) {
    const Stage& host = host_.task.stage();
    const std::string name = draft_.fresh_stage(tensor.name() + "_row");
    for (const Pass& pass : passes_) {
      if (std::ranges::count(pass.task.nest.operands, tensor, &Operand::tensor) > 0) {
        draft_.loops_of(pass.stage()).add("cache", {tensor.name(), name});
      }
    }
    Spans row;
    for (const size_t d : dimensions) {
      row.push_back({loop_of_copy(d), model_.estimates.shape(tensor)[d].extent()});
    }
    Loops& loops = draft_.copy_of(tensor, name, host.location);
    loops.add("compute_at", {host.name, site});
    loops.nest(spread_over_row(loops, row, team_, true));
    loops.because(fmt::format("the row stays in registers, so `{}` is read once", tensor.name()));
  }

  const Host& host_;
  Draft& draft_;
  const Model& model_;
  AxisSet rows_ = 0;          // The host's indices that pick a row.
  bool is_shared_ = false;    // Rows are contiguous, so threads share them. Otherwise each has one.
  std::vector<Pass> passes_;  // The host's is first.
  std::map<ir::Symbol, Axes> inputs_;
  Row row_;
  RowTeam team_;
};

}  // namespace

bool fuse_rows(const Host& host) {
  return RowFuser(host).run();
}

}  // namespace weft::autosched::gpu
