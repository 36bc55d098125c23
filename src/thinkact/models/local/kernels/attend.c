// Attention over a 16-bit cache. Queries that share a head of keys lie side by side in the lanes.
#include "vectors.h"

enum { WIDE = LANES == 16 ? 2 : 3 };  // vectors side by side in a tile, for which there are registers enough
enum { CELLS = 32, WIDEST_HEAD = 256, HIDDEN = 0xFC00 /* minus infinity, in 16 bits */ };
enum { PITCH = WIDEST_HEAD + 16 };  // of widened cells, so that they do not all fall in a few sets of the cache
enum { FEW = 16 };                  // queries for a head of keys

#define MASK(token) ((const uint16_t *)(mask->data + (token) * mask->stride[1]) + start)

// GCC would load it again for each use.
INLINE Floats held(Floats value) {
    __asm__("" : "+v"(value));
    return value;
}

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
    const int at_once = wide > 2 ? 4 : 8;
    for (int64_t first = 0; first < count; first += at_once) {
        Floats sums[8][WIDE], vector[WIDE];
        UNROLLED(i, at_once) UNROLLED(side, wide) sums[i][side] = keep ? out[first + i][side] * keep[side] : (Floats){0};
        _Pragma("GCC unroll 2") EACH(j, terms) {
            UNROLLED(side, wide) vector[side] = held(vectors[j][side]);
            UNROLLED(i, at_once) UNROLLED(side, wide) sums[i][side] =
                OP(fmadd_ps)(OP(set1_ps)(scalars[(first + i) * across + j * down]), vector[side], sums[i][side]);
        }
        UNROLLED(i, at_once) UNROLLED(side, wide) out[first + i][side] = sums[i][side];
    }
}

INLINE void widen_cells(const Tensor *cache, int64_t head, int64_t start, float out[CELLS][PITCH]) {
    const int64_t size = cache->size[0], stride = cache->stride[1];
    const char *cell = cache->data + head * cache->stride[2] + start * stride;
    for (int c = 0; c < CELLS; c++, cell += stride) {
        for (int64_t d = 0; d < size; d += 32) __builtin_prefetch(cell + CELLS * stride + 2 * d, 0, 2);
        for (int64_t d = 0; d < size; d += LANES) OP(storeu_ps)(out[c] + d, widened(cell + 2 * d));
    }
}

// Query number n is that of token n / group, and of head n % group among those that share `head`.
INLINE void attend(const Tensor *out, int64_t head, int64_t first, int64_t live, int wide) {
    const Tensor *queries = out->source[0], *keys = out->source[1], *values = out->source[2], *mask = out->source[3];
    const int64_t group = queries->size[2] / keys->size[2];
    Floats asked[WIDEST_HEAD][WIDE], mixed[WIDEST_HEAD][WIDE], scores[CELLS][WIDE], most[WIDE], total[WIDE] = {0};
    float cells[CELLS][PITCH];
    memset(asked, 0, keys->size[0] * sizeof *asked);
    memset(mixed, 0, values->size[0] * sizeof *mixed);
    UNROLLED(side, WIDE) most[side] = OP(set1_ps)(-1e30f);
    EACH(n, live) {
        const int64_t token = (first + n) / group, own_head = head * group + (first + n) % group;
        const float *query = (float *)(queries->data + token * queries->stride[1] + own_head * queries->stride[2]);
        EACH(d, keys->size[0]) asked[d][n / LANES][n % LANES] = query[d] * out->settings[0].real;
    }
    for (int64_t start = 0; start < keys->size[1]; start += CELLS) {
        uint16_t shown = 0, shifted = 0;
        for (int64_t token = first / group; token <= (first + live - 1) / group; token++)
            EACH(c, CELLS) shown |= MASK(token)[c] ^ HIDDEN, shifted |= MASK(token)[c];
        if (!shown) continue;
        widen_cells(keys, head, start, cells);
        combine(scores, CELLS, NULL, cells[0], PITCH, 1, asked, keys->size[0], wide);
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
        combine(mixed, values->size[0], keep, cells[0], 1, PITCH, scores, CELLS, wide);
    }
    EACH(n, live) {
        const int64_t token = (first + n) / group, own_head = head * group + (first + n) % group;
        float *result = (float *)(out->data + own_head * out->stride[1] + token * out->stride[2]);
        const float sum = total[n / LANES][n % LANES], share = sum ? 1 / sum : 0;
        EACH(d, values->size[0]) result[d] = mixed[d][n / LANES][n % LANES] * share;
    }
}

// The sum of each of eight vectors.
INLINE __m256 sums_of(const Floats vectors[8]) {
    __m256 each[8];
    UNROLLED(i, 8) {
        union { Floats whole; __m256 halves[LANES / 8]; } split = {vectors[i]};
        each[i] = split.halves[0];
        if (LANES == 16) each[i] += split.halves[LANES / 8 - 1];
    }
    UNROLLED(i, 4) each[i] = _mm256_unpacklo_ps(each[2 * i], each[2 * i + 1]) +
                             _mm256_unpackhi_ps(each[2 * i], each[2 * i + 1]);
    UNROLLED(i, 2) each[i] = (__m256)_mm256_unpacklo_pd((__m256d)each[2 * i], (__m256d)each[2 * i + 1]) +
                             (__m256)_mm256_unpackhi_pd((__m256d)each[2 * i], (__m256d)each[2 * i + 1]);
    return _mm256_permute2f128_ps(each[0], each[1], 0x20) + _mm256_permute2f128_ps(each[0], each[1], 0x31);
}

// With few queries the lanes would be half empty, so here they hold a head's values, and four queries share each load.
INLINE void attend_few(const Tensor *out, int64_t head, int64_t live) {
    const Tensor *queries = out->source[0], *keys = out->source[1], *values = out->source[2], *mask = out->source[3];
    const int64_t group = queries->size[2] / keys->size[2], padded = PARTS(live, 4) * 4;
    const int64_t key_vectors = keys->size[0] / LANES;
    Floats asked[FEW][WIDEST_HEAD / LANES] = {0}, mixed[FEW][WIDEST_HEAD / LANES] = {0}, total[FEW] = {0};
    union { Floats vectors[CELLS / LANES]; float cells[CELLS]; } scores[FEW];
    float most[FEW], keep[FEW] = {0};
    EACH(n, live) {
        memcpy(asked[n], queries->data + n / group * queries->stride[1] + (head * group + n % group) * queries->stride[2],
               4 * keys->size[0]);
        most[n] = -1e30f;
    }
#define CELL(cache, c) ((cache)->data + head * (cache)->stride[2] + (start + (c)) * (cache)->stride[1])
    for (int64_t start = 0; start < keys->size[1]; start += CELLS) {
        uint16_t shown = 0;
        EACH(token, live / group) EACH(c, CELLS) shown |= MASK(token)[c] ^ HIDDEN;
        if (!shown) continue;
        for (int64_t first = 0; first < padded; first += 4) for (int c = 0; c < CELLS; c += 2) {
            const char *pair[2] = {CELL(keys, c), CELL(keys, c + 1)};
            Floats dots[8] = {0};
            if (!first) UNROLLED(i, 2) for (int64_t d = 0; d < values->size[0]; d += 32)
                __builtin_prefetch(CELL(values, c + i) + 2 * d, 0, 2);
            EACH(d, key_vectors) {
                const Floats key[2] = {widened(pair[0] + 2 * LANES * d), widened(pair[1] + 2 * LANES * d)};
                UNROLLED(n, 4) {
                    const Floats query = held(asked[first + n][d]);
                    UNROLLED(i, 2) dots[2 * n + i] = OP(fmadd_ps)(key[i], query, dots[2 * n + i]);
                }
            }
            const __m256 sums = sums_of(dots);
            UNROLLED(n, 4) UNROLLED(i, 2) scores[first + n].cells[c + i] = sums[2 * n + i];
        }
        EACH(n, live) {
            Floats *own = scores[n].vectors, highest = OP(set1_ps)(most[n]);
            UNROLLED(i, CELLS / LANES) {
                own[i] = own[i] * out->settings[0].real + widened(MASK(n / group) + LANES * i);
                highest = OP(max_ps)(highest, own[i]);
            }
            const float before = most[n];
            UNROLLED(lane, LANES) most[n] = highest[lane] > most[n] ? highest[lane] : most[n];
            keep[n] = exp_of_negative(OP(set1_ps)(before - most[n]))[0];
            total[n] *= keep[n];
            UNROLLED(i, CELLS / LANES) total[n] += own[i] = exp_of_negative(own[i] - most[n]);
        }
        for (int64_t first = 0; first < padded; first += 4) for (int64_t d = 0; d < values->size[0] / LANES; d += 2) {
            Floats sums[4][2];
            UNROLLED(n, 4) UNROLLED(i, 2) sums[n][i] = mixed[first + n][d + i] * keep[first + n];
            const char *cell = CELL(values, 0) + 2 * LANES * d, *coming = CELL(keys, CELLS) + 2 * LANES * d;
            for (int c = 0; c < CELLS; c++, cell += values->stride[1], coming += keys->stride[1]) UNROLLED(i, 2) {
                if (!i) __builtin_prefetch(coming, 0, 2);
                const Floats value = widened(cell + 2 * LANES * i);
                UNROLLED(n, 4) sums[n][i] = OP(fmadd_ps)(value, OP(set1_ps)(scores[first + n].cells[c]), sums[n][i]);
            }
            UNROLLED(n, 4) UNROLLED(i, 2) mixed[first + n][d + i] = sums[n][i];
        }
    }
    EACH(n, live) {
        const int64_t own_head = head * group + n % group;
        float sum = 0, *result = (float *)(out->data + own_head * out->stride[1] + n / group * out->stride[2]);
        EACH(lane, LANES) sum += total[n][lane];
        EACH(d, values->size[0]) result[d] = mixed[n][d / LANES][d % LANES] * (sum ? 1 / sum : 0);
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
        if (queries <= FEW && out->source[2]->size[0] % (2 * LANES) == 0) attend_few(out, piece, queries);
        else if (live <= LANES) attend(out, piece / tiles, first, live, 1);
        else attend(out, piece / tiles, first, live, WIDE);
    }
    _mm_setcsr(modes);
}
