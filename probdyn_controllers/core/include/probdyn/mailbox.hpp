// Hands values to the real-time thread without a lock.
#pragma once

#include <array>
#include <atomic>

namespace probdyn {

/// A triple buffer for one writer and one reader. The reader never waits, and gets only the newest value.
template <typename Value>
class Mailbox {
 public:
  explicit Mailbox(const Value& first) : slots_{first, first, first} {}

  void post(const Value& value) {
    slots_.at(writing_) = value;
    writing_ = between_.exchange(writing_ | kFresh) & ~kFresh;
  }

  /// Move on to the newest value, and return whether there was a newer one.
  bool collect() noexcept {
    if ((between_.load() & kFresh) == 0) {
      return false;
    }
    reading_ = between_.exchange(reading_) & ~kFresh;
    return true;
  }

  /// The value that was last collected. It stays as it is until the next.
  [[nodiscard]] const Value& held() const noexcept { return slots_[reading_]; }

 private:
  static constexpr unsigned kFresh = 4;
  static_assert(std::atomic<unsigned>::is_always_lock_free);

  std::array<Value, 3> slots_;
  unsigned writing_ = 0;
  std::atomic<unsigned> between_ = 1;
  unsigned reading_ = 2;
};

}  // namespace probdyn
