// Tells the detector what one block does with plain accesses, copies, fences and barriers.
#pragma once

#include "witness/hazards.h"

namespace syncprove::witness {

class BlockWatcher : public Observer {
 public:
  /// The block's first thread is the detector's `first_thread`.
  explicit BlockWatcher(Hazards& hazards, unsigned first_thread = 0) : hazards_(hazards), first_thread_(first_thread) {}

  void touch(const Touch& touch) override { hazards_.touch(touch); }
  void commit(unsigned thread) override { hazards_.commit(number(thread), ir::Queue::Copy); }
  void wait(unsigned thread, ir::ValueId /*instruction*/, const ir::SyncPoint& wait) override {
    hazards_.wait(number(thread), wait);
  }
  void barrier() override { hazards_.meet_all(); }
  void order_all() override { hazards_.forget_all(); }
  void warp_barrier(unsigned warp, uint32_t lanes) override {
    hazards_.meet_in_warp(number(warp * ir::kWarpSize), lanes);
  }
  void fence(unsigned thread, ir::ValueId /*instruction*/, uint64_t step) override {
    hazards_.fence(number(thread), step);
  }
  void exit(unsigned thread) override { hazards_.exit(number(thread)); }

 protected:
  unsigned number(unsigned thread) const { return first_thread_ + thread; }

  Hazards& hazards_;

 private:
  unsigned first_thread_;
};

}  // namespace syncprove::witness
