// What a Matmul object does, whatever its types.
//
// On a cube core its loads are on MTE2, and its stores follow them on FIX. A registered object belongs to a vector
// core, and both are on PIPE_SERVER. A message to that goes through MTE3, and its answer holds all dispatch.
#pragma once

#include <tileproof/matmul_config.h>
#include <tileproof/matmul_sums.h>

namespace tileproof::ascend {

struct MatmulKind {
  CubeFormat a_format, b_format, c_format;
  uint64_t factor_type, sum_type, result_type;
  bool has_relu;
  // The subject of a sentence, if it has something that is not modelled.
  const char *obstacle;
};

class MatmulObject {
 public:
  void SetOrgShape(int m, int n, int k) { SetOrgShape(m, n, k, k); }

  void SetOrgShape(int m, int n, int ka, int kb, int kc = 0) {
    tiling.M = m;
    tiling.N = n;
    tiling.Ka = ka;
    tiling.Kb = kb;
    result_width = kc ? kc : n;
    post();
  }

  void SetSingleShape(int m, int n, int k) { SetTail(m, n, k); }

  void SetTail(int m = -1, int n = -1, int k = -1) {
    if (m != -1) tiling.singleCoreM = m;
    if (n != -1) tiling.singleCoreN = n;
    if (k != -1) tiling.singleCoreK = k;
  }

  void SetQuantScalar(uint64_t word) { conversion = {Conversion::by_word, word}; }
  void SetQuantVector(const AscendC::GlobalTensor<uint64_t> &words) {
    conversion = {Conversion::by_columns, 0, view_of(words)};
  }

  void DisableBias() { has_bias = false; }
  void ClearBias() { has_bias = false; }
  void SetSubBlockIdx(uint8_t index) { sub_block = index; }
  uint8_t GetSubBlockIdx() const { return sub_block; }

  void SetHF32(bool is_on = false, int32_t = 0) {
    sums.is_in_hf32 = is_on && kind.factor_type == element_code<float>();
  }

  // The 910B needs no scratch in UB, and only callbacks read the other two.
  void SetLocalWorkspace(const AscendC::LocalTensor<uint8_t> &) {}
  void SetUserDefInfo(uint64_t) {}
  template <class Data>
  void SetSelfDefineData(Data) {}

  void End() {
    next_tile = 0;
    if (!is_ahead) post();
  }

  void WaitIterateAll() {
    if (!is_served) return;
    if (answers == 0) misuse("`WaitIterateAll` waits for an answer that no `IterateAll` has asked for");
    // Of several answers, the first comes before the last store.
    await_store(answers-- > 1 ? last_store - 1 : last_store);
  }

  // The rest is ours. This is the library's workspace, which `REGIST_MATMUL_OBJ` gives.
  void serve(uint8_t *workspace) {
    is_served = true;
    system_workspace = workspace;
  }

 protected:
  struct Input {
    View first;
    bool is_transposed = false;
    bool is_from_ub = false;
    // The room in the library's workspace through which it has come from UB, and whether the server may yet read that.
    uint8_t *room = nullptr;
    int64_t room_bytes = 0;
    bool is_room_in_use = false;
  };

  explicit MatmulObject(const MatmulKind &kind) : kind(kind) {}

  void start(const TCubeTiling &given) {
    tiling = given;
    result_width = tiling.N;
    has_tiling = true;
    tile_room = nullptr;
    if (is_active() && !kind.obstacle) require_fit(tiling, kind.factor_type & 0xff);
  }

  void take(Input &input, const View &first, bool is_transposed) {
    input.first = first;
    input.is_transposed = is_transposed;
    input.is_from_ub = false;
    if (&input == &bias) {
      has_bias = true;
    } else {
      next_tile = 0;
    }
  }

  // The whole tensor goes to the cube core through GM.
  void take(Input &input, AscendC::Hardware memory, const View &first, int64_t bytes, bool is_transposed) {
    if (!is_active()) return take(input, first, is_transposed);
    if (!is_served || memory != AscendC::Hardware::UB) unmodelled("A Matmul of an operand in L1");
    if (input.is_room_in_use || bytes > input.room_bytes) {
      input.room = new_room(bytes);
      input.room_bytes = bytes;
    }
    input.is_room_in_use = true;
    const int64_t copied = bytes / block_bytes * block_bytes;
    order(PIPE_V, PIPE_MTE3);
    const View staged = view_of(input.room).first(copied);
    Routine("Matmul", PIPE_MTE3).of_library().copy(staged, first.as<uint8_t>().first(copied));
    take(input, staged.as(first.type), is_transposed);
    input.is_from_ub = true;
  }

  bool iterate(bool adds_on, bool is_sync) {
    if (!has_tiling && is_active()) misuse("a Matmul is used before it has a tiling");
    if (!has_tiling || next_tile >= count_tiles(tiling)) return false;
    if (next_tile == 0) is_ahead = is_served && !is_sync;
    if (!is_ahead) {
      multiply(tile_number(tiling, next_tile), adds_on);
    } else if (next_tile == 0) {
      run_ahead(adds_on);
    }
    return ++next_tile, true;
  }

  void iterate_all(const View &to, int atomic, bool is_sequential, bool is_sync, bool is_answered) {
    is_ahead = false;
    if (is_sequential || atomic || state().atomic.function) {
      for (next_tile = 0; iterate(false, true);) store(to, atomic, is_sequential);
    } else {
      multiply({0, 0, tiling.singleCoreM, tiling.singleCoreN}, false);
      store(to, atomic, false);
    }
    is_sync ? await() : void(answers += is_answered);
  }

  // Puts the sums in GM.
  void store(const View &to, int atomic, bool is_sequential) {
    if (!is_active()) return;
    const pipe_t pipe = is_served ? PIPE_SERVER : PIPE_FIX;
    if (!is_served && conversion.kind == Conversion::by_columns) load_words();
    post();
    constexpr const char *functions[] = {nullptr, "add", "max", "min"};
    const AtomicMode mode = atomic || is_served ? AtomicMode{functions[atomic & 3], kind.result_type} : state().atomic;
    if (atomic && !is_served) state().atomic = {};
    if (mode.function && mode.type != kind.result_type) unmodelled("An atomic Matmul of another type");
    const Matrix target = place(to, is_sequential);
    // All the steps of an atomic routine combine, so another works out the tile first.
    const Matrix first_stop = mode.function ? plain_matrix(room_for_tile(), target.rows, target.columns) : target;
    last_store = ++state().cube.stores;
    if (!is_served) order_store(span_of(first_stop)), sums.note_factors_in_flight();
    write(Routine("Matmul", pipe).of_library(), first_stop);
    if (!mode.function) return;
    if (!is_served) order_store(span_of(first_stop)), note_in_flight(span_of(target));
    store_matrix(Routine("Matmul", pipe).of_library().atomic(mode), target, first_stop.first);
  }

  // Fills the first `count` elements of a tensor in UB, with the sums and with whatever the workspace held.
  void deliver(AscendC::Hardware memory, const View &to, int64_t count, int atomic, bool is_sequential) {
    if (!is_active()) return;
    if (!is_served || memory != AscendC::Hardware::UB) unmodelled("A Matmul whose result goes to L1");
    if (atomic) unmodelled("An atomic Matmul into UB");
    if (is_ahead) return copy_in(to, next_cached(), count);
    const Matrix target = place(to, is_sequential);
    if (span_of(target).end > span_of(plain_matrix(to, 1, count)).end) {
      unmodelled("A Matmul whose result is larger than its tensor in UB");
    }
    post();
    await();
    write(Routine("Matmul", PIPE_MTE2).of_library().spoil(to.first(count)), target);
    order(PIPE_MTE2, PIPE_V);
    // The routine reads the factors, which on the device the server has done with.
    order(PIPE_MTE2, PIPE_SERVER);
  }

  void copy_in(const View &to, const View &from, int64_t count) {
    const int64_t bytes = count * to.element_bytes() / block_bytes * block_bytes;
    Routine("Matmul", PIPE_MTE2).of_library().copy(to.as<uint8_t>().first(bytes), from.as<uint8_t>().first(bytes));
    order(PIPE_MTE2, PIPE_V);
  }

  // Waits for the next tile of an `Iterate<false>`.
  View next_cached() {
    await_store(last_store);
    return cached(fetched_tiles++);
  }

  void await() {
    if (!is_served) return;
    order(PIPE_SERVER, PIPE_S);
    state().cube.stores_done = state().cube.stores;
    a.is_room_in_use = b.is_room_in_use = bias.is_room_in_use = false;
  }

  // The model can wait only for all that the server has been given, which would hide a race with a later product.
  void await_store(int64_t number) {
    if (number <= state().cube.stores_done) return;
    if (number < state().cube.stores) unmodelled("A wait for one Matmul while a later one is under way");
    await();
  }

  void multiply(const Tile &tile, bool adds_on) {
    if (!is_active()) return;
    if (kind.obstacle) unmodelled(kind.obstacle);
    if (!has_tiling) misuse("a Matmul is used before it has a tiling");
    if (!a.first.type || !b.first.type) misuse("a Matmul is used before `SetTensorA` and `SetTensorB`");
    if (tile.rows <= 0 || tile.columns <= 0 || tiling.singleCoreK <= 0) unmodelled("A Matmul with an empty shape");
    if (has_bias && !tiling.isBias) unmodelled("A bias that the tiling of its Matmul does not allow");
    if (adds_on && (has_bias || sums.is_empty() || count_tiles(tiling) > 1)) {
      unmodelled("A partial sum with a bias, with nothing to add to, or of several tiles");
    }
    if (!adds_on) {
      sums.clear();
      sums.bias = has_bias ? bias.first.skip(tile.column).first(tile.columns) : View{};
    }
    sums.tile = tile;
    sums.add(factor(a, kind.a_format, a.is_transposed, tile.row, tile.rows, tiling.M, tiling.Ka),
             factor(b, kind.b_format, !b.is_transposed, tile.column, tile.columns, tiling.N, tiling.Kb));
    post();
    sums.read(is_served ? PIPE_SERVER : PIPE_MTE2);
    if (!is_served) order(PIPE_MTE2, PIPE_FIX);
  }

  // Unless it is registered, it does nothing on a vector core.
  bool is_active() const { return is_served != is_cube(); }

  TCubeTiling tiling;
  Input a, b, bias;
  // Where `Iterate<false>` puts its tiles.
  uint8_t *cache = nullptr;
  bool is_served = false;
  // Whether the server has been asked for all the tiles at once.
  bool is_ahead = false;

 private:
  void post() {
    if (!is_served) return;
    order(PIPE_MTE3, PIPE_MTE3);
    order(PIPE_MTE3, PIPE_SERVER);
  }

  // `start` and `length` are along m or n, whose whole extent is `extent`.
  Factor factor(const Input &input, CubeFormat format, bool is_k_down, int64_t start, int64_t length, int64_t extent,
                int64_t whole_k) const {
    const int64_t k = tiling.singleCoreK;
    // A tensor in UB has only this core's part.
    if (input.is_from_ub) extent = &input == &a ? tiling.singleCoreM : tiling.singleCoreN, whole_k = k;
    const int64_t rows = is_k_down ? whole_k : extent;
    const int64_t columns = is_k_down ? extent : whole_k;
    const int64_t strip = block_bytes / input.first.element_bytes();
    // The vendor's library takes such rows to be dense, and its example pads them.
    if (input.is_from_ub && format != CubeFormat::NZ && rows > 1 && columns % strip) {
      unmodelled("A Matmul of rows in UB that do not fill their blocks");
    }
    const Matrix whole = format == CubeFormat::NZ
                             ? striped_matrix(input.first, rows, columns, strip, align_up(rows, fractal_rows))
                             : plain_matrix(input.first, rows, columns);
    return {is_k_down ? whole.part(0, start, k, length) : whole.part(start, 0, length, k), is_k_down};
  }

  // Where the sums go, in a result that starts at `first`.
  Matrix place(const View &first, bool is_sequential) const {
    if (sums.is_empty()) misuse("`GetTensorC` comes before any `Iterate`");
    const auto [row, column, rows, columns] = sums.tile;
    const int64_t width = is_sequential ? columns : result_width;
    const int64_t height = is_sequential ? align_up(rows, fractal_rows) : tiling.M;
    const int64_t in_block = block_bytes / first.element_bytes();
    const int64_t strip = in_block > fractal_rows ? in_block : fractal_rows;
    const bool is_nz = kind.c_format == CubeFormat::NZ;
    if (is_nz ? columns % strip : kind.c_format == CubeFormat::ND_ALIGN && (columns % in_block || width % in_block)) {
      unmodelled("A Matmul whose result has padded columns");
    }
    const Matrix whole =
        is_nz ? striped_matrix(first, height, width, strip, height) : plain_matrix(first, height, width);
    return is_sequential ? whole.part(0, 0, rows, columns) : whole.part(row, column, rows, columns);
  }

  void write(Routine &routine, const Matrix &to) const {
    const bool is_cast = kind.sum_type == kind.result_type ||
                         (kind.sum_type == element_code<float>() && to.first.element_bytes() == 2);
    if (!is_cast && conversion.kind == Conversion::cast) unmodelled("A quantised Matmul with no scale");
    Conversion how = is_cast ? Conversion{} : conversion;
    how.words = how.words.skip(sums.tile.column);
    how.has_relu = kind.has_relu;
    const View results = sums.compute(routine, kind.sum_type);
    const bool is_done = kind.sum_type == kind.result_type && !how.has_relu;
    store_matrix(routine, to, is_done ? results : convert_sums(routine, kind.result_type, results, to.columns, how));
  }

  void load_words() {
    order(PIPE_FIX, PIPE_MTE2);
    const View words = conversion.words.skip(sums.tile.column).first(sums.tile.columns);
    Routine("Matmul", PIPE_MTE2).of_library().read_ahead(words);
    order(PIPE_MTE2, PIPE_FIX);
  }

  View cached(int64_t tile) const {
    return view_of(cache).as(kind.result_type).skip(tile * tiling.baseM * tiling.baseN);
  }

  void run_ahead(bool adds_on) {
    if (!cache) unmodelled("An `Iterate<false>` with no `SetWorkspace`");
    fetched_tiles = 0;
    for (int64_t tile = 0; tile < count_tiles(tiling); ++tile) {
      multiply(tile_number(tiling, tile), adds_on);
      store(cached(tile), 0, true);
    }
  }

  View room_for_tile() {
    if (!is_served) return view_of(AscendC::LocalTensor<uint8_t>(AscendC::TPosition::CO1, 0, 0)).as(kind.result_type);
    if (!tile_room) tile_room = new_room(int64_t{tiling.baseM} * tiling.baseN * (kind.result_type & 0xff));
    return view_of(tile_room).as(kind.result_type);
  }

  // Each vector core has an equal share of the library's workspace.
  uint8_t *new_room(int64_t bytes) const {
    const int64_t cores = self().blocks * self().vector_cores;
    const int64_t share = AscendC::RESERVED_WORKSPACE / cores / fractal_bytes * fractal_bytes;
    int64_t &used = state().cube.staged_bytes;
    const int64_t start = used;
    used += align_up(bytes, fractal_bytes);
    if (!system_workspace || used > share) unmodelled("A Matmul that has too little of the library's workspace");
    return system_workspace + (self().block * self().vector_cores + self().sub_block) * share + start;
  }

  MatmulKind kind;
  Sums sums;
  Conversion conversion;
  uint8_t *system_workspace = nullptr;
  uint8_t *tile_room = nullptr;
  int64_t result_width = 0;
  int64_t next_tile = 0;
  int64_t fetched_tiles = 0;
  int64_t last_store = 0;
  // Those that `WaitIterateAll` has yet to take.
  int answers = 0;
  uint8_t sub_block = 0;
  bool has_tiling = false;
  bool has_bias = false;
};

}  // namespace tileproof::ascend
