octavo_need(OCTAVO_XXHASH xxhash.h libxxhash-dev)

octavo_library(queue
  ledger.cc
  log.cc
  queue.cc
  records.cc
  schedule.cc
  segment.cc
  shard.cc
  storage.cc
)
target_include_directories(octavo_queue SYSTEM PRIVATE ${OCTAVO_XXHASH_INCLUDE})
target_link_libraries(octavo_queue PRIVATE octavo::base)

octavo_tests(queue octavo::queue)
