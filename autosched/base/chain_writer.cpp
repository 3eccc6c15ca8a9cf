#include "autosched/base/chain_writer.h"

#include <cstdlib>
#include <memory>
#include <utility>

namespace weft::autosched {
namespace {

syntax::Expr share(syntax::Node node) {
  return std::make_shared<const syntax::Node>(std::move(node));
}

/// The chain that selects a stage: `y.update(0).reduction(1)` for the name that is spelled so.
schedule::Chain selecting(const std::string& name, const ir::Location& location) {
  schedule::Chain chain{{name.substr(0, name.find('.')), location}};
  for (size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
    const size_t bracket = name.find('(', dot);
    chain.directives.push_back({{name.substr(dot + 1, bracket - dot - 1), location},
                                {number(std::stoll(name.substr(bracket + 1)))}});
  }
  return chain;
}

syntax::Expr reference(const std::string& name, const ir::Location& location) {
  const schedule::Chain path = selecting(name, location);
  syntax::Expr expr = name_of(path.stage.text, location);
  for (const schedule::Directive& selector : path.directives) {
    expr =
        share({syntax::Kind::Member, location, selector.name.text, {expr, selector.arguments[0]}});
  }
  return expr;
}

syntax::Expr access_to(const ChainWriter::Element& element, const ir::Location& location) {
  syntax::Node access{syntax::Kind::Access, location, element.tensor};
  for (const auto& [index, offset, scale] : element.subscripts) {
    syntax::Expr subscript = index.empty() ? number(offset) : name_of(index, location);
    if (scale != 1) {
      subscript = operation(ir::Op::Mul, number(scale), subscript);
    }
    if (!index.empty() && offset != 0) {
      subscript =
          operation(offset > 0 ? ir::Op::Add : ir::Op::Sub, subscript, number(std::abs(offset)));
    }
    access.args.push_back(subscript);
  }
  return syntax::make(std::move(access));
}

}  // namespace

syntax::Expr number(int64_t value) {
  return share({.kind = syntax::Kind::Integer,
                .magnitude = static_cast<uint64_t>(std::abs(value)),
                .negative = value < 0});
}

syntax::Expr name_of(const std::string& text, const ir::Location& location) {
  return share({syntax::Kind::Name, location, text});
}

syntax::Expr operation(ir::Op op, const syntax::Expr& a, const syntax::Expr& b) {
  return syntax::make(
      {.kind = syntax::Kind::Operator, .location = a->location, .args = {a, b}, .op = op});
}

ChainWriter::ChainWriter(const schedule::Stage& stage)
    : chain_(selecting(stage.name, stage.location)), selectors_(chain_.directives.size()) {
  for (const schedule::Loop& loop : stage.loops) {
    loops_.insert(loop.variable.name());
  }
}

ChainWriter& ChainWriter::add(const std::string& directive,
                              const std::vector<Argument>& arguments) {
  const ir::Location& location = chain_.stage.location;
  schedule::Directive& added =
      chain_.directives.emplace_back(schedule::Directive{{directive, location}});
  for (const Argument& argument : arguments) {
    if (const auto* name = std::get_if<std::string>(&argument)) {
      added.arguments.push_back(reference(*name, location));
    } else if (const auto* function = std::get_if<Function>(&argument)) {
      syntax::Node call{syntax::Kind::Call, location, function->name};
      for (const int64_t value : function->numbers) {
        call.args.push_back(number(value));
      }
      added.arguments.push_back(share(std::move(call)));
    } else if (const auto* element = std::get_if<Element>(&argument)) {
      added.arguments.push_back(access_to(*element, location));
    } else {
      added.arguments.push_back(number(std::get<int64_t>(argument)));
    }
  }
  return *this;
}

ChainWriter& ChainWriter::because(std::string reason) {
  chain_.reason = std::move(reason);
  return *this;
}

std::string ChainWriter::fresh_loop(std::string wanted, const std::string& filler) {
  while (!loops_.insert(wanted).second) {
    wanted += filler;
  }
  return wanted;
}

void ChainWriter::append_to(schedule::Schedule& schedule) const {
  if (!is_empty()) {
    schedule.chains.push_back(chain_);
  }
}

}  // namespace weft::autosched
