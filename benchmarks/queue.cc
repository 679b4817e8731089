// Synced puts, leases and acknowledgements of 100-byte tasks, beside SQLite and a bare file.
//
//   queue_benchmark FOLDER    (on the disk to be measured)
#include "octavo/queue.h"

#include <sqlite3.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <thread>

#include "base/error.h"
#include "base/files.h"

namespace octavo {
namespace {

const std::string payload(100, 'x');

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void cycle(Queue& queue, size_t batch, size_t rounds) {
  const std::vector<NewTask> tasks(batch, {payload});
  for (size_t round = 0; round < rounds; ++round) {
    queue.put(tasks);
    std::vector<TaskId> ids;
    for (const LeasedTask& task : queue.lease(batch)) ids.push_back(task.lease.id);
    queue.acknowledge(ids);
  }
}

void run_octavo(const fs::path& folder, size_t batch, size_t rounds) {
  Queue queue{folder};
  cycle(queue, batch, rounds);
}

void run_octavo_threads(const fs::path& folder, size_t batch, size_t rounds) {
  Queue queue{folder};
  std::array<std::jthread, 8> threads;
  for (auto& thread : threads) thread = std::jthread{cycle, std::ref(queue), batch, rounds / 8};
}

// The disk's own limit: the same two syncs a round, and no state.
void run_bare_file(const fs::path& folder, size_t batch, size_t rounds) {
  File file{folder / "file", File::Mode::append};
  const std::array writes{std::string(batch * payload.size(), 'x'), std::string(batch * 3, 'x')};
  for (size_t write = 0; write < 2 * rounds; ++write) {
    file.write(writes[write % 2]);
    file.sync();
  }
}

// Spared the leases: it only inserts, selects and deletes.
void run_sqlite(const fs::path& folder, size_t batch, size_t rounds) {
  sqlite3* db = nullptr;
  const auto check = [&db](int status) {
    if (status != SQLITE_OK && status != SQLITE_DONE) throw Error{Code::io, sqlite3_errmsg(db)};
  };
  const auto execute = [&](const std::string& sql) {
    const auto on_row = [](void*, int, char**, char**) { return 0; };
    check(sqlite3_exec(db, sql.c_str(), on_row, nullptr, nullptr));
  };
  check(sqlite3_open((folder / "tasks.db").c_str(), &db));
  execute("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL");
  execute("CREATE TABLE tasks(id INTEGER PRIMARY KEY, payload BLOB)");
  sqlite3_stmt* insert = nullptr;
  check(sqlite3_prepare_v2(db, "INSERT INTO tasks(payload) VALUES(?)", -1, &insert, nullptr));
  check(sqlite3_bind_blob64(insert, 1, payload.data(), payload.size(), SQLITE_STATIC));
  for (size_t round = 0; round < rounds; ++round) {
    execute("BEGIN");
    for (size_t task = 0; task < batch; ++task) {
      check(sqlite3_step(insert));
      check(sqlite3_reset(insert));
    }
    execute(concat("COMMIT; SELECT payload FROM tasks ORDER BY id LIMIT ", batch));
    execute(concat("DELETE FROM tasks WHERE id <= ", batch));
  }
  sqlite3_finalize(insert);
  sqlite3_close(db);
}

void compare(const fs::path& folder, size_t batch, size_t rounds) {
  const std::array runs{run_octavo, run_octavo_threads, run_sqlite, run_bare_file};
  std::printf("%5zu", batch);
  for (const auto run : runs) {
    std::array<double, 3> seconds{};
    for (double& taken : seconds) {
      make_folders(folder);
      taken = seconds_of([&] { run(folder, batch, rounds); });
      fs::remove_all(folder);
    }
    std::ranges::sort(seconds);
    std::printf(" %11.0f", static_cast<double>(batch * rounds) / seconds[1]);
  }
  std::printf("\n");
}

void measure_backlog(const fs::path& folder) {
  {
    Queue queue{folder};
    const std::vector<NewTask> tasks(10'000, {payload});
    for (int round = 0; round < 100; ++round) queue.put(tasks);
  }
  const double seconds = seconds_of([&] { const Queue reopened{folder}; });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("a million waiting tasks: reopened in %.2f s, peak memory %ld MiB\n", seconds,
              usage.ru_maxrss >> 10);
  fs::remove_all(folder);
}

}  // namespace
}  // namespace octavo

int main(int argc, char** argv) {
  const auto folder = std::filesystem::path{argc == 2 ? argv[1] : ""} / "queue-benchmark";
  if (argc != 2 || std::filesystem::exists(folder)) {
    std::fputs("usage: queue_benchmark FOLDER, where FOLDER/queue-benchmark is free\n", stderr);
    return 2;
  }
  octavo::measure_backlog(folder);
  std::puts(
      "tasks a second, median of three\nbatch      Octavo   8 threads      SQLite   bare file");
  octavo::compare(folder, 1, 400);
  octavo::compare(folder, 100, 400);
  octavo::compare(folder, 1000, 800);
}
