#include "schedule/recurrence/repair.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "ir/index/polynomial.h"
#include "ir/print_syntax.h"
#include "schedule/recurrence/shared_directives.h"

namespace weft::schedule {
namespace {

constexpr int max_trials = 16;
constexpr size_t max_edits = 4;
/// A steeper one would be fitted to the sizes of the witness.
constexpr int64_t max_suggested_skew = 4;

/// A schedule with all directives of one stage in its last segment, and how it differs in words.
struct Draft {
  std::vector<Segment> segments;
  std::vector<std::string> edits;

  std::vector<Directive>& chain() { return segments.back().directives; }
};

std::string spelled(const Directive& directive) {
  std::vector<std::string> arguments;
  for (const syntax::Expr& argument : directive.arguments) {
    arguments.push_back(syntax::excerpt(argument));
  }
  return fmt::format("`{}({})`", directive.name.text, fmt::join(arguments, ", "));
}

Draft focused_on(const std::string& stage, Draft draft) {
  Segment whole{stage};
  std::erase_if(draft.segments, [&](const Segment& segment) {
    if (segment.stage == stage) {
      whole.directives.insert(whole.directives.end(), segment.directives.begin(),
                              segment.directives.end());
    }
    return segment.stage == stage;
  });
  draft.segments.push_back(std::move(whole));
  return draft;
}

Draft with_inserted(Draft draft, std::ptrdiff_t position, const Directive& directive) {
  std::vector<Directive>& chain = draft.chain();
  draft.edits.push_back(
      position < std::ssize(chain)
          ? fmt::format("put {} before {}", spelled(directive), spelled(chain[position]))
          : fmt::format("add {} to `{}`", spelled(directive), draft.segments.back().stage));
  chain.insert(chain.begin() + position, directive);
  return draft;
}

Directive skew_of(const std::string& outer, const std::string& inner, int64_t factor) {
  Directive skew = directive_of("skew", {outer, inner}, {});
  skew.arguments.push_back(std::make_shared<const syntax::Node>(
      syntax::Node{.kind = syntax::Kind::Integer,
                   .magnitude = static_cast<uint64_t>(std::abs(factor)),
                   .negative = factor < 0}));
  return skew;
}

/// Skews that cancel the witness's distance in one index, those that point backwards first.
void add_skews(const Violation& violation, Draft draft, std::deque<Draft>& drafts) {
  const auto is_reverse = [](const Directive& one) { return one.name.text == "reverse"; };
  const auto start = std::ranges::find_if_not(draft.chain(), is_reverse) - draft.chain().begin();
  const auto& distances = violation.distances;
  const auto outer = std::ranges::find_if(distances, [](auto& one) { return one.second != 0; });
  if (outer == distances.end()) {
    return;
  }
  std::vector inner(outer + 1, distances.end());
  std::ranges::stable_sort(inner, {}, [](const auto& one) { return one.second > 0; });
  for (const auto& [index, distance] : inner) {
    const int64_t steepness = ir::ceil_divide(std::abs(distance), std::abs(outer->second));
    const Directive skew = skew_of(outer->first, index,
                                   (distance < 0) == (outer->second > 0) ? steepness : -steepness);
    const auto old = std::ranges::find_if(draft.chain(), [&](const Directive& one) {
      return one.name.text == "skew" && one.arguments[0]->text == outer->first &&
             one.arguments[1]->text == index;
    });
    if (steepness == 0 || steepness > max_suggested_skew) {
      continue;
    }
    if (old == draft.chain().end()) {
      drafts.push_back(with_inserted(draft, start, skew));
    } else if (spelled(*old) != spelled(skew)) {
      Draft& changed = drafts.emplace_back(draft);
      // The old one may itself be a suggestion.
      std::erase_if(changed.edits, [&](const std::string& edit) {
        return edit.starts_with("put " + spelled(*old));
      });
      changed.edits.push_back(changed.edits.size() < draft.edits.size()
                                  ? fmt::format("put {} first", spelled(skew))
                                  : fmt::format("write {} for {}", spelled(skew), spelled(*old)));
      changed.chain()[old - draft.chain().begin()] = skew;
    }
  }
}

/// For a loop whose iterations run at once: another loop, or a wavefront around this one.
void add_other_loops(const Violation& violation, Draft draft, std::deque<Draft>& drafts) {
  const std::string name = violation.kind == ir::LoopKind::Parallel ? "parallel" : "vectorize";
  const auto found = std::ranges::find_if(draft.chain(), [&](const Directive& directive) {
    return directive.name.text == name && violation.loop.starts_with(directive.arguments[0]->text);
  });
  if (found == draft.chain().end()) {
    return;
  }
  const auto position = found - draft.chain().begin();
  const std::string own = found->arguments[0]->text;
  std::vector<std::string> others = violation.loops;
  const auto inner = std::ranges::find(others, own);
  const std::vector<std::string> outer(others.begin(), inner);
  if (name == "vectorize") {
    std::ranges::reverse(others);
  }
  for (const std::string& other : draft.edits.empty() ? others : std::vector<std::string>()) {
    if (other != own && other != violation.loop) {
      Draft moved = draft;
      Directive& directive = moved.chain()[position];
      directive.arguments[0] = directive_of(name, {other}, {}).arguments[0];
      moved.edits.push_back(fmt::format("use {} instead", spelled(directive)));
      drafts.push_back(std::move(moved));
    }
  }
  if (!outer.empty() && !draft.segments.back().has("wavefront")) {
    drafts.push_back(with_inserted(draft, position,
                                   directive_of("wavefront", {outer.back(), own, "front"}, {})));
  }
}

void add_removals(const Violation& violation, Draft draft, std::deque<Draft>& drafts) {
  for (std::ptrdiff_t position = 0; position < std::ssize(draft.chain()); ++position) {
    const Directive& directive = draft.chain()[position];
    if (ir::to_string(directive.name.location) == ir::to_string(violation.location)) {
      Draft without = draft;
      without.edits.push_back("remove " + spelled(directive));
      without.chain().erase(without.chain().begin() + position);
      drafts.push_back(std::move(without));
    }
  }
}

void add_edits(const Violation& violation, const Draft& before, std::deque<Draft>& drafts) {
  if (violation.stage.empty() || before.edits.size() == max_edits) {
    return;
  }
  Draft draft = focused_on(violation.stage, before);
  if (violation.kind != ir::LoopKind::Serial) {
    add_other_loops(violation, draft, drafts);
    return;
  }
  add_skews(violation, draft, drafts);
  if (before.edits.empty() && !draft.segments.back().has("reverse")) {
    drafts.push_back(with_inserted(draft, std::ssize(draft.chain()),
                                   directive_of("reverse", {violation.loop}, {})));
  }
}

}  // namespace

std::string suggest_repair(const Violation& violation, const std::vector<Segment>& segments,
                           const OrderTrial& trial) {
  if (violation.has_no_plain_order) {
    return "no nest of loops is known to be valid for this recurrence; with no directives on it, "
           "its order is found at run time";
  }
  std::deque<Draft> drafts;
  add_edits(violation, {segments}, drafts);
  std::deque<Draft> last_resorts;
  if (!violation.stage.empty()) {
    add_removals(violation, focused_on(violation.stage, {segments}), last_resorts);
  }
  for (int trials = 0; !drafts.empty() || !last_resorts.empty(); ++trials) {
    const bool is_last_resort = drafts.empty() || trials >= max_trials;
    std::deque<Draft>& queue = is_last_resort ? last_resorts : drafts;
    if (queue.empty()) {
      break;
    }
    const Draft draft = std::move(queue.front());
    queue.pop_front();
    try {
      const std::optional<Violation> next = trial(draft.segments);
      if (!next) {
        return fmt::format("{}", fmt::join(draft.edits, ", and "));
      }
      // Moving a directive to another loop is a suggestion only if that is all it takes.
      if (!is_last_resort && !draft.edits.back().starts_with("use")) {
        add_edits(*next, draft, drafts);
      }
    } catch (const ir::Error&) {
      continue;  // This edit is refused for another reason.
    }
  }
  return violation.stage.empty()
             ? "keep placements, packs and reduction loops inside the loops that carry the "
               "recurrence"
             : "keep the loops that carry the recurrence outermost, serial and in their order";
}

}  // namespace weft::schedule
