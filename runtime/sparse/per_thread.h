// Objects that threads add and find without a lock, each thread seeing its own.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "runtime/scratch.h"

namespace weft::runtime {

template <class T>
class PerThread {
 public:
  PerThread() = default;
  PerThread(const PerThread&) = delete;
  PerThread& operator=(const PerThread&) = delete;
  ~PerThread() { clear(); }

  /// One of this thread's objects that `is_wanted` accepts, or null.
  template <class Predicate>
  T* find(Predicate is_wanted) {
    const uintptr_t thread = this_thread();
    Node* node = head_of(thread).load(std::memory_order_acquire);
    while (node != nullptr && (node->thread != thread || !is_wanted(node->object))) {
      node = node->next;
    }
    return node == nullptr ? nullptr : &node->object;
  }

  /// Null if memory ran out.
  T* add() {
    Node* node = create<Node>();
    if (node == nullptr) {
      return nullptr;
    }
    std::atomic<Node*>& head = head_of(node->thread);
    node->next = head.load(std::memory_order_acquire);
    while (!head.compare_exchange_weak(node->next, node, std::memory_order_acq_rel)) {
    }
    return &node->object;
  }

  /// These two deal with every thread's objects, which must not be in use.
  template <class Visitor>
  void for_each(Visitor visit) {
    for (const std::atomic<Node*>& head : heads_) {
      for (Node* node = head.load(std::memory_order_acquire); node != nullptr; node = node->next) {
        visit(node->object);
      }
    }
  }
  void clear() {
    for (std::atomic<Node*>& head : heads_) {
      for (Node* node = head.load(std::memory_order_acquire); node != nullptr;) {
        destroy(std::exchange(node, node->next));
      }
      head.store(nullptr, std::memory_order_relaxed);
    }
  }

 private:
  struct Node {
    uintptr_t thread = this_thread();
    Node* next = nullptr;
    alignas(64) T object;  // Its writes must not disturb the threads that are passing by.
  };

  static uintptr_t this_thread() { return reinterpret_cast<uintptr_t>(__builtin_thread_pointer()); }

  std::atomic<Node*>& head_of(uintptr_t thread) {
    return heads_[thread * 0x9e3779b97f4a7c15 >> 60];
  }

  std::array<std::atomic<Node*>, 16> heads_{};
};

}  // namespace weft::runtime
