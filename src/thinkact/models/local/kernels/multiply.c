// Quantised weights times activations. Weights are read as the file has them, so they can stay mapped.
// Each sum is taken in one order, whatever the batch, the threads or the instructions.
#include "vectors.h"

// Given the intrinsic, GCC copies each sum from register to register.
#if defined(__AVX512VNNI__)
#define ADD_PRODUCTS(sum, a, b) __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#elif defined(__AVXVNNI__) && LANES == 8
#define ADD_PRODUCTS(sum, a, b) __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))
#endif

enum {
    BLOCK = 32,                         // values that share a scale
    SIDES = 2,                          // vectors of rows that share one load of the activations
    ROWS = SIDES * LANES,               // of weights, in a panel
    DEPTH = 16,                         // blocks in a panel, which then fits the first cache
    TOKENS = 6,                         // the most that are multiplied as the weights are read
    AT_ONCE = LANES == 16 ? TOKENS : 4, // tokens multiplied by a panel, for which there are registers enough
    WORTH_CONVERTING = 24               // tokens, for weights of another kind
};

atomic_long thinkact_operations;

typedef struct { int32_t fours[8], offset; float scale; } Activations;
typedef struct { Whole fours[8][SIDES]; Floats scale[SIDES]; } Weights;  // unsigned, a row to a lane
typedef struct { atomic_long next_row; Activations blocks[]; } Job;

INLINE void quantise(const float *values, Activations *out, int zero) {
    __m256 part[4], most = _mm256_setzero_ps();
    UNROLLED(i, 4) {
        part[i] = _mm256_loadu_ps(values + 8 * i);
        most = _mm256_max_ps(most, _mm256_andnot_ps(_mm256_set1_ps(-0.0f), part[i]));
    }
    most = _mm256_max_ps(most, _mm256_permute2f128_ps(most, most, 1));
    most = _mm256_max_ps(most, _mm256_permute_ps(most, 0x4E));
    most = _mm256_max_ps(most, _mm256_permute_ps(most, 0xB1));
    __m256i whole[4];
    UNROLLED(i, 4) whole[i] = _mm256_cvtps_epi32(part[i] * (most[0] > 1e-30f ? 127 / most[0] : 0));
    __m256i low = _mm256_packs_epi32(whole[0], whole[1]), high = _mm256_packs_epi32(whole[2], whole[3]);
    __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_storeu_si256((void *)out->fours, _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), order));
    __v8si sum = (__v8si)_mm256_madd_epi16(_mm256_add_epi16(low, high), _mm256_set1_epi16(1));
    out->offset = -zero * (sum[0] + sum[1] + sum[2] + sum[3] + sum[4] + sum[5] + sum[6] + sum[7]);
    out->scale = most[0] / 127;
}

// Sixteen bytes of each of LANES rows, turned so that each vector has four bytes of every row.
INLINE void turn(const char *first, size_t stride, Whole out[4]) {
    Whole in[4];
    UNROLLED(i, 4) {
#define ROW(quarter) _mm_loadu_si128((const void *)(first + (4 * quarter + i) * stride))
#if LANES == 16
        in[i] = _mm512_inserti32x4(_mm512_castsi256_si512(_mm256_set_m128i(ROW(1), ROW(0))), ROW(2), 2);
        in[i] = _mm512_inserti32x4(in[i], ROW(3), 3);
#else
        in[i] = _mm256_set_m128i(ROW(1), ROW(0));
#endif
    }
    Whole a = OP(unpacklo_epi32)(in[0], in[1]), b = OP(unpacklo_epi32)(in[2], in[3]);
    Whole c = OP(unpackhi_epi32)(in[0], in[1]), d = OP(unpackhi_epi32)(in[2], in[3]);
    out[0] = OP(unpacklo_epi64)(a, b), out[1] = OP(unpackhi_epi64)(a, b);
    out[2] = OP(unpacklo_epi64)(c, d), out[3] = OP(unpackhi_epi64)(c, d);
}

INLINE void unpack(const char *block, size_t stride, int bits, Weights *out) {
    UNROLLED(side, SIDES) {
        const char *first = block + side * LANES * stride;
        Whole turned[8];
        turn(first, stride, turned);
        Whole scales = turned[0] & OP(set1_epi32)(0xFFFF);
#if LANES == 16
        out->scale[side] = _mm512_cvtph_ps(_mm512_cvtepi32_epi16(scales));
#else
        out->scale[side] = _mm256_cvtph_ps(
            _mm_packus_epi32(_mm256_castsi256_si128(scales), _mm256_extracti128_si256(scales, 1)));
#endif
        turn(first + 2, stride, turned);
        if (bits == 8) turn(first + 18, stride, turned + 4);
        UNROLLED(i, 8) {
            if (bits == 8) out->fours[i][side] = turned[i] ^ OP(set1_epi8)(-128);
            else out->fours[i][side] = OP(srli_epi16)(turned[i % 4], i / 4 * 4) & OP(set1_epi8)(15);
        }
    }
}

INLINE void add_block(const Weights *weights, const Activations *in, int tokens, int bits, Floats sums[][SIDES]) {
    Whole dots[TOKENS][SIDES];
#define EACH_DOT UNROLLED(t, tokens) UNROLLED(side, SIDES)
#ifdef ADD_PRODUCTS
    EACH_DOT dots[t][side] = OP(set1_epi32)(in[t].offset);
    UNROLLED(i, 8) EACH_DOT {
        Whole dot = dots[t][side];
        ADD_PRODUCTS(dot, weights->fours[i][side], OP(set1_epi32)(in[t].fours[i]));
        dots[t][side] = dot;
    }
#else
    // Sums of 16 bits hold a block's products only for four bits of a weight at a time.
    // The assembly fixes the order of the work. GCC's own needs more registers than there are.
    UNROLLED(half, bits / 4) {
        Whole narrow[TOKENS][SIDES];
        UNROLLED(i, 8) {
            Whole four[SIDES];
            UNROLLED(side, SIDES) {
                four[side] = weights->fours[i][side];
                if (bits == 8) four[side] = OP(srli_epi16)(four[side], 4 * half) & OP(set1_epi8)(15);
                __asm__ volatile("" : "+v"(four[side]));
            }
            EACH_DOT {
                Whole products = OP(maddubs_epi16)(four[side], OP(set1_epi32)(in[t].fours[i]));
                Whole sum = i ? narrow[t][side] : products;
                if (i) __asm__ volatile("vpaddw %1, %0, %0" : "+v"(sum) : "v"(products));
                narrow[t][side] = sum;
            }
        }
        EACH_DOT dots[t][side] = OP(add_epi32)(half ? dots[t][side] : OP(set1_epi32)(in[t].offset),
                                               OP(madd_epi16)(narrow[t][side], OP(set1_epi16)(half ? 16 : 1)));
        __asm__ volatile("" ::: "memory");
    }
#endif
    EACH_DOT sums[t][side] =
        OP(fmadd_ps)(OP(cvtepi32_ps)(dots[t][side]), weights->scale[side] * in[t].scale, sums[t][side]);
}

// A few tokens wait on memory, so each block is used as it is unpacked, while the next rows are fetched.
INLINE void stream_rows(const Tensor *out, int64_t row, const char *next, const Activations *in, int tokens, int bits) {
    const Tensor *matrix = out->source[0];
    const size_t stride = matrix->stride[1], bytes = 2 + 4 * bits;
    Floats sums[TOKENS][SIDES] = {0};
    EACH(b, matrix->size[0] / BLOCK) {
        UNROLLED(line, ROWS * bytes / 64 + (LANES == 8)) __builtin_prefetch(next + b * ROWS * bytes + 64 * line, 0, 2);
        Weights weights;
        unpack(matrix->data + row * stride + b * bytes, stride, bits, &weights);
        add_block(&weights, in + b * TOKENS, tokens, bits, sums);
    }
    EACH(t, LEAST(tokens, out->size[1])) memcpy(out->data + t * out->stride[1] + 4 * row, sums[t], sizeof sums[t]);
}

INLINE void panel_rows(const Tensor *out, int64_t row, const char *next, const Activations *in, int bits) {
    const Tensor *matrix = out->source[0];
    const Kind *kind = ggml_get_type_traits(matrix->type);
    const int64_t blocks = matrix->size[0] / BLOCK, bytes = 2 + 4 * bits, tokens = out->size[1];
    for (int64_t start = 0; start < blocks; start += DEPTH) {
        const int64_t depth = LEAST(DEPTH, blocks - start);
        size_t stride = matrix->stride[1];
        const char *first = matrix->data + row * stride + start * BLOCK / kind->block_size * kind->block_bytes;
        char converted[ROWS][DEPTH * 34];
        if (matrix->type != Q4_0 && matrix->type != Q8_0) {
            float values[DEPTH * BLOCK];
            EACH(r, ROWS) {
                kind->to_floats(first + r * stride, values, depth * BLOCK);
                quantize_row_q8_0(values, converted[r], depth * BLOCK);
            }
            first = converted[0], stride = sizeof converted[0];
        }
        Weights panel[DEPTH];
        EACH(b, depth) unpack(first + b * bytes, stride, bits, panel + b);
        const int64_t lines = PARTS(ROWS * matrix->stride[1] / 64, blocks * PARTS(tokens, AT_ONCE));
        for (int64_t token = 0; token < tokens; token += AT_ONCE) {
            const int64_t live = LEAST(AT_ONCE, tokens - token);
            char *result = out->data + token * out->stride[1] + 4 * row;
            Floats kept[AT_ONCE][SIDES] = {0}, sums[AT_ONCE][SIDES];
            if (start) EACH(t, live) memcpy(kept[t], result + t * out->stride[1], sizeof kept[t]);
            UNROLLED(t, AT_ONCE) UNROLLED(side, SIDES) sums[t][side] = kept[t][side];
            EACH(b, depth) {
                EACH(line, lines) __builtin_prefetch(next += 64, 0, 2);
                add_block(panel + b, in + token * blocks + (start + b) * AT_ONCE, AT_ONCE, bits, sums);
            }
            UNROLLED(t, AT_ONCE) UNROLLED(side, SIDES) kept[t][side] = sums[t][side];
            EACH(t, live) memcpy(result + t * out->stride[1], kept[t], sizeof kept[t]);
        }
    }
}

INLINE void multiply_rows(const Tensor *out, Job *job, int bits) {
    const Tensor *matrix = out->source[0];
    const int64_t tokens = out->size[1];
    for (int64_t row = atomic_fetch_add(&job->next_row, ROWS), following; row < out->size[0]; row = following) {
        following = atomic_fetch_add(&job->next_row, ROWS);
        const char *next = matrix->data + following * matrix->stride[1];
        if (tokens == 1) stream_rows(out, row, next, job->blocks, 1, bits);
        else if (tokens <= 3) stream_rows(out, row, next, job->blocks, 3, bits);
        else if (tokens <= TOKENS) stream_rows(out, row, next, job->blocks, TOKENS, bits);
        else panel_rows(out, row, next, job->blocks, bits);
    }
}

static bool suits(const Thread *thread, const Tensor *out) {
    const Tensor *matrix = out->source[0], *in = out->source[1];
    const Kind *kind = ggml_get_type_traits(matrix->type);
    const bool convertible = kind->quantised && kind->to_floats && kind->block_size % BLOCK == 0 &&
                             DEPTH * BLOCK % kind->block_size == 0 && out->size[1] >= WORTH_CONVERTING;
    return (matrix->type == Q4_0 || matrix->type == Q8_0 || convertible) && in->type == F32 &&
           in->size[2] * in->size[3] == 1 && out->size[0] % ROWS == 0 && !out->settings[1].whole &&
           thread->shared_size >= sizeof(Job *);
}

// The first thread's room for the activations, which all the threads share.
static Job *new_job(size_t blocks) {
    static _Thread_local Job *job;
    static _Thread_local size_t room;
    if (blocks > room) {
        free(job);
        job = malloc(sizeof *job + blocks * sizeof(Activations));
        room = job ? blocks : 0;
    }
    if (job) job->next_row = 0, thinkact_operations++;
    return job;
}

void ggml_compute_forward_mul_mat(const Thread *thread, Tensor *out) {
    if (!suits(thread, out)) LEAVE_TO_ENGINE(thread, out);
    const Tensor *in = out->source[1];
    const int64_t group = in->size[1] <= TOKENS ? TOKENS : AT_ONCE;  // tokens whose blocks lie together
    const int64_t blocks = in->size[0] / BLOCK, tokens = PARTS(in->size[1], group) * group;
    const bool narrow = out->source[0]->type == Q4_0;
    if (thread->number == 0) *(Job **)thread->shared = new_job(blocks * tokens);
    ggml_barrier(thread->pool);
    Job *job = *(Job **)thread->shared;
    const int64_t share = PARTS(blocks, thread->count), start = share * thread->number;
    if (job) EACH(t, tokens) for (int64_t b = start; b < LEAST(blocks, start + share); b++) {
        Activations *block = job->blocks + (t - t % group) * blocks + b * group + t % group;
        if (t >= in->size[1]) *block = (Activations){0};
        else quantise((float *)(in->data + t * in->stride[1]) + b * BLOCK, block, narrow ? 8 : 128);
    }
    ggml_barrier(thread->pool);
    if (!job) LEAVE_TO_ENGINE(thread, out);
    if (narrow) multiply_rows(out, job, 4);
    else multiply_rows(out, job, 8);
}
