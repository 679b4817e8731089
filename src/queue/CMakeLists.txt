octavo_need(OCTAVO_XXHASH xxhash.h libxxhash-dev)

octavo_library(queue
  cluster_folder.cc
  cluster_shard.cc
  journal.cc
  ledger.cc
  log.cc
  queue.cc
  records.cc
  rules.cc
  schedule.cc
  segment.cc
  shard.cc
  storage.cc
)
target_include_directories(octavo_queue SYSTEM PRIVATE ${OCTAVO_XXHASH_INCLUDE})
target_link_libraries(octavo_queue PRIVATE octavo::base)

octavo_extension(queue)
if(OCTAVO_PYTHON)
  target_compile_definitions(octavo_queue_python PRIVATE OCTAVO_VERSION="${PROJECT_VERSION}")
endif()

octavo_tests(queue octavo::queue)

if(OCTAVO_BENCHMARKS)
  octavo_need(OCTAVO_SQLITE sqlite3.h libsqlite3-dev sqlite3)
  add_executable(queue_benchmark ${PROJECT_SOURCE_DIR}/benchmarks/queue.cc)
  target_include_directories(queue_benchmark PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(queue_benchmark PRIVATE octavo::queue octavo::base ${OCTAVO_SQLITE})
endif()
