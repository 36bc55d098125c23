// Attention over a 16-bit cache. Queries that share a head of keys lie side by side in the lanes.
#include "vectors.h"

enum { WIDE = LANES == 16 ? 2 : 1 };  // vectors side by side in a tile, for which there are registers enough
enum { CELLS = 32, WIDEST_HEAD = 256, AT_ONCE = 8, HIDDEN = 0xFC00 /* minus infinity, in 16 bits */ };

INLINE Floats exp_of_negative(Floats x) {
    x = OP(max_ps)(x, OP(set1_ps)(-88));  // which comes out as exactly zero
    Whole power = OP(cvtps_epi32)(x * 1.44269504f);
    Floats r = x - OP(cvtepi32_ps)(power) * 0.69314718f;
    Floats series = 1 + r * (1 + r * (1 / 2.f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f + r / 720)))));
    return series * (Floats)OP(slli_epi32)(OP(add_epi32)(power, OP(set1_epi32)(127)), 23);
}

// out[i] = out[i] * keep + the sum over j of scalars[i * across + j * down] * vectors[j]
INLINE void combine(Floats out[][WIDE], int64_t count, const Floats *keep, const float *scalars, int across,
                    int down, Floats vectors[][WIDE], int64_t terms, int wide) {
    for (int64_t first = 0; first < count; first += AT_ONCE) {
        Floats sums[AT_ONCE][WIDE];
        UNROLLED(i, AT_ONCE) UNROLLED(side, wide) sums[i][side] = keep ? out[first + i][side] * keep[side] : (Floats){0};
        EACH(j, terms) UNROLLED(i, AT_ONCE) UNROLLED(side, wide) sums[i][side] =
            OP(fmadd_ps)(OP(set1_ps)(scalars[(first + i) * across + j * down]), vectors[j][side], sums[i][side]);
        UNROLLED(i, AT_ONCE) UNROLLED(side, wide) out[first + i][side] = sums[i][side];
    }
}

INLINE void widen_cells(const Tensor *cache, int64_t head, int64_t start, float out[CELLS][WIDEST_HEAD]) {
    EACH(c, CELLS) for (int64_t d = 0; d < cache->size[0]; d += LANES) {
        const char *halves = cache->data + head * cache->stride[2] + (start + c) * cache->stride[1] + 2 * d;
        __builtin_prefetch(halves + CELLS * cache->stride[1], 0, 2);
        OP(storeu_ps)(out[c] + d, widened(halves));
    }
}

// Query number n is that of token n / group, and of head n % group among those that share `head`.
INLINE void attend(const Tensor *out, int64_t head, int64_t first, int64_t live, int wide) {
    const Tensor *queries = out->source[0], *keys = out->source[1], *values = out->source[2], *mask = out->source[3];
    const int64_t group = queries->size[2] / keys->size[2];
    Floats asked[WIDEST_HEAD][WIDE], mixed[WIDEST_HEAD][WIDE], scores[CELLS][WIDE], most[WIDE], total[WIDE] = {0};
    float cells[CELLS][WIDEST_HEAD];
    memset(asked, 0, keys->size[0] * sizeof *asked);
    memset(mixed, 0, values->size[0] * sizeof *mixed);
    UNROLLED(side, WIDE) most[side] = OP(set1_ps)(-1e30f);
    EACH(n, live) {
        const int64_t token = (first + n) / group, own_head = head * group + (first + n) % group;
        const float *query = (float *)(queries->data + token * queries->stride[1] + own_head * queries->stride[2]);
        EACH(d, keys->size[0]) asked[d][n / LANES][n % LANES] = query[d] * out->settings[0].real;
    }
    for (int64_t start = 0; start < keys->size[1]; start += CELLS) {
#define MASK(token) ((const uint16_t *)(mask->data + (token) * mask->stride[1]) + start)
        uint16_t shown = 0, shifted = 0;
        for (int64_t token = first / group; token <= (first + live - 1) / group; token++)
            EACH(c, CELLS) shown |= MASK(token)[c] ^ HIDDEN, shifted |= MASK(token)[c];
        if (!shown) continue;
        widen_cells(keys, head, start, cells);
        combine(scores, CELLS, NULL, cells[0], WIDEST_HEAD, 1, asked, keys->size[0], wide);
        if (shifted) EACH(n, live) {
            const uint16_t *shifts = MASK((first + n) / group);
            EACH(c, CELLS) scores[c][n / LANES][n % LANES] += _cvtsh_ss(shifts[c]);
        }
        Floats keep[WIDE];
        UNROLLED(side, wide) {
            Floats before = most[side];
            EACH(c, CELLS) most[side] = OP(max_ps)(most[side], scores[c][side]);
            keep[side] = exp_of_negative(before - most[side]);
            total[side] *= keep[side];
            EACH(c, CELLS) total[side] += scores[c][side] = exp_of_negative(scores[c][side] - most[side]);
        }
        widen_cells(values, head, start, cells);
        combine(mixed, values->size[0], keep, cells[0], 1, WIDEST_HEAD, scores, CELLS, wide);
    }
    EACH(n, live) {
        const int64_t token = (first + n) / group, own_head = head * group + (first + n) % group;
        float *result = (float *)(out->data + own_head * out->stride[1] + token * out->stride[2]);
        const float sum = total[n / LANES][n % LANES], share = sum ? 1 / sum : 0;
        EACH(d, values->size[0]) result[d] = mixed[d][n / LANES][n % LANES] * share;
    }
}

static bool suits(const Tensor *out) {
    const Tensor *queries = out->source[0], *keys = out->source[1], *values = out->source[2], *mask = out->source[3];
    const bool plain = mask && !out->source[4] && !out->settings[1].real && !out->settings[2].real;  // no sinks, bias or cap
    return plain && queries->type == F32 && keys->type == F16 && values->type == F16 && mask->type == F16 &&
           queries->size[3] * mask->size[2] == 1 && keys->size[2] == values->size[2] && keys->size[1] % CELLS == 0 &&
           keys->size[0] % 16 == 0 && keys->size[0] <= WIDEST_HEAD && values->size[0] % 16 == 0 &&
           values->size[0] <= WIDEST_HEAD && queries->size[1] * queries->size[2] > keys->size[2];
}

void ggml_compute_forward_flash_attn_ext(const Thread *thread, Tensor *out) {
    if (!suits(out)) LEAVE_TO_ENGINE(thread, out);
    if (thread->number == 0) thinkact_operations++;
    const int64_t heads = out->source[1]->size[2], rows = WIDE * LANES;
    const int64_t queries = out->source[0]->size[1] * out->source[0]->size[2] / heads, tiles = PARTS(queries, rows);
    const unsigned modes = _mm_getcsr();
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);  // tiny weights would take the processor's slow path
    for (int64_t piece = thread->number; piece < heads * tiles; piece += thread->count) {
        const int64_t first = piece % tiles * rows, live = LEAST(rows, queries - first);
        if (live <= LANES) attend(out, piece / tiles, first, live, 1);
        else attend(out, piece / tiles, first, live, WIDE);
    }
    _mm_setcsr(modes);
}
