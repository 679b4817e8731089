// Lets consecutive pieces work on one stretch of memory, each following the last block by block.
// Those must be begun in the order of their numbers, as Pieces::share does.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

namespace octavo::attention {

class Relay {
  struct Baton {
    std::atomic<int> passed{-1};  // The blocks below it are finished. From 0, `memory` is set.
    std::shared_ptr<float[]> memory;
  };

 public:
  explicit Relay(size_t pieces) : batons_(pieces) {}

  // One piece's part. Its end frees the piece that follows, also when an exception brings it.
  class Leg {
   public:
    Leg(Relay& relay, size_t number, bool leads, bool ends);
    Leg(const Leg&) = delete;
    Leg& operator=(const Leg&) = delete;
    ~Leg();

    // Comes first. The leader makes the memory, aligned to 64 bytes; a lone piece gets none.
    float* memory(size_t floats);
    // Until the piece before has finished this block.
    void wait_for(int block) const;
    void finish(int block);

   private:
    void pass(int blocks);

    Baton* before_;  // Null for the leader.
    Baton* after_;   // Null at the end.
    std::shared_ptr<float[]> memory_;
  };

 private:
  std::vector<Baton> batons_;
};

}  // namespace octavo::attention
