#include "dsl/embedded/ledger.h"

#include <fmt/core.h>

#include <atomic>
#include <deque>
#include <set>

#include "dsl/embedded/errors.h"
#include "dsl/embedded/terms.h"

namespace weft::detail {
namespace {

/// Only the order of the numbers is ever used, so nothing that another thread does can show.
uint64_t next_serial() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

using Writers = std::multimap<const Identity*, const Entry*>;

/// The entries that `roots` depend on, by serial. `used` gains the objects that they mention.
std::map<uint64_t, const Entry*> reach(const std::vector<const Identity*>& roots,
                                       const Writers& writers, std::vector<const Identity*>& used) {
  std::map<uint64_t, const Entry*> reached;
  std::set<const Identity*> seen;
  std::deque<const Identity*> pending(roots.begin(), roots.end());
  const auto follow = [&pending](const auto& uses) {
    for (const auto& use : uses) {
      pending.push_back(use.get());
    }
  };
  while (!pending.empty()) {
    const Identity* identity = pending.front();
    pending.pop_front();
    if (!seen.insert(identity).second) {
      continue;
    }
    used.push_back(identity);
    follow(identity->uses);
    for (auto [writer, end] = writers.equal_range(identity); writer != end; ++writer) {
      if (reached.emplace(writer->second->serial, writer->second).second) {
        follow(writer->second->uses);
      }
    }
  }
  return reached;
}

void check_objects(const std::vector<const Identity*>& used,
                   const std::set<const Identity*>& signature) {
  std::map<std::string, const Identity*> by_name;
  for (const Identity* identity : used) {
    const auto& [name, location] = identity->name();
    if (identity->role == Role::Index) {
      continue;  // Each statement has its own.
    }
    require_same(*by_name.emplace(name, identity).first->second, *identity, location);
    if (identity->role != Role::Size && identity->role != Role::Temporary &&
        !signature.contains(identity)) {
      refuse(location, fmt::format("the kernel uses `{}`, but does not list it", name),
             fmt::format("add it to the kernel's {}",
                         identity->role == Role::Output ? "outputs" : "inputs"));
    }
  }
}

}  // namespace

std::shared_ptr<Entry> Ledger::record(syntax::Statement statement,
                                      std::vector<const Identity*> writes,
                                      const Mentions& mentions) {
  auto ledger = std::make_shared<Ledger>();
  for (const auto& [name, symbol] : mentions) {
    if (symbol->ledger) {
      ledger = join(ledger, current(symbol->ledger));
    }
  }
  return ledger->entries_.emplace_back(std::make_shared<Entry>(
      Entry{next_serial(), std::move(statement), std::move(writes), identities(mentions)}));
}

std::vector<syntax::Statement> Ledger::collect(const std::vector<Symbol>& signature) {
  std::vector<const Identity*> roots;
  std::set<std::shared_ptr<Ledger>> ledgers;
  for (const Symbol& symbol : signature) {
    roots.push_back(symbol.data()->identity.get());
    if (symbol.data()->ledger) {
      ledgers.insert(current(symbol.data()->ledger));
    }
  }
  Writers writers;
  for (const auto& ledger : ledgers) {
    for (const auto& entry : ledger->entries_) {
      for (const Identity* tensor : entry->writes) {
        if (!entry->is_nested) {
          writers.emplace(tensor, entry.get());
        }
      }
    }
  }
  std::vector<const Identity*> used;
  std::vector<syntax::Statement> statements;
  for (const auto& [serial, entry] : reach(roots, writers, used)) {
    statements.push_back(entry->statement);
  }
  check_objects(used, {roots.begin(), roots.end()});
  return statements;
}

std::shared_ptr<Ledger> Ledger::current(std::shared_ptr<Ledger> ledger) {
  while (ledger->moved_to_) {
    ledger = ledger->moved_to_;
  }
  return ledger;
}

/// The smaller moves into the larger, which keeps the chains of `moved_to_` short.
std::shared_ptr<Ledger> Ledger::join(std::shared_ptr<Ledger> a, std::shared_ptr<Ledger> b) {
  if (a != b) {
    if (a->entries_.size() < b->entries_.size()) {
      std::swap(a, b);
    }
    a->entries_.insert(a->entries_.end(), b->entries_.begin(), b->entries_.end());
    b->entries_.clear();
    b->moved_to_ = a;
  }
  return a;
}

}  // namespace weft::detail
