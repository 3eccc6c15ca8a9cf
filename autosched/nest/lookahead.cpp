#include "autosched/nest/lookahead.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "autosched/nest/operands.h"
#include "ir/traverse.h"
#include "schedule/reads.h"

namespace weft::autosched {
namespace {

using Element = ChainWriter::Element;
using Subscript = ChainWriter::Subscript;

/// A stencil asks for the row that it will reach after this many tiles.
constexpr int64_t tiles_ahead = 2;

class Lookahead {
 public:
  Lookahead(const Model& model, const Nest& nest, const Plan& plan)
      : model_(model),
        nest_(nest),
        plan_(plan),
        middle_(model.estimates.scope_of(*nest.stage, model.estimates.region(*nest.stage))) {
    for (auto& [index, range] : middle_) {
      range = {range.middle().first, range.middle().first};
    }
  }

  /// A tile takes a part of one line from each of many rows. The next lines are asked for
  /// meanwhile.
  void add_for_transpose(size_t rows, bool streams) {
    const size_t lanes = *plan_.vector;
    if (static_cast<double>(std::min(plan_.block[lanes], nest_.axes[lanes].extent)) <=
        followed_streams) {
      return;
    }
    for (const Operand& operand : nest_.operands) {
      if (operand.is_result && !streams) {
        add(operand, rows, plan_.tile[rows]);
      } else if (operand.is_contiguous(rows) && has(operand.axes, lanes)) {
        add(operand, rows, model_.machine.target().cache_line_bytes / operand.bytes);
      }
    }
  }

  /// Of all the rows that a stencil reads, only the leading one is new. The processor follows that
  /// by itself, unless blocks of an inner axis keep interrupting it.
  void add_for_stencil(size_t rows) {
    if (std::ranges::none_of(element_axes(nest_, plan_) | std::views::drop(1),
                             [&](size_t a) { return has_blocks(nest_, plan_, a); })) {
      return;
    }
    for (const Operand& operand : nest_.operands) {
      const auto spans_rows = [&](const Operand::Step& step) {
        return step.axis != plan_.vector && step.halo > 0;
      };
      if (operand.is_contiguous(*plan_.vector) && std::ranges::any_of(operand.steps, spans_rows)) {
        add(operand, rows, tiles_ahead * plan_.tile[rows]);
      }
    }
  }

  std::vector<Element> elements;

 private:
  /// Clamps are taken to pass, as they do in the middle.
  std::optional<Subscript> linear_form(const ir::Expr& subscript) const {
    const Range here = model_.sizes.range_of(subscript, middle_);
    Subscript form{.offset = static_cast<int64_t>(here.first)};
    for (size_t n = 0; n < middle_.size(); ++n) {
      if (!uses(subscript, middle_[n].first)) {
        continue;
      }
      Scope further = middle_;
      further[n].second.last = ++further[n].second.first;
      const double scale = model_.sizes.range_of(subscript, further).first - here.first;
      if (!form.index.empty() || scale < 1) {
        return std::nullopt;
      }
      form = {middle_[n].first.name(),
              static_cast<int64_t>(here.first - scale * middle_[n].second.first),
              static_cast<int64_t>(scale)};
    }
    return form;
  }

  /// Of the operand's accesses, the one that is furthest on in memory.
  std::optional<Element> leading_element(const Operand& operand) const {
    std::vector<ir::Expr> accesses{operand.access};
    for (const schedule::Read& read : reads_of(*nest_.stage)) {
      if (read.access.symbol() == operand.tensor() && read.binders.empty()) {
        accesses.push_back(read.access);
      }
    }
    std::optional<Element> leading;
    for (const ir::Expr& access : accesses) {
      Element element{operand.tensor().name()};
      for (const ir::Expr& subscript : access.args()) {
        const auto form = subscript->reads_memory ? std::nullopt : linear_form(subscript);
        if (!form) {
          return std::nullopt;
        }
        element.subscripts.push_back(*form);
      }
      if (!leading ||
          (std::ranges::equal(leading->subscripts, element.subscripts, {}, &Subscript::index,
                              &Subscript::index) &&
           std::ranges::lexicographical_compare(leading->subscripts, element.subscripts, {},
                                                &Subscript::offset, &Subscript::offset))) {
        leading = std::move(element);
      }
    }
    return leading;
  }

  /// What the operand reaches `distance` iterations of `axis` later.
  void add(const Operand& operand, size_t axis, int64_t distance) {
    const auto& tensors = model_.request.program.tensors;
    const bool has_name = tensors.contains(operand.tensor()) &&
                          !tensors.at(operand.tensor()).format &&
                          (operand.is_result || operand.can_pack);
    std::optional<Element> element =
        has_name && operand.home == Memory && has(operand.axes, axis) && operand.irregular == 0
            ? leading_element(operand)
            : std::nullopt;
    if (!element) {
      return;
    }
    for (Subscript& subscript : element->subscripts) {
      subscript.offset +=
          subscript.index == nest_.axes[axis].index.name() ? subscript.scale * distance : 0;
    }
    elements.push_back(std::move(*element));
  }

  const Model& model_;
  const Nest& nest_;
  const Plan& plan_;
  Scope middle_;
};

}  // namespace

std::vector<Element> elements_ahead(const Model& model, const Nest& nest, const Plan& plan,
                                    bool streams) {
  const schedule::Stage& stage = *nest.stage;
  std::vector<size_t> rows = element_axes(nest, plan);
  if (!plan.vector || rows.size() < 2 || stage.kind != schedule::StageKind::Definition ||
      stage.reduction || stage.recurrence != 0 || !stage.prefetches.empty() ||
      std::ranges::count(plan.packing, Packing::None) < std::ssize(plan.packing)) {
    return {};
  }
  rows.pop_back();
  Lookahead lookahead(model, nest, plan);
  const auto unrolled = std::ranges::find_if(rows, [&](size_t a) { return plan.tile[a] > 1; });
  if (!nest.transposes(*plan.vector)) {
    lookahead.add_for_stencil(rows.back());
  } else if (unrolled != rows.end()) {
    lookahead.add_for_transpose(*unrolled, streams);
  }
  if (lookahead.elements.empty() || !model.decide(stage, "prefetch", true, true)) {
    return {};
  }
  return std::move(lookahead.elements);
}

}  // namespace weft::autosched
