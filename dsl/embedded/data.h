// What lies behind the handles of the public interface.
#pragma once

#include <weft/weft.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ir/program.h"
#include "ir/syntax.h"
#include "schedule/schedule.h"

namespace weft::detail {

class Ledger;
struct Entry;

enum class Role : uint8_t { Size, Index, Param, Input, InOut, Output, Temporary };

/// One object that the user made. The syntax knows it only by name, so this is what tells two
/// objects with one name apart.
struct Identity {
  Role role = Role::Temporary;
  syntax::Parameter declaration;
  std::vector<std::shared_ptr<const Identity>> uses;  // What its shape mentions.

  const syntax::Name& name() const { return declaration.name; }
};

struct SymbolData {
  std::shared_ptr<const Identity> identity;
  std::shared_ptr<Ledger> ledger;  // Null for what no statement writes.
};

/// The symbols that are free in a piece of syntax, by name. Holding them keeps their statements
/// alive after the user's own handles are gone.
using Mentions = std::map<std::string, std::shared_ptr<const SymbolData>>;

struct ExprData {
  syntax::Expr node;
  Mentions mentions;
};

struct StatementData {
  std::shared_ptr<Entry> entry;
  Mentions mentions;
};

struct ScheduleData {
  schedule::Schedule schedule;
  std::string open_chain;  // The stage that the last chain is turned to, if it can be continued.
};

struct KernelData {
  syntax::Kernel kernel;
  ir::Program program;
  schedule::Schedule schedule;
};

}  // namespace weft::detail
