// A block keeps 128 tokens' rows in shared memory and their sums in registers, and streams the
// weights past them in slabs. The rows of the intermediate width never leave the registers. Two
// groups of warps have 64 tokens each, and take turns on the tensor cores, so that one's GELU runs
// during the other's product. They also fetch the slabs: a third group would cost them registers.
#include <cuda_fp16.h>

#include "attention/cuda/hopper/products.cuh"
#include "encoder/cuda/fused_layers.h"
#include "encoder/cuda/gelu.cuh"

namespace octavo::encoder::cuda {
namespace {

namespace warp = attention::cuda;
namespace hopper = attention::cuda::hopper;
using hopper::group_rows;
using hopper::group_threads;
using warp::Fragment;

constexpr auto dtype = attention::DType::float16;
constexpr int groups = fused_rows / group_rows;
constexpr int threads = groups * group_threads;

// One product gives a piece of a row, or a chunk of an intermediate row. A row's two pieces and one
// chunk fill 224 of a thread's 255 registers.
constexpr int piece = 192;
constexpr int chunk = 64;
constexpr int pieces = fused_hidden / piece;
constexpr int chunks = fused_intermediate / chunk;
constexpr int step_depth = 16;  // Of one instruction.

using Rows = hopper::Tile<dtype, group_rows, fused_hidden>;
using PieceSlab = hopper::Tile<dtype, piece, chunk>;  // (outputs, inputs)
using ChunkSlab = hopper::Tile<dtype, chunk, piece>;
constexpr int slab_values = piece * chunk;
constexpr int slabs_per_piece = fused_hidden / chunk;
constexpr int ring_slabs = 5;
static_assert(groups == 2 && pieces == 2);

// A layer's slabs, in the order of use: those for queries, keys and values, for attention's output,
// and then for each chunk two of `up` and two of `down`.
constexpr int starting_slabs = 3 * pieces * slabs_per_piece;
constexpr int attention_out_slabs = pieces * slabs_per_piece;
constexpr int slabs_per_chunk = 2 * pieces;
constexpr int ending_slabs = attention_out_slabs + chunks * slabs_per_chunk;
constexpr int layer_slabs = starting_slabs + ending_slabs;

union Slab {
  PieceSlab for_piece;
  ChunkSlab for_chunk;
};

struct SharedNorm {
  Half gain[fused_hidden];
  Half bias[fused_hidden];
};

struct Shared {
  Rows rows[groups];
  Slab slabs[ring_slabs];
  Half attention_out_bias[fused_hidden];
  Half up_bias[fused_intermediate];
  Half down_bias[fused_hidden];
  Half query_key_value_bias[3 * fused_hidden];
  SharedNorm attention_norm;
  SharedNorm output_norm;
  hopper::Ring<ring_slabs> ring;
  hopper::Barrier vectors_filled;
};
static_assert(sizeof(Shared) <= 227 * 1024);

struct Arguments {
  DeviceLayer ending;  // A layer that is left out has null pointers.
  DeviceLayer starting;
  Activations values;
  const Half* slabs;
  uint32_t slab_count;

  OCTAVO_DEVICE bool ends_layer() const { return ending.up.weight != nullptr; }
  OCTAVO_DEVICE bool starts_layer() const { return starting.up.weight != nullptr; }
};

// The tensor cores deal a thread two of every 8 columns. The weights' rows are shuffled so that
// these become an octet of neighbours in every run of 32, which one instruction loads or stores.
constexpr int octet = 8;
constexpr int run_columns = 32;

OCTAVO_DEVICE int column_dealt_as(int place) {
  return place / run_columns * run_columns + place / 2 % 4 * octet + place / octet % 4 * 2 +
         place % 2;
}

// The index in a fragment of value `i` of a thread's octet.
OCTAVO_DEVICE constexpr int index_of(int column, int half, int i) {
  return column / 2 + i / 2 * 4 + 2 * half + i % 2;
}

OCTAVO_DEVICE int octet_column() { return warp::lane() % 4 * octet; }

struct alignas(16) Octet {
  __half2 pairs[octet / 2];

  OCTAVO_DEVICE float operator[](int i) const {
    return i % 2 == 0 ? __low2float(pairs[i / 2]) : __high2float(pairs[i / 2]);
  }
};

// This thread's octet of the run that starts at `values`.
OCTAVO_DEVICE Octet load_octet(const Half* values) {
  const uint4 words = *reinterpret_cast<const uint4*>(values + octet_column());
  return reinterpret_cast<const Octet&>(words);
}

OCTAVO_DEVICE void store_octet(uint4 words, Half* values) {
  *reinterpret_cast<uint4*>(values + octet_column()) = words;
}

OCTAVO_DEVICE uint4 rounded_octet(const Fragment<piece>& sums, int column, int half) {
  const auto pair = [&](int i) {
    return warp::pack<dtype>(sums[index_of(column, half, i)], sums[index_of(column, half, i + 1)]);
  };
  return {pair(0), pair(2), pair(4), pair(6)};
}

// Calls step(first column of a run, which of a thread's two rows).
template <int Columns, class Step>
OCTAVO_DEVICE void each_octet(Step step) {
#pragma unroll
  for (int column = 0; column < Columns; column += run_columns) {
    step(column, 0);
    step(column, 1);
  }
}

// Sets each sum to change(sum, which of a thread's two rows, the vectors' values in its column...).
template <int Columns, class Change, class... Vector>
OCTAVO_DEVICE void update(Fragment<Columns>& sums, Change change, const Vector*... vectors) {
  each_octet<Columns>([&](int column, int half) {
#pragma unroll
    for (int i = 0; i < octet; ++i) {
      float& sum = sums[index_of(column, half, i)];
      sum = change(sum, half, load_octet(vectors + column)[i]...);
    }
  });
}

template <int Columns>
OCTAVO_DEVICE Fragment<Columns> starting_at(const Half* bias) {
  Fragment<Columns> sums{};
  update(sums, [](float, int, float value) { return value; }, bias);
  return sums;
}

// For a whole warp. It has no branch, which would cost its callers their uniform registers.
OCTAVO_DEVICE void start_copy(void* to, const Half* from, int bytes, hopper::Barrier& filled,
                              bool wanted) {
  asm volatile(
      "{ .reg .pred p; elect.sync _|p, 0xffffffff; setp.ne.and.b32 p, %4, 0, p;"
      "  @p mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;"
      "  @p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
      "}" ::"r"(warp::shared_address(to)),
      "l"(from), "r"(bytes), "r"(filled.address()), "r"(int{wanted})
      : "memory");
}

constexpr int ending_vectors = 7;

// For one warp.
OCTAVO_DEVICE void fetch_vectors(const Arguments& args, Shared& shared) {
  const auto fetch = [&](auto& to, const Half* from) {
    start_copy(to, from, sizeof to, shared.vectors_filled, from != nullptr);
  };
  const DeviceLayer& layer = args.ending;
  fetch(shared.attention_out_bias, layer.attention_out.bias);
  fetch(shared.attention_norm.gain, layer.attention_norm.gain);
  fetch(shared.attention_norm.bias, layer.attention_norm.bias);
  fetch(shared.up_bias, layer.up.bias);
  fetch(shared.down_bias, layer.down.bias);
  fetch(shared.output_norm.gain, layer.output_norm.gain);
  fetch(shared.output_norm.bias, layer.output_norm.bias);
  fetch(shared.query_key_value_bias, args.starting.query_key_value.bias);
}

class Group {
 public:
  OCTAVO_DEVICE Group(const Arguments& args, Shared& shared, int warp)
      : args_(args),
        shared_(shared),
        group_(warp / hopper::group_warps),
        warp_(warp % hopper::group_warps),
        rows_(shared.rows[group_]),
        next_fetched_(group_) {}

  OCTAVO_DEVICE void run() {
    const Activations& values = args_.values;
    if (group_ == groups - 1) pass_turn();
    start_loading_rows(args_.ends_layer() ? values.attended : values.hidden);
    for (int slab = 0; slab < ring_slabs / groups; ++slab) fetch_slab();
    shared_.vectors_filled.wait(0);
    if (args_.ends_layer()) {
      end_layer(values.hidden, args_.ending.output_norm.epsilon);
    } else {
      publish_rows();
    }
    if (args_.starts_layer()) start_layer(values.query_key_value);
  }

 private:
  using Sums = Fragment<piece>[pieces];

  OCTAVO_DEVICE void end_layer(Half* hidden, float epsilon) {
    Sums sums;
    each_octet<fused_hidden>([&](int column, int half) {
      const Octet residual = load_octet(row_in(hidden, fused_hidden, half) + column);
#pragma unroll
      for (int i = 0; i < octet; ++i) {
        sums[column / piece][index_of(column % piece, half, i)] = residual[i];
      }
    });
    add(sums, shared_.attention_out_bias);
    publish_rows();
    add_product(sums[0]);
    add_product(sums[1]);
    normalize(sums, shared_.attention_norm, epsilon);
    replace_rows(sums, nullptr);

    add(sums, shared_.down_bias);
#pragma unroll 1
    for (int index = 0; index < chunks; ++index) add_chunk(sums, index);
    normalize(sums, shared_.output_norm, epsilon);
    replace_rows(sums, hidden);
  }

  OCTAVO_DEVICE void start_layer(Half* query_key_value) {
#pragma unroll 1
    for (int first = 0; first < 3 * fused_hidden; first += piece) {
      Fragment<piece> sums = starting_at<piece>(shared_.query_key_value_bias + first);
      add_product(sums);
      each_octet<piece>([&](int column, int half) {
        store_octet(rounded_octet(sums, column, half),
                    row_in(query_key_value, 3 * fused_hidden, half) + first + column);
      });
    }
  }

  // sums += down(gelu(up(rows))), for one chunk of the intermediate width.
  OCTAVO_DEVICE void add_chunk(Sums& sums, int index) {
    Fragment<chunk> up = starting_at<chunk>(shared_.up_bias + index * chunk);
    hopper::pin(up);
    take_turn([&](const Slab& slab, int part) { multiply(up, slab.for_chunk, part * piece); });
    hopper::pin(up);

    uint32_t words[up.size / 2];
#pragma unroll
    for (int i = 0; i < up.size; i += octet) {
      apply_gelu<octet>(&up[i]);
#pragma unroll
      for (int j = i; j < i + octet; j += 2) words[j / 2] = warp::pack<dtype>(up[j], up[j + 1]);
    }
    take_turn([&](const Slab& slab, int part) {
      const hopper::Description weights(slab.for_piece);
#pragma unroll
      for (int step = 0; step < chunk / step_depth; ++step) {
        hopper::Wgmma<piece>::run<dtype, hopper::RightPlain>(sums[part], words + 4 * step,
                                                             weights.from_step(step), true);
      }
    });
    for (auto& part : sums) hopper::pin(part);
  }

  // sums += rows weights^T, with the next slabs.
  OCTAVO_DEVICE void add_product(Fragment<piece>& sums) {
    hopper::pin(sums);
#pragma unroll 1
    for (int first = 0; first < slabs_per_piece; first += 2) {
      take_turn([&](const Slab& slab, int part) {
        multiply(sums, slab.for_piece, (first + part) * chunk);
      });
    }
    hopper::pin(sums);
  }

  // Queues sums += rows weights^T, with the rows' columns from `first_column` on.
  template <int Outputs, int Inputs>
  OCTAVO_DEVICE void multiply(Fragment<Outputs>& sums,
                              const hopper::Tile<dtype, Outputs, Inputs>& slab,
                              uint32_t first_column) {
    static_assert(Inputs % Rows::panel_columns == 0);
    const hopper::Description rows(rows_, first_column / Rows::panel_columns * Rows::panel_bytes);
    const hopper::Description weights(slab);
#pragma unroll
    for (int step = 0; step < Inputs / step_depth; ++step) {
      hopper::Wgmma<Outputs>::template run<dtype, hopper::NeitherTransposed>(
          sums, rows.from_step(step), weights.from_step(step), true);
    }
  }

  // Has queue(slab, 0 or 1) queue a product with each of the next two slabs, and waits for both.
  template <class Queue>
  OCTAVO_DEVICE void take_turn(Queue queue) {
    uint32_t stages[2];
#pragma unroll
    for (int part = 0; part < 2; ++part, slot_.advance()) {
      shared_.ring.wait_filled(slot_);
      if (part == 0) hopper::sync_at(turn_barrier + group_, groups * group_threads);
      stages[part] = slot_.stage;
      hopper::begin_product();
      queue(shared_.slabs[slot_.stage], part);
      hopper::end_product();
    }
    pass_turn();
    asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
    shared_.ring.drained[stages[0]].arrive_as_warp();
    fetch_slab();
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    shared_.ring.drained[stages[1]].arrive_as_warp();
  }

  // A group fetches every other slab, one in each turn. It replaces the last slab of the turn
  // before, or for the second group the first of this turn, so the wait is short.
  OCTAVO_DEVICE void fetch_slab() {
    const uint32_t slab = next_fetched_;
    next_fetched_ += groups;
    const hopper::Cursor<ring_slabs> slot{slab % ring_slabs, slab / ring_slabs % 2};
    shared_.ring.wait_drained(slot);
    start_copy(&shared_.slabs[slot.stage], args_.slabs + slab * slab_values, sizeof(Slab),
               shared_.ring.filled[slot.stage], (warp_ == 0) & (slab < args_.slab_count));
  }

  OCTAVO_DEVICE void pass_turn() {
    hopper::arrive_at(turn_barrier + (group_ ^ 1), groups * group_threads);
  }

  static OCTAVO_DEVICE void add(Sums& sums, const Half* bias) {
#pragma unroll
    for (int part = 0; part < pieces; ++part) {
      update(
          sums[part], [](float sum, int, float value) { return sum + value; }, bias + part * piece);
    }
  }

  // Over a whole row, of term(value).
  template <class Term>
  static OCTAVO_DEVICE float mean_of(const Sums& sums, int half, Term term) {
    float totals[octet / 2] = {};
#pragma unroll
    for (int column = 0; column < fused_hidden; column += run_columns) {
#pragma unroll
      for (int i = 0; i < octet; ++i) {
        totals[i / 2] += term(sums[column / piece][index_of(column % piece, half, i)]);
      }
    }
    return warp::quad_sum(totals[0] + totals[1] + totals[2] + totals[3]) * (1.0F / fused_hidden);
  }

  static OCTAVO_DEVICE void normalize(Sums& sums, const SharedNorm& norm, float epsilon) {
    const auto itself = [](float value) { return value; };
    const float means[] = {mean_of(sums, 0, itself), mean_of(sums, 1, itself)};
#pragma unroll
    for (auto& part : sums) update(part, [&](float sum, int half) { return sum - means[half]; });
    const auto square = [](float value) { return value * value; };
    const float scales[] = {rsqrtf(mean_of(sums, 0, square) + epsilon),
                            rsqrtf(mean_of(sums, 1, square) + epsilon)};
    const auto scale = [&](float sum, int half, float gain, float bias) {
      return sum * scales[half] * gain + bias;
    };
#pragma unroll
    for (int part = 0; part < pieces; ++part) {
      update(sums[part], scale, norm.gain + part * piece, norm.bias + part * piece);
    }
  }

  OCTAVO_DEVICE void start_loading_rows(const Half* values) {
    each_octet<fused_hidden>([&](int column, int half) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(place_of(column, half)),
                   "l"(row_in(values, fused_hidden, half) + column + octet_column())
                   : "memory");
    });
  }

  // Also stores them in `copy`, unless that is null.
  template <class Copy>
  OCTAVO_DEVICE void replace_rows(const Sums& sums, Copy copy) {
    hopper::sync_at(group_barrier + group_, group_threads);  // Every warp has done with the old.
    each_octet<fused_hidden>([&](int column, int half) {
      const uint4 words = rounded_octet(sums[column / piece], column % piece, half);
      asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(place_of(column, half)),
                   "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
                   : "memory");
      if constexpr (!std::is_null_pointer_v<Copy>) {
        store_octet(words, row_in(copy, fused_hidden, half) + column);
      }
    });
    publish_rows();
  }

  // To the tensor cores.
  OCTAVO_DEVICE void publish_rows() {
    asm volatile("cp.async.wait_all;" ::: "memory");
    hopper::fence_async_proxy();
    hopper::sync_at(group_barrier + group_, group_threads);
  }

  OCTAVO_DEVICE uint32_t row_of(int half) const {
    return warp_ * warp::warp_rows + warp::row_of_half(half);
  }

  OCTAVO_DEVICE uint32_t place_of(int column, int half) const {
    const uint32_t in_panel = column % Rows::panel_columns + octet_column();
    return rows_.chunk_address(row_of(0), in_panel / octet) + half * 8 * Rows::panel_row_bytes +
           column / Rows::panel_columns * Rows::panel_bytes;
  }

  template <class Value>
  OCTAVO_DEVICE Value* row_in(Value* matrix, size_t width, int half) const {
    return matrix + (blockIdx.x * fused_rows + group_ * group_rows + row_of(0)) * width +
           half * 8 * width;
  }

  // The first of each group's numbered barriers.
  static constexpr int turn_barrier = 1;
  static constexpr int group_barrier = turn_barrier + groups;

  const Arguments& args_;
  Shared& shared_;
  const uint32_t group_;
  const uint32_t warp_;  // In the group.
  Rows& rows_;
  uint32_t next_fetched_;
  hopper::Cursor<ring_slabs> slot_;
};

__global__ void __launch_bounds__(threads, 1) fused_kernel(const __grid_constant__ Arguments args) {
  extern __shared__ __align__(1024) uint8_t memory[];
  auto& shared = *reinterpret_cast<Shared*>(memory);
  if (threadIdx.x == 0) {
    shared.ring.init(1, groups * hopper::group_warps);
    shared.vectors_filled.init(args.ends_layer() * ending_vectors + args.starts_layer());
  }
  hopper::publish_barriers();
  const int warp = warp::uniform<int>(threadIdx.x / warp::warp_threads);
  if (warp == 1) fetch_vectors(args, shared);
  Group{args, shared, warp}.run();
}

// Writes a part of the matrix as the tensor cores read it. A block's threads share the work.
template <class Tile>
OCTAVO_DEVICE void write_slab(const DeviceLinear& linear, int first_output, int first_input,
                              Half* slab, bool inputs_are_dealt = false) {
  for (int index = threadIdx.x; index < slab_values; index += blockDim.x) {
    const int row = index / Tile::panel_columns % Tile::rows;
    const int panel = index / Tile::panel_columns / Tile::rows;
    const int column = (index % Tile::panel_columns) ^ (row % 8 * octet);
    const int input = first_input + panel * Tile::panel_columns + column;
    slab[index] = linear.weight[column_dealt_as(first_output + row) * linear.inputs +
                                (inputs_are_dealt ? column_dealt_as(input) : input)];
  }
}

// A block for each of a layer's slabs.
__global__ void slab_kernel(DeviceLayer layer, Half* slabs) {
  Half* const slab = slabs + blockIdx.x * slab_values;
  const auto write_piece = [&](const DeviceLinear& linear, int index) {
    write_slab<PieceSlab>(linear, index / slabs_per_piece * piece, index % slabs_per_piece * chunk,
                          slab);
  };
  int index = blockIdx.x;
  if (index < starting_slabs) return write_piece(layer.query_key_value, index);
  index -= starting_slabs;
  if (index < attention_out_slabs) return write_piece(layer.attention_out, index);
  index -= attention_out_slabs;
  const int in_intermediate = index / slabs_per_chunk * chunk;
  const int in_hidden = index % pieces * piece;
  if (index % slabs_per_chunk < pieces) {
    write_slab<ChunkSlab>(layer.up, in_intermediate, in_hidden, slab);
  } else {  // Its inputs come straight from the registers.
    write_slab<PieceSlab>(layer.down, in_hidden, in_intermediate, slab, true);
  }
}

}  // namespace

FusedLayers::FusedLayers(std::span<const DeviceLayer> layers, cudaStream_t stream)
    : layers_(layers.begin(), layers.end()),
      slabs_(device_array<Half>(layers.size() * layer_slabs * slab_values)) {
  check(cudaFuncSetAttribute(fused_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             sizeof(Shared)));
  for (size_t index = 0; index < layers.size(); ++index) {
    slab_kernel<<<layer_slabs, threads, 0, stream>>>(
        layers[index], slabs_.get() + index * layer_slabs * slab_values);
    check(cudaGetLastError());
  }
}

void FusedLayers::queue_stage(size_t stage, const Activations& values, int rows,
                              cudaStream_t stream) const {
  Arguments args{.values = values, .slabs = slabs_.get() + stage * layer_slabs * slab_values};
  if (stage > 0) {
    args.ending = layers_[stage - 1];
    args.slabs -= ending_slabs * slab_values;
    args.slab_count += ending_slabs;
  }
  if (stage < layers_.size()) {
    args.starting = layers_[stage];
    args.slab_count += starting_slabs;
  }
  fused_kernel<<<warp::divide_up(rows, fused_rows), threads, sizeof(Shared), stream>>>(args);
  check(cudaGetLastError());
}

}  // namespace octavo::encoder::cuda
