// Measures how fast this processor can multiply, with the instructions that Octavo's kernels use
// and nothing else: cpu_peak [THREADS]
//
// Prints a JSON object of billions of operations a second; a product and its addition are two.
// OCTAVO_INSTRUCTION_SET applies. The Python benchmarks run this to give their shares of the peak.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "attention/cpu/targets.h"
#include "base/processor.h"
#include "base/threads.h"

#define HWY_BROKEN_EMU128 0
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "benchmarks/cpu_peak.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include "attention/cpu/amx.h"
#include "encoder/cpu/integer_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace octavo::encoder::cpu::HWY_NAMESPACE {
namespace {

namespace amx = attention::amx;

constexpr int repeats = 1 << 12;

struct Fma {
  static HWY_INLINE void add(Words x, Words w, Words& sums) {
#if HWY_TARGET <= HWY_AVX2
    // GCC would move the sums through memory between their two types.
    asm("vfmadd231ps %2, %1, %0" : "+v"(sums.raw) : "v"(x.raw), "v"(w.raw));
#else
    sums = hn::BitCast(
        i32, hn::MulAdd(hn::BitCast(f32, x), hn::BitCast(f32, w), hn::BitCast(f32, sums)));
#endif
  }
};

// Each of these returns how many products it made of `words`, which it then overwrites.
template <class Instruction, int ProductsInWord>
double in_vectors(int32_t* words) {
  TileSums sums{hn::Zero(i32), hn::Zero(i32)};
  for (int repeat = 0; repeat < repeats; ++repeat) {
    sums.add_strip<Instruction>({.in = words, .panel = words, .upcoming = words}, repeat % 2);
  }
  sums.store(words + 2 * panel_strip_words);
  return 1.0 * repeats * TileSums::rows * panel_strip_words * ProductsInWord;
}

#if HWY_TARGET <= HWY_AVX3

// No kernel uses this: it is measured to show why.
struct Bfloat16Pairs {
  static HWY_INLINE void add(Words x, Words w, Words& sums) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(x.raw), "v"(w.raw));
  }
};

template <amx::Factors factors, int ProductsInWord>
double in_tiles(int32_t* words) {
  const amx::Session session;
  amx::clear_sums();
  amx::add_product<factors>({words, amx::depth}, {words, amx::side});
  for (int repeat = 1; repeat < repeats; ++repeat) {
    amx::add_product<factors>(amx::same_factor, amx::same_factor);
  }
  amx::store_sums(words + 2 * panel_strip_words, amx::side);
  return 1.0 * repeats * amx::side * amx::side * amx::depth * ProductsInWord;
}

#endif

// The best of many short rounds. Factors are random, because zeros would let the clock run faster.
void report(const char* name, double (*multiply)(int32_t*), int threads) {
  std::mt19937 random;
  Buffer<int32_t> words(4 * panel_strip_words);
  for (int32_t& word : words) word = static_cast<int32_t>((random() & 0x80ff80ff) | 0x3f003f00);
  std::vector<Buffer<int32_t>> copies(threads, words);
  const double products = multiply(words.data());
  const size_t calls = size_t{8} * threads;
  double best = 0;
  for (int round = 0; round < 20; ++round) {
    const auto start = std::chrono::steady_clock::now();
    parallel_for(calls, threads, [&](size_t, int lane) { multiply(copies[lane].data()); });
    const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2 * products * calls / taken.count());
  }
  std::printf(", \"%s\": %.1f", name, best);
}

void report_all([[maybe_unused]] const attention::InstructionSet& set, int threads) {
  report("float32", in_vectors<Fma, 1>, threads);
#if HWY_TARGET <= HWY_AVX3
  if (processor_units().avx512_bf16) {
    report("AVX512-BF16", in_vectors<Bfloat16Pairs, 2>, threads);
  }
  if (set.amx) {
    report("bfloat16", in_tiles<amx::Factors::bfloat16, 2>, threads);
    report("int8", in_tiles<amx::Factors::int8, 4>, threads);
    return;
  }
#endif
#if HWY_TARGET <= HWY_AVX2
  if (set.vnni) {
    report("int16", in_vectors<VnniWordPairs, 2>, threads);
    report("int8", in_vectors<VnniBytes, 4>, threads);
    return;
  }
#endif
  report("int16", in_vectors<WordPairs, 2>, threads);
  report("int8", in_vectors<BytePairs, 4>, threads);
}

}  // namespace
}  // namespace octavo::encoder::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace octavo::encoder::cpu {

void report_peaks(int threads) {
  const attention::InstructionSet& set = attention::instruction_set();
  std::printf(R"({"instruction set": "%s")", std::string{set.name}.c_str());
  OCTAVO_KERNEL(set, report_all)(set, threads);
  std::puts("}");
}

}  // namespace octavo::encoder::cpu

int main(int argc, char** argv) try {
  octavo::encoder::cpu::report_peaks(octavo::thread_budget(argc > 1 ? std::stoi(argv[1]) : 0));
} catch (const std::exception& error) {
  std::fprintf(stderr, "cpu_peak: %s\n", error.what());
  return 1;
}
#endif
