#include "autosched/base/chain_writer.h"

#include <memory>
#include <utility>

namespace weft::autosched {
namespace {

syntax::Expr share(syntax::Node node) {
  return std::make_shared<const syntax::Node>(std::move(node));
}

syntax::Expr number(int64_t value) {
  return share({.kind = syntax::Kind::Integer, .magnitude = static_cast<uint64_t>(value)});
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
  syntax::Expr expr = share({syntax::Kind::Name, location, path.stage.text});
  for (const schedule::Directive& selector : path.directives) {
    expr =
        share({syntax::Kind::Member, location, selector.name.text, {expr, selector.arguments[0]}});
  }
  return expr;
}

}  // namespace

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

std::string ChainWriter::fresh_loop(std::string wanted) {
  while (!loops_.insert(wanted).second) {
    wanted += '_';
  }
  return wanted;
}

void ChainWriter::append_to(schedule::Schedule& schedule) const {
  if (chain_.directives.size() > selectors_) {
    schedule.chains.push_back(chain_);
  }
}

}  // namespace weft::autosched
